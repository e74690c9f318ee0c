"""Write what a run says of itself."""

import json
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from lac_core.config.presets import toml_text
from lac_core.plants.project.manifest import Manifest
from lac_core.store.files import write_json, write_whole, writing
from lac_core.store.remote_hosts import HOST
from lac_core.store.run import CONFIG, RECORD, Run

_RECORDED_AS_THEY_ARE = (
    *("format", "experiment", "label", "condition", "seed"),
    *("settings", "plant", "provenance"),
)
_RECORDED_PACKAGES = ("lac", "torch", "numpy", "gymnasium", "mujoco")


def write_record(run: Run) -> None:
    """Write the files that describe a planned run. The caller holds its lock.

    They are synced when training starts: a sweep would wait minutes for that here.
    """
    config = toml_text({"seeds": [run.seed], **run.settings})
    write_whole(run.path / CONFIG, config.encode(), durable=False)
    for manifest in run.manifests:
        _write_copies(run, manifest, manifest.contents, durable=False)
    _write_record_file(run, durable=False)


def with_late_files(run: Run, manifest: Manifest) -> Run:
    """Store the files that the plant has read since. The caller holds the run's lock."""
    new = manifest.files.keys() - run.manifest.files.keys()
    if not new or run.format == 1:
        return run
    run = replace(run, manifest=manifest.copy())
    _write_copies(run, manifest, new & manifest.contents.keys(), durable=True)
    _write_record_file(run, durable=True)
    return run


def _write_copies(run: Run, manifest: Manifest, names: Iterable[str], durable: bool) -> None:
    for name in names:
        # Not the manifest's own word for it, which could lead out of a received run's folder.
        copy = run.path / manifest.copy_path(name)
        with writing(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
        write_whole(copy, manifest.contents[name], durable=durable)


def _write_record_file(run: Run, durable: bool) -> None:
    """It comes last, so that it names no file that is not there."""
    record = {name: getattr(run, name) for name in _RECORDED_AS_THEY_ARE}
    record["manifest"] = run.manifest.as_data()
    if run.imported:
        record["imported"] = run.imported.as_data()
    write_json(run.path / RECORD, record, durable=durable)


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
