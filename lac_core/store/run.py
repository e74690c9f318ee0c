"""Find run folders, and read what they say of themselves. See docs/run-folder.md."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import tomli

from lac_core.errors import StoreError, UsageError
from lac_core.plants.profile import PlantProfile, PlantSource

FORMAT_VERSION = 1

RECORD, CONFIG, PLANT_COPY = "run.json", "config.toml", "plant.py"
STATUS, PROGRESS, LOCK, STOP = "status.json", "progress.json", "lock", "stop"
METRICS, LOG, POLICY, CHECKPOINT = "metrics.jsonl", "log.txt", "policy.safetensors", "checkpoint"
#: Beside the launch file of a SLURM job: its runs, and how to train them.
JOB_ORDERS = "orders.json"

_ALWAYS_SET = {"algo": str, "env": str, "epochs": int, "steps_per_epoch": int}


@dataclass(frozen=True, eq=False)
class Run:
    """One condition with one seed. Opening it reads two small files and executes nothing."""

    path: Path
    #: The preset's name, and how the condition differs from it.
    experiment: str
    label: str
    #: Equal for runs that differ in nothing but the seed.
    condition: str
    seed: int
    #: The settings that take effect, as plain data.
    settings: dict[str, Any]
    plant: PlantProfile
    provenance: dict[str, Any]

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Run":
        path = Path(folder)
        file = path / RECORD
        try:
            record = orjson.loads(file.read_bytes())
            if record["format"] > FORMAT_VERSION:
                raise StoreError(
                    f"{path} has format version {record['format']}, and this lac reads up to "
                    f"version {FORMAT_VERSION}. Upgrade lac to open it."
                )
            names = (str(record[key]) for key in ("experiment", "label", "condition"))
            experiment, label, condition = names
            seed, plant = int(record["seed"]), PlantProfile.from_data(record["plant"])
            provenance = dict(record["provenance"])
            file = path / CONFIG
            settings = tomli.loads(file.read_text(encoding="utf-8-sig"))
            settings.pop("seeds", None)
            if not all(isinstance(settings[key], kind) for key, kind in _ALWAYS_SET.items()):
                raise ValueError
        except OSError as error:
            raise StoreError(f"Cannot read {file}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError):
            raise StoreError(
                f"{file} is damaged. Repeat the `lac run` command that made it to rewrite it."
            ) from None
        return cls(path, experiment, label, condition, seed, settings, plant, provenance)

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

    def source(self) -> PlantSource:
        """How to make the run's environment. A plant file runs as it was at launch."""
        copy = self.path / PLANT_COPY
        code = copy.read_text(encoding="utf-8") if copy.exists() else None
        return PlantSource.of(self.settings, self.provenance["directory"], code)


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
