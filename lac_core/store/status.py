"""A run's state. What was last written counts only while its writer shows a sign of life."""

import contextlib
import os
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from lac_core.store.files import Lock, is_held, read_json, write_json, writing
from lac_core.store.remote_hosts import HOST, find_job, has_heartbeat, is_job
from lac_core.store.run import LOCK, LOG, PROGRESS, STATUS, STOP

# Readers hold a run's lock for an instant, and other launches for a few writes.
LOCK_PATIENCE = 1.0


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    STOPPED = "stopped"
    FAILED = "failed"
    CRASHED = "crashed"
    #: Ended for good by `lac tune`.
    PRUNED = "pruned"
    DONE = "done"

    @property
    def live(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class Status:
    state: State
    #: Why the run failed, crashed or waits.
    cause: str = ""
    #: The lock of the launch that queued it.
    launch: str = ""
    is_elsewhere: bool = False


@dataclass(frozen=True)
class Progress:
    """Written about once a second while a run trains."""

    steps: int = 0
    seconds_left: float | None = None
    test_cost: float | None = None
    multiplier: float | None = None


KILLED = "Its process was killed, or the machine went down. `lac resume` continues it."
_CRASHED = Status(State.CRASHED, KILLED)


def read_status(folder: Path) -> Status:
    written = read_json(folder / STATUS)
    while written.get("state") in list(State):
        claimed = _as_written(written)
        status = _verified(folder, claimed) if claimed.state.live else claimed
        if status.state.live or not claimed.state.live:
            return status
        # The holder may have written its last word between our two looks.
        before, written = written, read_json(folder / STATUS)
        if written == before:
            return status
    return _CRASHED


def _as_written(written: dict[str, Any]) -> Status:
    cause, launch = (str(written.get(key, "")) for key in ("cause", "launch"))
    return Status(State(written["state"]), cause, launch, written.get("host", HOST) != HOST)


def _verified(folder: Path, claimed: Status) -> Status:
    launch, is_running = folder / claimed.launch, claimed.state is State.RUNNING
    if is_held(folder / LOCK if is_running else launch):
        return claimed
    if not is_job(launch):
        return claimed if claimed.is_elsewhere and has_heartbeat(launch) else _CRASHED
    if not (job := find_job(launch)):
        logs = os.path.normpath(launch.parent.parent)
        cause = f"Its SLURM job has ended; see {logs}. `lac resume` continues it."
        return Status(State.CRASHED if is_running else State.STOPPED, cause)
    is_waiting = job.state == "PENDING"
    if is_running and not is_waiting and claimed.is_elsewhere and has_heartbeat(launch):
        return claimed
    reason = (
        f"SLURM job {job.id} waits: {job.reason}." if is_waiting and job.reason != "None" else ""
    )
    return Status(State.QUEUED, reason, claimed.launch, is_elsewhere=True)


def write_status(folder: Path, state: State, cause: str = "", launch: Path | None = None) -> None:
    """The caller holds the run's lock."""
    if state is State.STOPPED and launch and is_job(launch) and not stop_requested(folder):
        # SLURM may bring the job back. If it does not, this reads as stopped.
        state = State.QUEUED
    relative = os.path.relpath(launch.resolve(), folder.resolve()) if launch else ""
    data = {"state": state, "cause": cause, "launch": relative, "host": HOST, "time": time.time()}
    # A live state reads as crashed after a power cut whether or not it reached the disk.
    write_json(folder / STATUS, data, durable=state in (State.DONE, State.FAILED))


def last_launch(folder: Path) -> Path:
    """The file of the launch that last had the run, whether or not that file is still there."""
    return Path(os.path.normpath(folder.resolve() / str(read_json(folder / STATUS).get("launch"))))


def is_queued_by(folder: Path, launch: Path) -> bool:
    status = read_status(folder)
    return status.state is State.QUEUED and Path(status.launch).name == launch.name


def is_left_open_by(folder: Path, launch: Path) -> bool:
    """Whether the last word on a run is that `launch` queued or trains it, true or not."""
    written = read_json(folder / STATUS)
    is_live = written.get("state") in (State.QUEUED, State.RUNNING)
    return is_live and Path(str(written.get("launch"))).name == launch.name


def lock_run(folder: Path) -> Lock | None:
    """The right to write a run, or None if it is in training."""
    status = read_status(folder)
    if status.state is State.RUNNING and status.is_elsewhere:
        return None
    deadline = time.monotonic() + LOCK_PATIENCE
    while not (lock := Lock.acquire(folder / LOCK, 0.02)):
        if time.monotonic() > deadline or read_status(folder).state is State.RUNNING:
            break
    return lock


def read_progress(folder: Path) -> Progress:
    written = read_json(folder / PROGRESS)
    numbers = {key: value for key, value in written.items() if isinstance(value, int | float)}
    return Progress(
        int(numbers.get("steps", 0)),
        *(numbers.get(key) for key in ("seconds_left", "test_cost", "multiplier")),
    )


def write_progress(folder: Path, progress: Progress) -> None:
    write_json(folder / PROGRESS, progress, durable=False)


def request_stop(folder: Path) -> None:
    with writing(folder / STOP):
        (folder / STOP).touch()


def stop_requested(folder: Path) -> bool:
    return (folder / STOP).exists()


def renew_stop(folder: Path) -> None:
    """Tell whoever has asked for a stop, if anyone has, that it is on its way."""
    with contextlib.suppress(OSError):
        os.utime(folder / STOP)


def stop_renewed_at(folder: Path) -> float:
    with contextlib.suppress(OSError):
        return (folder / STOP).stat().st_mtime
    return 0.0


def log(folder: Path, message: str) -> None:
    with writing(folder / LOG), (folder / LOG).open("a", encoding="utf-8") as file:
        file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message.rstrip()}\n")
