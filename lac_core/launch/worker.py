"""A single-threaded trainer process, and the handle by which a launch directs it.

The launch sends a list of run folders, and the worker answers with their failures once it has
let go of them all. Any message in between asks for the runs back. A closed pipe means stop, so a
worker whose launch is killed checkpoints and exits.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from lac_core.launch.pulse import start_pulse
from lac_core.plants.probe import SINGLE_THREADED, python_command
from lac_core.store.files import Lock
from lac_core.store.run import Run
from lac_core.store.status import State

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
#: After a stop, a worker that makes no progress for this long hangs in its plant, and is killed.
STOP_PATIENCE = 4.0


class Worker:
    """The process inherits the locks of its core and its launch, and holds them while it lives."""

    def __init__(self, launch: Path, launch_lock: Lock, core: Lock, device: str) -> None:
        self.connection, far_end = Pipe()
        self.runs: Sequence[Run] = ()
        self.asked_back = False
        #: When the launch first saw that all of `runs` were to stop.
        self.stop_seen: float | None = None
        self._pulse, far_pulse = Pipe(duplex=False)
        self._progressed_at = time.monotonic()
        ends = far_end.fileno(), far_pulse.fileno()
        with core, far_end, far_pulse:
            self.process = subprocess.Popen(
                python_command(__name__, *map(str, ends), str(launch), device),
                pass_fds=(*ends, launch_lock.descriptor, core.descriptor),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=os.environ | SINGLE_THREADED | {"PYTHONUNBUFFERED": "1"},
            )

    def assign(self, runs: Sequence[Run]) -> None:
        self.runs, self.asked_back, self.stop_seen = runs, False, None
        self._send([run.path for run in runs])

    def ask_back(self) -> None:
        self.asked_back = True
        self._send(None)

    def stop(self) -> None:
        """Have it checkpoint its runs and exit."""
        self.stop_seen = self.stop_seen or time.monotonic()
        self.connection.close()
        self.process.terminate()

    def idle_seconds(self) -> float:
        """Since it last made progress."""
        with contextlib.suppress(EOFError, OSError):
            while self._pulse.poll():
                self._progressed_at = self._pulse.recv()
        return time.monotonic() - self._progressed_at

    def is_stuck(self) -> bool:
        """Whether it should be stopping, and has made no progress for too long."""
        if self.stop_seen is None:
            return False
        return min(time.monotonic() - self.stop_seen, self.idle_seconds()) > STOP_PATIENCE

    def close(self, patience: float) -> str:
        """End the process, by force after `patience` seconds. Returns its last words, if any."""
        self.connection.close()
        self._pulse.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
        # Only what it said before its first run: from then on it writes to the run's log.
        return self.process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]

    def _send(self, message: list[Path] | None) -> None:
        # A dead worker shows when its answer is read.
        with contextlib.suppress(OSError):
            self.connection.send(message)


def stop_signals() -> list[signal.Signals]:
    """Those that we may handle: `nohup` and a shell's `&` ask that some be ignored."""
    return [number for number in STOP_SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]


def _serve(connection: Connection, launch: Path, device: str) -> None:
    import faulthandler

    # Until a run is claimed there is nothing to save, and torch is slow to load.
    for number in stop_signals():
        signal.signal(number, signal.SIG_DFL)
    faulthandler.enable()

    import numpy as np

    from lac_core.launch.session import Session
    from lac_core.learners.kernels.mlp import tune_process

    tune_process()
    np.seterr(all="ignore")
    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True

    def interruption() -> State | None:
        if not stopping and connection.poll():
            with contextlib.suppress(EOFError, OSError):
                connection.recv()
                return State.QUEUED
            stop()
        return State.STOPPED if stopping else None

    for number in stop_signals():
        signal.signal(number, stop)
    with contextlib.suppress(EOFError, OSError):
        while not stopping:
            if connection.poll(0.1) and (folders := connection.recv()):
                session = Session(launch, device, interruption)
                session.train(folders)
                connection.send(session.failures)


if __name__ == "__main__":
    start_pulse(Connection(int(sys.argv[2])))
    _serve(Connection(int(sys.argv[1])), Path(sys.argv[3]), sys.argv[4])
    # Tearing torch down takes a second, and everything is on disk.
    os._exit(0)
