"""Stop runs, from any process that can write their folders."""

import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from lac_core.errors import RunError
from lac_core.store.files import read_json
from lac_core.store.remote_hosts import LEASE_SECONDS, find_job, is_job
from lac_core.store.run import JOB_ORDERS, Run
from lac_core.store.status import (
    State,
    last_launch,
    lock_run,
    read_status,
    request_stop,
    stop_renewed_at,
    write_status,
)

#: How long a run's launch may give no sign of progress.
_PATIENCE_SECONDS = 15


def stop_runs(runs: Sequence[Run]) -> list[Run]:
    """Stop those that are queued or running, wait until they have checkpointed, and return them."""
    live = {run: status for run in runs if (status := read_status(run.path)).state.live}
    # Ask all first, so that no worker moves on to the next in the queue.
    for run in live:
        request_stop(run.path)
    patience = _PATIENCE_SECONDS
    if any(status.is_elsewhere for status in live.values()):
        # Another host may not see a new file for as long as its filesystem caches a folder.
        patience += LEASE_SECONDS
    _wait_until_stopped(list(live), patience)
    _cancel_idle_jobs(filter(is_job, {last_launch(run.path) for run in live}))
    return list(live)


def _wait_until_stopped(waiting: list[Run], patience: float) -> None:
    signs_before, deadline = None, 0.0
    while waiting := [run for run in waiting if not _is_stopped(run)]:
        signs = [stop_renewed_at(run.path) for run in waiting]
        if signs != signs_before:
            signs_before, deadline = signs, time.monotonic() + patience
        elif time.monotonic() > deadline:
            raise RunError(
                f"{waiting[0].name} has made no progress in {patience} s. It stops when its "
                "process next runs; is that suspended? If its plant hangs, stop all the runs "
                "that train with it."
            )
        # Looking at hundreds of runs must not take the core from their checkpoints.
        time.sleep(0.05 + len(waiting) / 1000)


def _cancel_idle_jobs(launches: Iterable[Path]) -> None:
    """A job with nothing left to train would still wait its turn, and then exit."""
    idle = []
    for launch in launches:
        folders = read_json(launch.with_name(JOB_ORDERS)).get("runs", ())
        is_needed = not folders or any(read_status(Path(each)).state.live for each in folders)
        if not is_needed and (job := find_job(launch)) and job.id:
            idle.append(job.id)
    if idle:
        subprocess.run(["scancel", "--quiet", *idle], capture_output=True)


def _is_stopped(run: Run) -> bool:
    if read_status(run.path).state is State.QUEUED and (lock := lock_run(run.path)):
        with lock:
            if read_status(run.path).state.live:
                write_status(run.path, State.STOPPED, launch=last_launch(run.path))
    return not read_status(run.path).state.live
