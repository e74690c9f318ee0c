"""Name and create run folders."""

import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from lac_core.config.presets import short_env, toml_text
from lac_core.config.schema import Settings
from lac_core.plants.profile import PlantProfile
from lac_core.store.files import write_json, write_whole
from lac_core.store.remote_hosts import HOST
from lac_core.store.run import CONFIG, FORMAT_VERSION, PLANT_COPY, RECORD, Run

_RECORDED_PACKAGES = ("lac", "torch", "numpy", "gymnasium", "mujoco")
_LONGEST_NAME = 50


def condition_id(settings: Settings, plant: PlantProfile) -> str:
    """A hash of what decides the results: the settings, and the text of the user's plant.

    Defaults are left out, so that a setting added later renames no run.
    """
    values = settings.in_use(exclude_defaults=True) | {"env": short_env(settings.env)}
    text = json.dumps([values, sorted(plant.sources.values())], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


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


def _folder_name(text: str) -> str:
    """A name that needs no quoting in a shell."""
    return re.sub(r"[^\w.=+-]+", "_", text).strip("_.-")[:_LONGEST_NAME]


def write_record(run: Run, code: str | None) -> None:
    """Write the files that describe a run. The caller holds its lock.

    They are synced when training starts: a sweep would wait minutes for that here.
    """
    if code is not None:
        write_whole(run.path / PLANT_COPY, code.encode(), durable=False)
    config = toml_text({"seeds": [run.seed], **run.settings})
    write_whole(run.path / CONFIG, config.encode(), durable=False)
    names = ("experiment", "label", "condition", "seed", "plant", "provenance")
    record = {"format": FORMAT_VERSION} | {name: getattr(run, name) for name in names}
    write_json(run.path / RECORD, record, durable=False)


def versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in _RECORDED_PACKAGES}
    return packages | {"python": platform.python_version()}


def provenance() -> dict[str, Any]:
    return {
        "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "command": shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
        "directory": str(Path.cwd()),
        "versions": versions(),
        "commit": _commit(),
        "machine": {
            "host": HOST,
            "system": f"{platform.system()} {platform.release()} {platform.machine()}",
            "cores": os.cpu_count(),
        },
    }


def _commit() -> str | None:
    """The commit of lac itself, if it was installed from git or runs in a checkout."""
    origin = json.loads(metadata.distribution("lac").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return str(origin["vcs_info"]["commit_id"])
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip()
    except OSError:
        return None
