"""One task of a job array, on its compute node."""

import contextlib
import os
import subprocess
from pathlib import Path

from lac_core.errors import StoreError, UsageError
from lac_core.launch.dispatcher import Dispatcher
from lac_core.launch.estimate import workers_that_fit
from lac_core.store import status
from lac_core.store.files import Lock, read_json
from lac_core.store.remote_hosts import ask_slurm
from lac_core.store.run import JOB_ORDERS, LOCK, Run
from lac_core.store.status import State

#: A job that has been restarted this often goes back in the queue only if it made progress.
_FREE_RESTARTS = 5
_LOCK_PATIENCE = 30


def serve(launch_file: str) -> None:
    """Train what is still this task's. On a warning from SLURM, checkpoint and queue again."""
    launch = Path(launch_file)
    orders, lock = read_json(launch.with_name(JOB_ORDERS)), Lock.acquire(launch, _LOCK_PATIENCE)
    assert lock, "SLURM runs a task once at a time"
    runs = []
    for folder in orders["runs"]:
        with contextlib.suppress(StoreError):
            runs.append(Run.open(folder))
    # The last incarnation may have been killed while it trained.
    runs = [run for run in runs if _restate(run, launch, State.QUEUED)]
    try:
        jobs = workers_that_fit(runs, orders["jobs"], orders["device"])
    except UsageError as error:
        for run in runs:
            _restate(run, launch, State.FAILED, str(error))
        return
    dispatcher, before = Dispatcher(launch, lock, jobs, orders["device"]), _steps(runs)
    for run in runs:
        dispatcher.add(run)
    dispatcher.serve()
    is_left = any(status.is_left_open_by(run.path, launch) for run in runs)
    restarts = int(os.environ.get("SLURM_RESTART_COUNT", 0))
    if is_left and (_steps(runs) > before or restarts < _FREE_RESTARTS):
        _requeue(launch)


def _restate(run: Run, launch: Path, state: State, cause: str = "") -> bool:
    if not status.is_left_open_by(run.path, launch):
        return False
    if lock := Lock.acquire(run.path / LOCK, _LOCK_PATIENCE):
        with lock:
            status.write_status(run.path, state, cause, launch)
    return bool(lock)


def _steps(runs: list[Run]) -> int:
    return sum(status.read_progress(run.path).steps for run in runs)


def _requeue(launch: Path) -> None:
    """A job that SLURM has begun to end was cancelled, or has been requeued already."""
    job = (ask_slurm(launch.stem) or {}).get(launch.suffix[1:])
    if job and job.state == "RUNNING":
        subprocess.run(["scontrol", "requeue", job.id], check=True)
