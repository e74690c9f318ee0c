"""A run's state. What was last written counts only while the lock behind it is held."""

import os
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from lac_core.store.files import Lock, is_held, read_json, write_json, writing
from lac_core.store.run import LOCK, LOG, PROGRESS, STATUS, STOP

# Readers hold a run's lock for an instant, and other launches for a few writes.
LOCK_PATIENCE = 1.0


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    STOPPED = "stopped"
    FAILED = "failed"
    CRASHED = "crashed"
    DONE = "done"

    @property
    def live(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class Status:
    state: State
    #: Why the run failed or crashed.
    cause: str = ""
    #: The lock of the launch that queued it.
    launch: str = ""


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
    while True:
        state, launch = written.get("state"), str(written.get("launch", ""))
        if state not in list(State):
            return _CRASHED
        holder = folder / (LOCK if state == State.RUNNING else launch)
        if not State(state).live or is_held(holder):
            return Status(State(state), str(written.get("cause", "")), launch)
        # The holder may have written its last word between our two looks.
        before, written = written, read_json(folder / STATUS)
        if written == before:
            return _CRASHED


def write_status(folder: Path, state: State, cause: str = "", launch: Path | None = None) -> None:
    """The caller holds the run's lock."""
    relative = os.path.relpath(launch.resolve(), folder.resolve()) if launch else ""
    data = {"state": state, "cause": cause, "launch": relative, "time": time.time()}
    # A live state reads as crashed after a power cut whether or not it reached the disk.
    write_json(folder / STATUS, data, durable=state in (State.DONE, State.FAILED))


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


def log(folder: Path, message: str) -> None:
    with writing(folder / LOG), (folder / LOG).open("a", encoding="utf-8") as file:
        file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message.rstrip()}\n")
