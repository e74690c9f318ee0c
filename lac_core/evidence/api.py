"""`lac eval`, `audit`, `certify` and `robust`, for Python. Each returns the command's rows.

`settings` are those of docs/evidence.md, such as episodes=500 or env_kwargs={"payload": 1}.
A `controller`, from observations [episode, entry] to actions [episode, entry], is judged in
place of the policy, on the same episodes, and its result is not stored.
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lac_core.config.nesting import plain
from lac_core.errors import UsageError
from lac_core.evidence import tables
from lac_core.evidence.certificate.request import Request
from lac_core.evidence.gathering import Gathering
from lac_core.evidence.options import Claim, Scenario
from lac_core.evidence.protocols import load_protocol
from lac_core.plants.episodes import Feedback, Function
from lac_core.reports.tables.formats import Row
from lac_core.store.run import open_runs

PathLike = str | os.PathLike[str]


def evaluate(
    *paths: PathLike,
    pool: bool = False,
    controller: Function | None = None,
    trajectories: PathLike | None = None,
    force: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> list[Row]:
    """Cost, failure rate and errors of each run under `paths`, or of each condition if `pool`."""
    scenario, job = Scenario.of(settings), _job(paths, controller, jobs)
    job.evaluate(scenario, Path(trajectories) if trajectories else None, force)
    return _rows(job, pool)


def audit(
    *paths: PathLike, pool: bool = False, jobs: int | None = None, **settings: Any
) -> list[Row]:
    """Each run's `verdict` on its stability, with `reasons` and measurements."""
    claim, job = Claim.of(settings), _job(paths, None, jobs)
    job.audit(claim)
    return _rows(job, pool)


def certify(
    *paths: PathLike,
    check: bool = False,
    pool: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> list[Row]:
    """Each run's `verdict`, with the proved `share` and `volume`. See docs/proofs.md.

    For example region="limits", region={"speed": (-1, 1)}, uncertain={"mass": (0.9, 1.1)} or
    seconds=300.
    """
    request, job = Request.of(settings), _job(paths, None, jobs)
    job.certify(request, check)
    return _rows(job, pool)


def robust(
    *paths: PathLike,
    protocol: str | Path | None = None,
    sweep: Mapping[str, Any] | None = None,
    pool: bool = True,
    lqr: bool = True,
    controller: Function | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> list[Row]:
    """One row for each condition and cell, or for each run and cell unless `pool`."""
    loaded, job = load_protocol(protocol, sweep, settings), _job(paths, controller, jobs)
    job.robust(loaded, lqr)
    return _rows(job, pool)


def _job(paths: Sequence[PathLike], controller: Function | None, jobs: int | None) -> Gathering:
    runs, unreadable = open_runs(paths or ["runs"])
    if not runs:
        where = ", ".join(os.fspath(path) for path in paths or ["runs"])
        raise UsageError("\n".join(unreadable.values()) or f"There are no runs in {where}.")
    return Gathering(
        runs,
        Feedback(controller) if controller else None,
        jobs=plain(jobs),
        notes=list(unreadable.values()),
    )


def _rows(job: Gathering, pool: bool) -> list[Row]:
    for note in dict.fromkeys([*job.problems, *job.notes, *tables.notes(job.evidence)]):
        warnings.warn(note, stacklevel=3)
    return tables.table(job.evidence, pool)
