"""Deal one launch's runs over worker processes, as cores come free."""

import contextlib
import math
import os
import signal
import time
from collections import deque
from collections.abc import Sequence
from multiprocessing.connection import wait
from pathlib import Path

from lac_core.config.schema import PER_MEMBER
from lac_core.errors import StoreError
from lac_core.launch.cores import Cores
from lac_core.launch.estimate import largest_group
from lac_core.launch.worker import STOP_PATIENCE, STOP_SIGNALS, Worker, stop_signals
from lac_core.plants.probe import exit_cause
from lac_core.plants.project.manifest import hashed
from lac_core.store import status
from lac_core.store.files import Lock
from lac_core.store.remote_hosts import HEARTBEAT_SECONDS
from lac_core.store.run import Run
from lac_core.store.status import State

# Splitting a group costs a checkpoint and perhaps a new process.
_WORTH_SPLITTING_SECONDS = 15.0


def batch_key(run: Run) -> str:
    """Runs with equal keys can be members of one trainer."""
    shared = {name: value for name, value in run.settings.items() if name not in PER_MEMBER}
    return hashed([shared, *(manifest.as_data() for manifest in run.manifests)])


class Dispatcher:
    """Call `advance` until it returns False, and `close` in any case."""

    def __init__(self, launch: Path, lock: Lock, jobs: int, device: str) -> None:
        self.launch, self.lock, self.jobs, self._device = launch, lock, jobs, device
        self._cores = Cores(launch.parent)
        self._workers: list[Worker] = []
        self._pending: dict[str, deque[Run]] = {}
        self._heartbeat_due = 0.0
        self.failures: dict[Path, str] = {}

    @property
    def busy(self) -> bool:
        return bool(self._pending) or any(worker.runs for worker in self._workers)

    def add(self, run: Run) -> None:
        """A run that this launch has queued."""
        self._pending.setdefault(batch_key(run), deque()).append(run)

    def serve(self) -> None:
        """Train all runs, or until a signal to stop, and close."""
        with contextlib.closing(self), contextlib.suppress(KeyboardInterrupt):
            interrupt_on_stop_signals()
            while self.advance(0.2):
                pass

    def advance(self, seconds: float = 0.1, more_to_come: bool = False) -> bool:
        """Hand out work, then wait up to `seconds` for news. Returns whether any is left.

        With `more_to_come`, idle workers stay, since a new one takes seconds to load torch.
        """
        self._show_life()
        self._deal(more_to_come)
        if not self._workers:
            time.sleep(seconds if self._pending else 0)
            return bool(self._pending)
        ready = wait([worker.connection for worker in self._workers], seconds)
        for worker in list(self._workers):
            if worker.connection in ready:
                self._collect(worker)
            elif worker.is_stuck():
                self._dismiss(worker, 0, State.STOPPED)
            elif worker.stop_seen is None and self._is_to_stop(worker):
                worker.stop_seen = time.monotonic()
        return True

    def close(self) -> None:
        """Checkpoint and stop whatever has not finished, for as long as that makes progress."""
        for worker in self._workers:
            worker.stop()
        for queue in self._pending.values():
            self._settle(queue, State.STOPPED)
        while self._workers:
            self._show_life()
            time.sleep(0.01)
            for worker in list(self._workers):
                if worker.process.poll() is not None or worker.is_stuck():
                    self._dismiss(worker, 0, State.STOPPED)
        self._pending.clear()
        self._cores.wait_in_line(False)
        with contextlib.suppress(OSError):
            self.launch.unlink()
        self.lock.release()

    def _show_life(self) -> None:
        """To other hosts, and to any `lac stop` that waits for a worker which is getting on."""
        if time.monotonic() < self._heartbeat_due:
            return
        self._heartbeat_due = time.monotonic() + HEARTBEAT_SECONDS
        with contextlib.suppress(OSError):
            os.utime(self.lock.descriptor)
        for worker in self._workers:
            if worker.idle_seconds() < HEARTBEAT_SECONDS:
                for run in worker.runs:
                    status.renew_stop(run.path)

    def _deal(self, keep_idle: bool) -> None:
        self._drop_withdrawn()
        idle = [worker for worker in self._workers if not worker.runs]
        waiting = sum(map(len, self._pending.values()))
        donor = None if waiting else self._group_to_split()
        wanted = max(waiting, donor is not None)
        while (
            len(idle) < wanted and len(self._workers) < self.jobs and (core := self._cores.take())
        ):
            idle.append(Worker(self.launch, self.lock, core, self._device))
            self._workers.append(idle[-1])
        while idle and self._pending:
            worker = idle.pop()
            worker.assign(self._next_group(hands=len(idle) + 1))
        if idle and donor:
            donor.ask_back()
        if not (keep_idle or any(worker.asked_back for worker in self._workers)):
            for worker in idle:
                self._dismiss(worker, 0, State.STOPPED)
        self._cores.wait_in_line(bool(self._pending) and len(self._workers) < self.jobs)

    def _drop_withdrawn(self) -> None:
        """Forget runs at the head of the queue that were stopped or deleted while they waited."""
        for key, queue in list(self._pending.items()):
            while queue and not status.is_queued_by(queue[0].path, self.launch):
                queue.popleft()
            if queue:
                break
            del self._pending[key]

    def _next_group(self, hands: int) -> list[Run]:
        key, queue = next(iter(self._pending.items()))
        waiting = sum(map(len, self._pending.values()))
        largest = largest_group(queue[0], self.jobs, self._device)
        size = min(len(queue), math.ceil(waiting / hands), largest)
        group = [queue.popleft() for _ in range(size)]
        if not queue:
            del self._pending[key]
        return group

    def _group_to_split(self) -> Worker | None:
        """The busiest worker, if a spare core should take some of its members."""
        if any(worker.asked_back for worker in self._workers):
            return None
        left = {
            worker: status.read_progress(worker.runs[0].path).seconds_left or 0
            for worker in self._workers
            if len(worker.runs) > 1 and worker.runs[0].plant.reproducible
        }
        busiest = max(left, key=left.__getitem__, default=None)
        return busiest if busiest and left[busiest] > _WORTH_SPLITTING_SECONDS else None

    def _collect(self, worker: Worker) -> None:
        try:
            failures = worker.connection.recv()
        except EOFError, OSError:
            self._dismiss(worker, STOP_PATIENCE)
            return
        self.failures |= failures
        self._settle([run for run in worker.runs if run.path in failures], State.FAILED)
        for run in reversed(worker.runs):
            if run.path not in failures and status.is_queued_by(run.path, self.launch):
                self._put_first(batch_key(run), run)
        worker.runs, worker.asked_back = (), False

    def _put_first(self, key: str, run: Run) -> None:
        self._pending = {key: deque()} | self._pending
        self._pending[key].appendleft(run)

    def _is_to_stop(self, worker: Worker) -> bool:
        """Whether each of its runs was asked to stop, or has ended already."""
        return bool(worker.runs) and all(
            status.stop_requested(run.path) or not status.is_left_open_by(run.path, self.launch)
            for run in worker.runs
        )

    def _dismiss(self, worker: Worker, patience: float, state: State | None = None) -> None:
        """End a worker. Runs that it still held get `state`, or what its death implies."""
        last_words = worker.close(patience)
        self._workers.remove(worker)
        code = worker.process.returncode
        if state or -code in STOP_SIGNALS:
            self._settle(worker.runs, State.STOPPED)
        elif -code == signal.SIGKILL:
            self._settle(worker.runs, State.CRASHED, status.KILLED)
        elif len(worker.runs) > 1:
            # One member's simulator may have taken the others with it: try each alone.
            for run in self._settle(worker.runs, State.QUEUED):
                self._put_first(str(run.path), run)
        else:
            for run in worker.runs:
                steps = status.read_progress(run.path).steps
                cause = f"Its process died after step {steps:,} ({exit_cause(code)}). "
                self._settle([run], State.FAILED, cause + (last_words or "See its log.txt."))

    def _settle(self, runs: Sequence[Run], state: State, cause: str = "") -> list[Run]:
        """Give `state` to those of our runs that no worker has had the last word on."""
        settled = []
        for run in runs:
            try:
                if run.path.exists() and (lock := status.lock_run(run.path)):
                    with lock:
                        if status.is_left_open_by(run.path, self.launch):
                            reason = self.failures.get(run.path, cause)
                            status.write_status(run.path, state, reason, self.launch)
                            settled.append(run)
            except StoreError as error:
                self.failures.setdefault(run.path, str(error))
        return settled


def interrupt_on_stop_signals() -> None:
    """Turn the first SIGINT, SIGTERM or hang-up into KeyboardInterrupt, and let it finish."""
    numbers = stop_signals()

    def interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
