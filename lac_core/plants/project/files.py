"""Follow what a plant reads and writes, and add what it reads to its manifest."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from lac_core.errors import StoreError
from lac_core.plants.project import native
from lac_core.plants.project.manifest import (
    KEPT_BYTES,
    Manifest,
    PlantFile,
    changed,
    digest,
    file_digest,
)
from lac_core.plants.project.mirror import Mirror
from lac_core.plants.project.ownership import is_users


class PlantFiles:
    """The manifest grows as the plant reads. New files are marked `late` or not."""

    def __init__(self, manifest: Manifest, late: bool, as_of: float) -> None:
        self.manifest, self.late = manifest, late
        self.mirror = Mirror(as_of)
        self._project = (Path(manifest.home), Path(manifest.directory))
        self._listed: set[Path] = set()
        #: The plant's own output is no part of it.
        self._written: set[Path] = set()
        #: The user named these, so they count however new they are.
        self._asked_for: set[Path] = set()
        for name, file in manifest.files.items():
            if file.copy:
                self.mirror.place(manifest.original(name), manifest.contents[name])
            else:
                self.mirror.link(manifest.original(name))
        for folder in self._project:
            self.mirror.unfold(folder)

    def is_users(self, original: Path) -> bool:
        return is_users(original, self._project)

    def copy_of(self, original: Path) -> Path | None:
        is_kept = self.manifest.name(original) in self.manifest.contents
        return self.mirror.mirrored(original) if is_kept else None

    def reading(self, path: Path) -> None:
        """Called just before the plant opens `path`, which lies in the mirror or outside it."""
        self.mirror.catch_up(path)
        original = self.mirror.original(path)
        if not self.is_users(original):
            return
        file = self.manifest.files.get(self.manifest.name(original))
        if file is None:
            self.keep(original, absolute=path == original)
        elif path == original and file.copy and file_digest(original) != file.sha256:
            # It was opened in a way that cannot be led to the copy.
            raise changed(original)

    def writing(self, path: Path, is_exclusive: bool) -> None:
        """What the plant writes goes to the project, while that exists."""
        original = self.mirror.original(path)
        self._written.add(original)
        is_new = path != original and path.parent.is_dir() and not os.path.lexists(path)
        # An exclusive open refuses a link.
        if is_new and not is_exclusive and self._project[1].is_dir():
            with contextlib.suppress(OSError):
                original.parent.mkdir(parents=True, exist_ok=True)
                self.mirror.link(original)

    def listing(self, path: Path) -> None:
        self.mirror.catch_up(path)
        self.mirror.catch_up_on_folder(path)
        self._listed.add(self.mirror.original(path))

    def ask_for(self, original: Path) -> None:
        self._asked_for.add(original)
        self.mirror.link(original)

    def keep(self, original: Path, absolute: bool = False, in_place: bool = False) -> None:
        name = self.manifest.name(original)
        if name in self.manifest.files or original in self._written:
            return
        if not (self.is_users(original) and original.is_file() and os.access(original, os.R_OK)):
            return
        if self.mirror.is_too_new(original) and original not in self._asked_for:
            raise StoreError(
                f"The plant reads {original}, which training never read and which has changed "
                "since. Use `lac run` to train the plant as it is now."
            )
        content = b""
        file = PlantFile("", late=self.late, absolute=absolute)
        if in_place or not self._may_copy(name, original):
            self.manifest.files[name] = replace(file, sha256=file_digest(original))
        else:
            content = self.manifest.contents[name] = original.read_bytes()
            file = replace(file, sha256=digest(name, content), copy=self.manifest.copy_path(name))
            self.manifest.files[name] = file
            self.mirror.place(original, content)
        if original.suffix in native.NAMING_SUFFIXES:
            self.keep_named(native.strings_in(content), original.parent)
        if original.parent in self._listed:
            # A plant that lists a folder may choose any file of this kind in a later episode.
            self._listed.remove(original.parent)
            for sibling in sorted(original.parent.iterdir()):
                if sibling.suffix == original.suffix and not self.mirror.is_too_new(sibling):
                    self.keep(sibling, absolute)
            self._listed.add(original.parent)

    def keep_named(self, strings: set[str], folder: Path, movable: bool = False) -> None:
        """A compiled library opens a full path as it stands, unless we can change the string."""
        for path, absolute in native.named_files(strings, (folder, folder.parent, *self._project)):
            if path in self._asked_for or not self.mirror.is_too_new(path):
                self.keep(path, in_place=absolute and not movable)

    def _may_copy(self, name: str, original: Path) -> bool:
        if original.suffix == ".py":
            return True
        # Runs get shared, and hidden files such as .env hold secrets.
        is_hidden = any(part.startswith(".") and part != ".." for part in Path(name).parts)
        room = KEPT_BYTES - sum(map(len, self.manifest.contents.values()))
        return not is_hidden and original.stat().st_size <= room
