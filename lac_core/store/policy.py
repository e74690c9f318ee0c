"""A run's stored controller."""

import os
from pathlib import Path

from lac_core.controllers.policy import Policy
from lac_core.errors import StoreError, UsageError
from lac_core.store.arrays import load_arrays, save_arrays
from lac_core.store.run import POLICY, Run, run_folders


def save_policy(folder: Path, policy: Policy) -> None:
    save_arrays(folder / POLICY, *policy.to_arrays())


def load_policy(run_folder: str | os.PathLike[str]) -> Policy:
    """The run's latest controller: a callable from raw observations to deterministic actions.

    It takes one observation or a batch, and returns NumPy arrays in environment units.
    """
    folders = list(run_folders(Path(run_folder)))
    if len(folders) != 1:
        example = f", such as {folders[0]}" if folders else ""
        raise UsageError(
            f"{os.fspath(run_folder)} holds {len(folders)} runs. Name one run's folder{example}."
        )
    run = Run.open(folders[0])
    if not (run.path / POLICY).exists():
        raise StoreError(f"{run.path} has no policy yet. One is stored with each checkpoint.")
    remedy = "Delete it and run `lac resume`, which rewrites it from the checkpoint."
    return Policy.from_arrays(*load_arrays(run.path / POLICY, remedy))
