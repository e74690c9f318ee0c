"""Train a group of runs in this process, and keep their folders up to date."""

import contextlib
import math
import os
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lac_core.errors import LacError, StoreError
from lac_core.launch.group import Group, group_for
from lac_core.plants.make import describe
from lac_core.plants.source import PlantSource
from lac_core.snapshot import Snapshot
from lac_core.store import status
from lac_core.store.checkpoint import Checkpoint
from lac_core.store.create import versions, with_late_files
from lac_core.store.files import Lock, sync, writing
from lac_core.store.identity import check_revision
from lac_core.store.metrics import append_metrics, replace_metrics
from lac_core.store.policy import save_policy
from lac_core.store.remote_hosts import HOST
from lac_core.store.run import CONFIG, LOG, RECORD, Run
from lac_core.store.status import Progress, State

_POLL_SECONDS, _LONGEST_POLL_SECONDS, _PROGRESS_SECONDS = 0.2, 1.0, 1.0
CHECKPOINT_SECONDS = float(os.environ.get("LAC_CHECKPOINT_SECONDS", 30))
#: A larger group, as on a GPU, writes less often, or its files would take much of its time.
_MEMBERS_AT_FULL_RATE = 16


@dataclass(eq=False)
class _Member:
    run: Run
    lock: Lock
    checkpoint: Checkpoint
    snapshot: Snapshot | None = None
    #: Its place in the trainer, and the epochs that are in its metrics file.
    index: int = 0
    written: int = 0
    position: list[int] = field(default_factory=list)


class Session:
    """Claims runs that `launch` queued, and leaves each done, failed, stopped or queued again.

    `interruption` returns the state in which to leave all of them now, or None to go on.
    """

    def __init__(self, launch: Path, device: str, interruption: Callable[[], State | None]) -> None:
        self._launch, self._device, self._interruption = launch, device, interruption
        self._members: list[_Member] = []
        self._trainer: Group | None = None
        self._source: PlantSource | None = None
        #: Causes by run folder, for the launch to show even if a full disk could not take them.
        self.failures: dict[Path, str] = {}

    def train(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            self._claim(folder)
        # Members train in lockstep, so those at another point wait for a session of their own.
        for member in self._members[1:]:
            first = self._members[0]
            if (member.position, member.run.manifest) != (first.position, first.run.manifest):
                self._release(member, State.QUEUED)
        if not self._members:
            return
        try:
            if trainer := self._start():
                self._work(trainer)
        except (Exception, SystemExit) as error:
            for member in list(self._members):
                self._release(member, State.FAILED, describe(error), traceback.format_exc())
        finally:
            if self._trainer:
                self._trainer.close()
            if self._source:
                self._source.scope.close()

    def _claim(self, folder: Path) -> None:
        try:
            run, lock = Run.open(folder), status.lock_run(folder)
        except StoreError as error:
            self.failures[folder] = str(error)
            return
        if not lock:
            return
        if not status.is_queued_by(folder, self._launch):
            lock.release()
            return
        self._members.append(member := _Member(run, lock, Checkpoint(folder)))
        with self._failing_alone(member):
            if status.stop_requested(folder):
                self._release(member, State.STOPPED)
                return
            status.write_status(folder, State.RUNNING, launch=self._launch)
            check_revision(run)
            run.source()
            member.snapshot = member.checkpoint.load()
            member.position = member.snapshot[1]["position"] if member.snapshot else []

    def _start(self) -> Group | None:
        first = self._members[0].run
        _log_prints(first)
        self._source = first.source(to_train=True)
        runs = [member.run for member in self._members]
        self._trainer = trainer = group_for(runs, self._source, self._device)
        group = list(self._members)
        for index, member in enumerate(group):
            member.index = index
        if snapshots := [member.snapshot for member in group if member.snapshot]:
            trainer.restore(snapshots)
        for member in group:
            with self._failing_alone(member):
                self._open_folder(trainer, member, len(group))
        for index in trainer.resume() if snapshots else ():
            with self._failing_alone(group[index]):
                status.log(
                    group[index].run.path,
                    "The environment did not repeat its episode, so a new one begins. From here "
                    "the run differs from an uninterrupted one; see `lac envs --check`.",
                )
        return trainer if self._members else None

    def _open_folder(self, trainer: Group, member: _Member, group_size: int) -> None:
        folder, history = member.run.path, trainer.history[member.index]
        if trainer.replay:
            for start, rows in member.checkpoint.replay():
                trainer.replay.restore(member.index, start, rows)
        copies = [file.copy for each in member.run.manifests for file in each.files.values()]
        with writing(folder):
            for name in (RECORD, CONFIG, *copies):
                sync(folder / name)
        # Epochs after the checkpoint will be trained again.
        replace_metrics(folder, history)
        member.written, member.snapshot = len(history), None
        software = ", ".join(f"{name} {version}" for name, version in versions().items())
        status.log(
            folder,
            f"Training from step {trainer.steps:,} on {HOST} ({self._device}, one of "
            f"{group_size} in process {os.getpid()}) with {software}.",
        )

    def _work(self, trainer: Group) -> None:
        began = polled = saved = time.monotonic()
        reported, first_step = 0.0, trainer.steps
        slack = math.ceil(len(self._members) / _MEMBERS_AT_FULL_RATE)
        for _ in trainer.work():
            now = time.monotonic()
            if now < polled + min(slack * _POLL_SECONDS, _LONGEST_POLL_SECONDS):
                continue
            polled = now
            self._record(trainer)
            if now >= reported + slack * _PROGRESS_SECONDS:
                reported = now
                self._report(trainer, _seconds_left(trainer, first_step, now - began))
            self._obey_stops(trainer)
            if now >= saved + slack * CHECKPOINT_SECONDS:
                saved = now
                # Those who left still cost arithmetic, until the rest form a group of their own.
                regroup = not trainer.active_members.active.all()
                for member in list(self._members):
                    if regroup and member.run.plant.reproducible:
                        self._finish(trainer, member, State.QUEUED)
                    else:
                        with self._failing_alone(member):
                            save(trainer, member.index, member.checkpoint, member.run.path)
        self._record(trainer)
        for member in list(self._members):
            self._finish(trainer, member, State.DONE)

    def _obey_stops(self, trainer: Group) -> None:
        # Requests that come while others are saved stop at this step too, and so resume together.
        while stopped := [each for each in self._members if status.stop_requested(each.run.path)]:
            for member in stopped:
                self._finish(trainer, member, State.STOPPED)
        if state := self._interruption():
            for member in list(self._members):
                self._finish(trainer, member, state)

    def _record(self, trainer: Group) -> None:
        assert self._source
        scope = self._source.scope
        for member in list(self._members):
            with self._failing_alone(member):
                member.run = with_late_files(member.run, scope.manifest)
                if rows := trainer.history[member.index][member.written :]:
                    append_metrics(member.run.path, rows)
                    member.written += len(rows)
                if fault := trainer.active_members.faults.pop(member.index, None):
                    self._release(member, State.FAILED, *fault)

    def _report(self, trainer: Group, seconds_left: float | None) -> None:
        for member in list(self._members):
            with self._failing_alone(member):
                status.write_progress(member.run.path, _progress(trainer, member, seconds_left))

    def _finish(self, trainer: Group, member: _Member, state: State) -> None:
        with self._failing_alone(member):
            save(trainer, member.index, member.checkpoint, member.run.path)
            replace_metrics(member.run.path, trainer.history[member.index])
            status.write_progress(member.run.path, _progress(trainer, member, None))
            self._release(member, State.DONE if trainer.finished else state)

    @contextlib.contextmanager
    def _failing_alone(self, member: _Member) -> Iterator[None]:
        try:
            yield
        except LacError as error:
            self._release(member, State.FAILED, str(error))

    def _release(self, member: _Member, state: State, cause: str = "", trace: str = "") -> None:
        if member not in self._members:
            return
        self._members.remove(member)
        folder, where = member.run.path, ""
        if self._trainer:
            self._trainer.active_members.leave(member.index)
            where = f" at step {self._trainer.steps:,}"
        if cause:
            self.failures[folder] = cause
        with member.lock:
            try:
                status.write_status(folder, state, cause, self._launch)
                status.log(folder, f"{state.capitalize()}{where}. {cause}\n{trace}")
            except StoreError as error:
                self.failures.setdefault(folder, str(error))


def save(trainer: Group, member: int, checkpoint: Checkpoint, folder: Path) -> None:
    """Checkpoint one member, and store its policy."""
    if replay := trainer.replay:
        keep = trainer.settings.keep_buffer or not trainer.finished
        oldest = replay.oldest if keep else replay.steps
        start = max(oldest, checkpoint.replay_end)
        checkpoint.save(trainer.snapshot(member), start, replay.read(member, start), oldest)
    else:
        checkpoint.save(trainer.snapshot(member), 0, np.empty(0), 0)
    save_policy(folder, trainer.policy(member))


def _log_prints(run: Run) -> None:
    """Send whatever the plant prints to the run's log."""
    with writing(run.path / LOG), (run.path / LOG).open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)


def _seconds_left(trainer: Group, first_step: int, seconds: float) -> float | None:
    # The steps before the first update take next to no time.
    settings = trainer.settings
    timed = trainer.steps - max(first_step, settings.update_after)
    if timed < settings.update_every:
        return None
    return round(seconds / timed * (settings.total_steps - trainer.steps), 1)


def _progress(trainer: Group, member: _Member, seconds_left: float | None) -> Progress:
    history = trainer.history[member.index]
    costs = (row["test_cost"] for row in reversed(history) if row["test_cost"] is not None)
    multiplier = history[-1].get("lambda") if history else None
    return Progress(trainer.steps, seconds_left, next(costs, None), multiplier)
