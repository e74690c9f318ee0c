"""Stop runs, from any process that can write their folders."""

import time
from collections.abc import Sequence

from lac_core.errors import RunError
from lac_core.store.run import Run
from lac_core.store.status import State, lock_run, read_status, request_stop, write_status

_PATIENCE_SECONDS = 15


def stop_runs(runs: Sequence[Run]) -> list[Run]:
    """Stop those that are queued or running, wait until they have checkpointed, and return them."""
    live = [run for run in runs if read_status(run.path).state.live]
    # Ask all first, so that no worker moves on to the next in the queue.
    for run in live:
        request_stop(run.path)
    deadline, waiting = time.monotonic() + _PATIENCE_SECONDS, live
    while waiting := [run for run in waiting if not _is_stopped(run)]:
        if time.monotonic() > deadline:
            raise RunError(
                f"{waiting[0].name} has not answered in {_PATIENCE_SECONDS} s. It stops when its "
                "process next runs; is that suspended?"
            )
        time.sleep(0.05)
    return live


def _is_stopped(run: Run) -> bool:
    if read_status(run.path).state is State.QUEUED and (lock := lock_run(run.path)):
        with lock:
            if read_status(run.path).state is State.QUEUED:
                write_status(run.path, State.STOPPED)
    return not read_status(run.path).state.live
