"""Delete runs."""

import contextlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from lac_core.errors import RunError, StoreError
from lac_core.launch.control import stop_runs
from lac_core.store.run import Run
from lac_core.store.status import lock_run


def delete_runs(runs: Sequence[Run], root: Path) -> None:
    """Stop the runs, then delete their folders and those below `root` that this leaves empty.

    A run's folder that is a link loses only the link.
    """
    stop_runs(runs)
    for run in runs:
        try:
            if run.path.is_symlink():
                run.path.unlink()
            elif run.path.exists():
                _delete(run)
        except OSError as error:
            raise StoreError(
                f"Cannot delete {run.path}: {error.strerror}. Check who may write there."
            ) from None
        with contextlib.suppress(OSError):
            for parent in run.path.parents:
                if root in parent.parents:
                    parent.rmdir()


def _delete(run: Run) -> None:
    if not (lock := lock_run(run.path)):
        raise RunError(f"{run.name} is training again. Stop it, then delete it.")
    with lock:
        # Readers skip hidden folders, so none of them meets half a run.
        hidden = run.path.with_name(f".{run.path.name}.deleted")
        shutil.rmtree(hidden, ignore_errors=True)
        run.path.rename(hidden)
    shutil.rmtree(hidden)
