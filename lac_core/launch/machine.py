"""Train a launch's runs on this machine, in the foreground or detached."""

import contextlib
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import orjson

from lac_core.errors import StoreError
from lac_core.launch.cores import queue_folder, unique_name
from lac_core.launch.dispatcher import Dispatcher
from lac_core.launch.enqueue import enqueue
from lac_core.launch.estimate import check_disk, workers_that_fit
from lac_core.launch.gpu import gpu_bytes
from lac_core.launch.resources import Resources
from lac_core.plants.probe import python_command
from lac_core.store.files import Lock, read_json, writing
from lac_core.store.run import Run


class Machine:
    def __init__(self, out: Path, resources: Resources) -> None:
        self._out, self._resources = out, resources
        if resources.device == "cuda":
            gpu_bytes()
        self._dispatcher: Dispatcher | None = None
        #: Causes by run folder, including those that could not be written there.
        self.failures: dict[Path, str] = {}

    def take(self, runs: Sequence[Run]) -> list[Run]:
        """Queue the runs, and return those that no other launch had. Refuses what cannot fit."""
        device = self._resources.device
        jobs = workers_that_fit(runs, self._resources.workers, device)
        check_disk([run for run in runs if not run.path.exists()], jobs, device, self._out)
        if not self._dispatcher:
            file = queue_folder(self._out) / unique_name("launch")
            lock = Lock.acquire(file, patience=1)
            assert lock, "the name is new"
            self._dispatcher = Dispatcher(file, lock, jobs, device)
            self.failures = self._dispatcher.failures
        dispatcher, queued = self._dispatcher, []
        dispatcher.jobs = min(jobs, dispatcher.jobs) if dispatcher.busy else jobs
        for run in runs:
            if enqueue(run, dispatcher.launch):
                dispatcher.add(run)
                queued.append(run)
        return queued

    def advance(self, more_to_come: bool = False) -> bool:
        return bool(self._dispatcher and self._dispatcher.advance(more_to_come=more_to_come))

    def close(self) -> None:
        """Checkpoint and stop whatever has not finished."""
        dispatcher, self._dispatcher = self._dispatcher, None
        if dispatcher:
            dispatcher.close()

    def detach(self, queued: Sequence[Run]) -> None:
        """Hand the runs to a process that outlives this one and its terminal."""
        dispatcher, self._dispatcher = self._dispatcher, None
        if not dispatcher:
            return
        file, lock = dispatcher.launch, dispatcher.lock
        folders = [str(run.path) for run in queued]
        with lock, writing(file):
            orders = {"runs": folders, "jobs": dispatcher.jobs, "device": self._resources.device}
            file.write_bytes(orjson.dumps(orders))
            process = subprocess.Popen(
                python_command(__name__, str(file), str(lock.descriptor)),
                pass_fds=(lock.descriptor,),
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        # Leave no zombie behind in a long-lived caller.
        threading.Thread(target=process.wait, daemon=True).start()


def _serve(launch: Path, lock: Lock) -> None:
    """A detached launch. Its lock file holds its orders."""
    orders = read_json(launch)
    dispatcher = Dispatcher(launch, lock, orders["jobs"], orders["device"])
    for folder in orders["runs"]:
        with contextlib.suppress(StoreError):
            dispatcher.add(Run.open(folder))
    dispatcher.serve()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), Lock(int(sys.argv[2])))
