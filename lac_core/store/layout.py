"""Find the folder of a run: the one that an earlier command made for it, or a new one."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

from lac_core.config.schema import Settings
from lac_core.errors import StoreError
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.manifest import Manifest, digest, file_digest, hashed
from lac_core.plants.source import is_built_in
from lac_core.store import format_1
from lac_core.store.identity import condition_id
from lac_core.store.run import Run

_LONGEST_NAME = 50


class Layout:
    """OUT/EXPERIMENT/LABEL-ID/seed-N. A condition keeps the folder that it was first given."""

    def __init__(self, out: Path, experiment: str) -> None:
        self._parent = out / (_folder_name(experiment) or "experiment")
        self._existing = {path.name.rpartition("-")[2]: path for path in self._parent.glob("*")}

    def folder(self, label: str, condition: str, seed: int) -> Path:
        # What is swept comes last in a label, and is what tells the folders apart.
        words = label.split()
        while len(words) > 1 and len("_".join(words)) > _LONGEST_NAME:
            del words[0]
        name = f"{_folder_name(' '.join(words))}-{condition}".lstrip("-")
        return self._existing.get(condition, self._parent / name) / f"seed-{seed}"

    def identify(
        self,
        settings: Settings,
        profile: PlantProfile,
        manifest: Manifest,
        imported: Manifest | None,
    ) -> tuple[str, Manifest]:
        """The condition's id, and its plant with the files that its earlier runs read late."""
        identity = condition_id(settings, profile, manifest, imported)
        if identity not in self._existing and manifest.files and profile.trains_as_in_format_1:
            identity = self._in_format_1(settings, manifest) or identity
        if is_built_in(settings.env):
            return identity, manifest
        while changed := self._changed_since(identity, manifest):
            identity = hashed([identity, changed])
        whole = manifest.copy()
        for known in (record.manifest for record in self._records(identity)):
            for name in known.digests(late=True).keys() - whole.files.keys():
                whole.files[name] = known.files[name]
                if known.files[name].copy:
                    whole.contents[name] = whole.original(name).read_bytes()
                whole.modules.update({m: file for m, file in known.modules.items() if file == name})
        return identity, whole

    def _changed_since(self, identity: str, manifest: Manifest) -> dict[str, str]:
        """The present digest of each file that the condition's runs read late, if it differs."""
        then = {
            pair
            for record in self._records(identity)
            for pair in record.manifest.digests(late=True).items()
        }
        now = {name: file_digest(manifest.original(name)) for name, _ in then}
        return {name: now[name] for name, old in then if now[name] != old}

    def _in_format_1(self, settings: Settings, manifest: Manifest) -> str:
        """Format 1 hashed the code alone. Any other file must be older than the runs."""
        # It hashed a plant's file without its byte-order mark.
        unmarked = {
            name: text.removeprefix(b"\xef\xbb\xbf") for name, text in manifest.contents.items()
        }
        for record in self._format_1_records:
            code = list(record.manifest.digests(late=False).values())
            if format_1.condition_id(settings.changes(), record.manifest) != record.condition:
                continue
            same = {
                name
                for name, file in manifest.files.items()
                if file.sha256 in code or digest(name, unmarked.get(name, b"")) in code
            }
            created = datetime.fromisoformat(record.provenance["created"]).timestamp()
            others = (manifest.original(name) for name in manifest.files.keys() - same)
            if len(same) >= len(code) and all(path.stat().st_mtime < created for path in others):
                return record.condition
        return ""

    @cached_property
    def _format_1_records(self) -> list[Run]:
        firsts = (next(self._records(identity), None) for identity in self._existing)
        return [record for record in firsts if record and record.format == 1]

    def _records(self, identity: str) -> Iterator[Run]:
        folders = self._existing[identity].glob("seed-*") if identity in self._existing else ()
        for folder in sorted(folders):
            with contextlib.suppress(StoreError):
                yield Run.as_recorded(folder)


def _folder_name(text: str) -> str:
    """A name that needs no quoting in a shell."""
    return re.sub(r"[^\w.=+-]+", "_", text).strip("_.-")[:_LONGEST_NAME]
