"""`lac run`, for Python."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lac_core.config.nesting import plain
from lac_core.config.plan import make_plan
from lac_core.errors import RunError
from lac_core.launch.launch import Launch
from lac_core.launch.prepare import prepare
from lac_core.launch.resources import Resources, Slurm


def train(
    preset: str | Path,
    *,
    seeds: str | int | Iterable[int] | None = None,
    sweep: Mapping[str, Any] | None = None,
    out: str | Path = "runs",
    jobs: int | None = None,
    device: str = "cpu",
    slurm: Mapping[str, Any] | bool = False,
    detach: bool = False,
    **settings: Any,
) -> list[Path]:
    """Train a preset, with `settings` changed, and return the folders of its runs.

    Finished runs are skipped, and unfinished ones resumed. Raises `UsageError` before any run is
    created, or `RunError` if a run did not finish, once the others have.
    """
    resources = Resources(plain(jobs), device, Slurm.of(slurm))
    prepared = prepare(make_plan(preset, settings, sweep, seeds), out)
    for note in prepared.notes:
        warnings.warn(note, stacklevel=2)
    launch = Launch.of(prepared, resources)
    if detach:
        launch.detach()
    else:
        launch.wait()
        if problems := launch.problems():
            raise RunError("\n".join(f"{run.name} {text}" for run, text in problems.items()))
    return [run.path for run in prepared.runs]
