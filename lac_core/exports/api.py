"""`lac export`: a policy as one ONNX file, one C file, or both."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from lac_core.controllers.policy import Policy
from lac_core.errors import LacError, UsageError, require_extra
from lac_core.networks.c_source import c_source
from lac_core.networks.evaluate import evaluate
from lac_core.networks.layers import Floats, Normalise, in_float32
from lac_core.plants.profile import Labels
from lac_core.reports.outputs import check_free, new_file
from lac_core.store.policy import one_run, stored_network

CHECKED_OBSERVATIONS = 1000
#: As a share of each action's range.
TOLERANCE = 1e-5

PathLike = str | os.PathLike[str]
#: What each entry of the flat observation is, and each of the flat action.
Entries = tuple[list[str], list[str]]


def export(
    run: PathLike, onnx: PathLike | None = None, force: bool = False, *, c: PathLike | None = None
) -> float:
    """Write the files, and return the largest gap found, as a share of the action range.

    The ONNX model is run, and compared with the policy. The C file is not compiled: its gap is
    what float32 arithmetic changes in the policy's actions.
    """
    writers = [(Path(path), write) for path, write in ((onnx, _onnx), (c, _c)) if path is not None]
    if not writers:
        raise UsageError("Name a file to write: --onnx FILE, --c FILE.c, or both.")
    if len({path.resolve() for path, _ in writers}) < len(writers):
        raise UsageError("--onnx and --c name the same file. Give each its own.")
    for path, _ in writers:
        check_free(path, force)
    stored = one_run(run)
    if not (policy := stored_network(stored)):
        raise UsageError(
            f"Only a trained policy or LQR can be exported, and {stored.name} is neither."
        )
    entries = _entries(policy, stored.plant.labels)
    # Each is checked before any is written.
    checked = {path: write(policy, entries) for path, write in writers}
    for path, (content, _) in checked.items():
        with new_file(path, force) as file:
            file.write(content)
    return max(gap for _, gap in checked.values())


def _onnx(policy: Policy, entries: Entries) -> tuple[bytes, float]:
    require_extra("onnx", "onnx", "onnxruntime")
    from lac_core.networks.onnx_model import onnx_model, onnx_runner

    model = onnx_model(policy.network, *entries)
    return model, _checked_gap("The ONNX model", onnx_runner(model), policy, np.float32)


def _c(policy: Policy, entries: Entries) -> tuple[bytes, float]:
    rounded = partial(evaluate, in_float32(policy.network))
    gap = _checked_gap("The C code's float32 arithmetic", rounded, policy, np.float64)
    return c_source(policy.network, *entries).encode(), gap


def _entries(policy: Policy, labels: Labels) -> Entries:
    actions = policy.actions
    limited = zip(
        _named(actions.entries("action"), labels.actions), actions.low, actions.high, strict=True
    )
    return (
        _named(policy.observations.entries("obs"), labels.observations),
        [f"{name}, from {low:.7g} to {high:.7g}" for name, low, high in limited],
    )


def _named(entries: Iterable[str], labels: list[str]) -> list[str]:
    return [f"{entry}: {name}" if name else entry for entry, name in zip_longest(entries, labels)]


@np.errstate(all="ignore")
def _checked_gap(
    what: str, exported: Callable[[Floats], Floats], policy: Policy, precision: DTypeLike
) -> float:
    obs = _trial_observations(policy)
    low, high = policy.actions.limits()
    # In a narrow box far from zero, neighbouring float32 numbers are further apart than that.
    resolution = np.spacing(np.maximum(abs(low), abs(high)).astype(np.float32))
    ranges = np.maximum(high - low, 2 * resolution / TOLERANCE)
    gap = float((abs(exported(obs) - policy.act(obs.astype(precision))) / ranges).max())
    if not gap <= TOLERANCE:
        raise LacError(
            f"{what} differs from the policy by {gap:.2g} of the action range, more than "
            f"{TOLERANCE:g}, so it was not written. The policy may have diverged: see `lac eval`."
        )
    return gap


def _trial_observations(policy: Policy) -> Floats:
    """From a hundredth of the policy's own scale to three times it, so that some saturate."""
    sizes = np.geomspace(0.01, 3, CHECKED_OBSERVATIONS)[:, None]
    shape = len(sizes), policy.observations.size
    obs: Floats = sizes * np.random.default_rng(0).standard_normal(shape)
    for scaling in policy.network[:1]:
        if isinstance(scaling, Normalise):
            obs = scaling.offset + scaling.scale * obs
    return obs.astype(np.float32)
