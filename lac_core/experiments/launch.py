"""Queue runs, and train them in the foreground or detached."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import orjson

from lac_core.errors import StoreError, UsageError
from lac_core.experiments.cores import QUEUE, queue_folder, unique_name
from lac_core.experiments.dispatcher import Dispatcher
from lac_core.experiments.estimate import check_disk, workers_that_fit
from lac_core.experiments.prepare import Prepared, check_device, check_jobs, needs_training
from lac_core.plants.probe import python_command
from lac_core.store.create import write_record
from lac_core.store.files import Lock, read_json, writing
from lac_core.store.run import FORMAT_VERSION, RECORD, STOP, Run
from lac_core.store.status import State, lock_run, read_status, write_status


class Launch:
    """One command's claim on some runs. Follow it with `wait` or `detach`.

    Runs that are done, or that another launch has, are left alone; `queued` holds the rest.
    """

    def __init__(
        self,
        out: Path,
        runs: Sequence[Run],
        jobs: int | None,
        device: str,
        code: Mapping[str, str | None] | None = None,
    ) -> None:
        self.runs, self._device = runs, device
        wanted = [run for run in runs if needs_training(run)]
        self._jobs = workers_that_fit(wanted, check_jobs(jobs))
        check_device(device)
        for run in runs:
            if read_json(run.path / RECORD).get("format", 0) not in range(FORMAT_VERSION + 1):
                # Let the reader refuse it by name, before anything is written.
                Run.open(run.path)
        check_disk([run for run in wanted if not run.path.exists()], self._jobs, out)

        self.queued: list[Run] = []
        #: Causes by run folder, including those that could not be written there.
        self.failures: dict[Path, str] = {}
        self._claim: tuple[Path, Lock] | None = None
        if wanted:
            file = queue_folder(out) / unique_name("launch")
            lock = Lock.acquire(file, patience=1)
            assert lock, "the name is new"
            self._claim = file, lock
            try:
                self.queued = [run for run in wanted if _enqueue(run, file, code)]
            except BaseException:
                Dispatcher(file, lock, wanted, self._jobs, device).close()
                raise

    @classmethod
    def of(cls, prepared: Prepared, jobs: int | None = None, device: str = "cpu") -> "Launch":
        """Create the runs that are new, and queue all that are unfinished."""
        return cls(prepared.out, prepared.runs, jobs, device, prepared.code)

    @classmethod
    def resuming(
        cls, runs: Sequence[Run], jobs: int | None = None, device: str = "cpu"
    ) -> "Launch":
        """Queue existing runs, in the queue of the folder that they were launched into."""
        if not runs:
            raise UsageError("There are no runs here to resume. `lac ls DIR` lists them.")
        runs = [Run.open(run.path.resolve()) for run in runs]
        common = Path(os.path.commonpath([run.path for run in runs]))
        homes = (folder for folder in (common, *common.parents) if (folder / QUEUE).is_dir())
        return cls(next(homes, common), runs, jobs, device)

    def wait(self, watch: Callable[[], None] = lambda: None) -> None:
        """Train until no run is live, calling `watch` often. An interrupt checkpoints ours."""
        if self._claim:
            dispatcher = Dispatcher(*self._claim, self.queued, self._jobs, self._device)
            self.failures = dispatcher.failures
            with contextlib.closing(dispatcher):
                while dispatcher.advance():
                    watch()
        for run in self.runs:
            while read_status(run.path).state.live:
                watch()
                time.sleep(0.2)

    def detach(self) -> None:
        """Hand the runs to a process that outlives this one and its terminal."""
        if not self._claim:
            return
        file, lock = self._claim
        folders = [str(run.path) for run in self.queued]
        with lock, writing(file):
            orders = {"runs": folders, "jobs": self._jobs, "device": self._device}
            file.write_bytes(orjson.dumps(orders))
            process = subprocess.Popen(
                python_command(Dispatcher.__module__, str(file), str(lock.descriptor)),
                pass_fds=(lock.descriptor,),
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        # Leave no zombie behind in a long-lived caller.
        threading.Thread(target=process.wait, daemon=True).start()

    def problems(self) -> dict[Run, str]:
        """Why each run that is not done is not."""
        problems = {}
        for run in self.runs:
            status = read_status(run.path)
            if run.path in self.failures:
                problems[run] = f"failed: {self.failures[run.path]}"
            elif not run.path.exists():
                problems[run] = "was deleted."
            elif status.state is not State.DONE:
                problems[run] = f"{status.state}: {status.cause or '`lac resume` continues it.'}"
        return problems


def _enqueue(run: Run, launch: Path, code: Mapping[str, str | None] | None) -> bool:
    with writing(run.path):
        run.path.mkdir(parents=True, exist_ok=True)
    if not (lock := lock_run(run.path)):
        return False
    with lock:
        # Holding the lock would make a crashed run look as if it were running.
        state = read_status(run.path).state
        if state is not State.RUNNING and not needs_training(run):
            return False
        if code is not None:
            try:
                Run.open(run.path)
            except StoreError:
                write_record(run, code[run.condition])
        with writing(run.path / STOP):
            (run.path / STOP).unlink(missing_ok=True)
        write_status(run.path, State.QUEUED, launch=launch)
    return True
