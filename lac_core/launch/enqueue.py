"""Which runs need training, and how a launch makes them its own."""

from pathlib import Path

from lac_core.config.presets import short_env
from lac_core.errors import StoreError
from lac_core.store.create import write_record
from lac_core.store.files import writing
from lac_core.store.metrics import read_metrics
from lac_core.store.run import POLICY, STOP, Run
from lac_core.store.status import State, lock_run, read_status, write_status


def needs_training(run: Run) -> bool:
    """Not in anyone's hands, and not over. A done run that lost a file gets it back by resuming."""
    state = read_status(run.path).state
    if state is not State.DONE:
        return not state.live and state is not State.PRUNED
    try:
        read_metrics(run.path, Run.open(run.path).settings["epochs"])
    except StoreError:
        return True
    return _needs_writing(run) or not (run.path / POLICY).exists()


def _needs_writing(run: Run) -> bool:
    """Whether a planned run's folder lacks a sound record of it."""
    if not run.is_planned:
        return False
    try:
        stored = Run.open(run.path)
        stored.source()
        stored.imported_scope()
    except StoreError:
        return True
    # A folder may have come from anyone, under any name.
    is_foreign = stored.format > 1 and _code(stored) - _code(run)
    return bool(is_foreign) or short_env(stored.settings["env"]) != short_env(run.settings["env"])


def _code(run: Run) -> set[str]:
    return {digest for each in run.manifests for digest in each.digests(late=False).values()}


def enqueue(run: Run, launch: Path) -> bool:
    """Create the run if it is new, and queue it. False if another launch came first."""
    with writing(run.path):
        run.path.mkdir(parents=True, exist_ok=True)
    if not (lock := lock_run(run.path)):
        return False
    with lock:
        # Holding the lock would make a crashed run look as if it were running.
        state = read_status(run.path).state
        if state is not State.RUNNING and not needs_training(run):
            return False
        if _needs_writing(run):
            write_record(run)
        with writing(run.path / STOP):
            (run.path / STOP).unlink(missing_ok=True)
        write_status(run.path, State.QUEUED, launch=launch)
    return True
