"""Find run folders, and read what they say of themselves. See docs/run-folder.md."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson
import tomli

from lac_core.errors import StoreError, UsageError
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.manifest import Manifest
from lac_core.plants.project.scope import NoScope, Scope
from lac_core.plants.source import PlantSource
from lac_core.store import format_1

FORMAT_VERSION = 2

RECORD, CONFIG = "run.json", "config.toml"
STATUS, PROGRESS, LOCK, STOP = "status.json", "progress.json", "lock", "stop"
METRICS, LOG, POLICY, CHECKPOINT = "metrics.jsonl", "log.txt", "policy.safetensors", "checkpoint"
#: Beside the launch file of a SLURM job: its runs, and how to train them.
JOB_ORDERS = "orders.json"

_ALWAYS_SET = {"algo": str, "env": str, "epochs": int, "steps_per_epoch": int}
_REWRITE = "Repeat the `lac run` command that made it to rewrite it."


@dataclass(frozen=True, eq=False)
class Run:
    """One condition with one seed. Opening it reads two small files and executes nothing."""

    path: Path
    #: The preset's name, and how the condition differs from it.
    experiment: str
    label: str
    #: Equal for runs that were launched alike but for the seed. `identity.pool_keys` pools them.
    condition: str
    seed: int
    #: The settings that take effect, as plain data.
    settings: dict[str, Any]
    plant: PlantProfile
    provenance: dict[str, Any]
    manifest: Manifest
    #: The files of an imported controller.
    imported: Manifest | None = None
    #: It comes from a plan, and not from its folder. Its manifest holds the files' contents.
    is_planned: bool = False
    format: int = FORMAT_VERSION

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Run:
        run = cls.as_recorded(Path(folder))
        shown = run.settings if run.format == 1 else _read_config(run.path)
        for name in sorted(run.settings.keys() | shown.keys()):
            if shown.get(name) != run.settings.get(name):
                raise StoreError(
                    f"{run.path / CONFIG} was edited: {name} is {shown.get(name)!r:.80}, and the "
                    f"run was made with {run.settings.get(name)!r:.80}. Undo that. To train other "
                    "settings, give a copy of the file to `lac run --preset`."
                )
        return run

    @classmethod
    def as_recorded(cls, path: Path) -> Run:
        """From run.json, whatever has become of config.toml since."""
        try:
            record = orjson.loads((path / RECORD).read_bytes())
            if record["format"] > FORMAT_VERSION:
                raise StoreError(
                    f"{path} has format version {record['format']}, and this lac reads up to "
                    f"version {FORMAT_VERSION}. Upgrade lac to open it."
                )
            if record["format"] == 1:
                record = format_1.migrated(record, _read_config(path))
            return cls(
                path,
                str(record["experiment"]),
                str(record["label"]),
                str(record["condition"]),
                int(record["seed"]),
                _checked(record["settings"]),
                PlantProfile.from_data(record["plant"]),
                dict(record["provenance"]),
                Manifest.from_data(record["manifest"]),
                Manifest.from_data(record["imported"]) if "imported" in record else None,
                format=record["format"],
            )
        except OSError as error:
            raise StoreError(f"Cannot read {path / RECORD}: {error.strerror}.") from None
        except ValueError, KeyError, TypeError, AttributeError:
            raise StoreError(f"{path / RECORD} is damaged. {_REWRITE}") from None

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def title(self) -> str:
        """The condition, as the user named it."""
        return f"{self.experiment} {self.label}".strip()

    @property
    def name(self) -> str:
        return f"{self.title} seed {self.seed}"

    @property
    def total_steps(self) -> int:
        return int(self.settings["epochs"] * self.settings["steps_per_epoch"])

    @property
    def manifests(self) -> list[Manifest]:
        """Of all the user's files that the run keeps."""
        return [self.manifest, self.imported] if self.imported else [self.manifest]

    @property
    def search(self) -> str:
        """The study of `lac tune` that made the run, if one did."""
        return self.experiment if re.search(r"-tune-[0-9a-f]{6}$", self.experiment) else ""

    def source(self, *, to_train: bool = False) -> PlantSource:
        """The plant as the run keeps it. Refuses a run whose settings or files were edited.

        Only training may take in a file of the project that is newer than the run.
        """
        scope = self._scope(self.manifest, takes_newer=to_train or self.format == 1)
        if self.format == 1:
            format_1.check_settings(
                self.path / CONFIG, self.settings, self.manifest, self.condition
            )
        return PlantSource.of(self.settings, scope)

    def imported_scope(self) -> Scope:
        """Holds the imported controller's files, if there are any. Refuses edited ones."""
        return self._scope(self.imported, takes_newer=False) if self.imported else NoScope()

    def _scope(self, manifest: Manifest, takes_newer: bool) -> Scope:
        as_of = math.inf
        if not takes_newer and "created" in self.provenance:
            as_of = datetime.fromisoformat(self.provenance["created"]).timestamp()
        return Scope(manifest.verified(self.path), late=True, as_of=as_of)


def _read_config(folder: Path) -> dict[str, Any]:
    try:
        settings = tomli.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        settings.pop("seeds", None)
        return _checked(settings)
    except OSError as error:
        raise StoreError(f"Cannot read {folder / CONFIG}: {error.strerror}.") from None
    except ValueError, KeyError, RecursionError:
        raise StoreError(f"{folder / CONFIG} is damaged. {_REWRITE}") from None


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    if not all(isinstance(settings[key], kind) for key, kind in _ALWAYS_SET.items()):
        raise ValueError
    return settings


def run_folders(path: Path) -> Iterator[Path]:
    """The run folders at or below `path`, through links too, in order of name."""
    seen: set[str] = set()
    for folder, children, files in os.walk(path, followlinks=True):
        real = os.path.realpath(folder)
        # Other tools write a run.json too, and a damaged run may have lost its own.
        is_run = len({RECORD, CONFIG, LOCK}.intersection(files)) > 1
        if is_run and real not in seen:
            yield Path(folder)
        visible = sorted(name for name in children if not name.startswith("."))
        children[:] = [] if is_run or real in seen else visible
        seen.add(real)


def open_runs(paths: Iterable[str | os.PathLike[str]]) -> tuple[list[Run], dict[Path, str]]:
    """Every run under `paths`, once, and the reason for each folder that cannot be opened."""
    folders: dict[str, Path] = {}
    for path in map(Path, paths):
        if not path.is_dir():
            raise UsageError(f"There is no folder {path}. `lac run` writes to ./runs, or to --out.")
        folders |= {os.path.realpath(folder): folder for folder in run_folders(path)}
    runs, problems = [], {}
    for folder in folders.values():
        try:
            runs.append(Run.open(folder))
        except StoreError as error:
            problems[folder] = str(error)
    return sorted(runs, key=lambda run: (run.path.parent, run.seed)), problems
