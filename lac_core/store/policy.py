"""A run's stored controller."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lac_core.config.presets import is_onnx
from lac_core.controllers.onnx_policy import OnnxPolicy, onnx_policy
from lac_core.controllers.policy import Policy
from lac_core.controllers.trained import trained_policy
from lac_core.errors import StoreError, UsageError
from lac_core.networks.evaluate import evaluate
from lac_core.networks.layers import Dense, Floats, Layer, Network, Normalise, Relu, SumOfSquares
from lac_core.networks.storage import from_data, to_data
from lac_core.plants.spaces import ActionBox, format_1_spaces, space_from_data
from lac_core.store.arrays import load_arrays, save_arrays
from lac_core.store.run import POLICY, Run, run_folders

if TYPE_CHECKING:
    from lac_core.plants.episodes import Controller

_FORMAT = 2
_REMEDY = "Delete it and run `lac resume`, which rewrites it from the checkpoint."


def save_policy(folder: Path, policy: Controller) -> None:
    """Any controller but a network is made anew from the run's settings, and leaves only a mark."""
    if not isinstance(policy, Policy):
        save_arrays(folder / POLICY, {}, {"format": _FORMAT, "built": True})
        return
    arrays: dict[str, Floats] = {}
    data = {
        "format": _FORMAT,
        "observations": asdict(policy.observations),
        "actions": asdict(policy.actions),
        "network": to_data(policy.network, arrays),
    }
    if policy.lyapunov_network is not None:
        data["lyapunov"] = to_data(policy.lyapunov_network, arrays)
    save_arrays(folder / POLICY, arrays, data)


def load_policy(run_folder: str | os.PathLike[str]) -> Policy | OnnxPolicy:
    """The run's latest controller: a callable from raw observations to deterministic actions.

    It takes one observation or a batch, and returns NumPy arrays in environment units. No code of
    the run is executed, so MPC, PD and imported functions are refused.
    """
    run = one_run(run_folder)
    if policy := stored_network(run):
        return policy
    if not is_onnx(run.settings.get("controller", "")):
        raise UsageError(
            f"{run.name} is no network: its controller is code, which load_policy never runs. "
            "`lac eval`, `audit`, `robust` and Replay take it."
        )
    with contextlib.closing(run.imported_scope()) as scope:
        return onnx_policy(run.settings, run.plant, scope)


def one_run(run_folder: str | os.PathLike[str]) -> Run:
    folders = list(run_folders(Path(run_folder)))
    if len(folders) != 1:
        example = f", such as {folders[0]}" if folders else ""
        raise UsageError(
            f"{os.fspath(run_folder)} holds {len(folders)} runs. Name one run's folder{example}."
        )
    return Run.open(folders[0])


def stored_network(run: Run) -> Policy | None:
    """None if the run's controller is of another kind."""
    if not (run.path / POLICY).exists():
        raise StoreError(f"{run.path} has no policy yet. One is stored with each checkpoint.")
    return read_policy(run.path / POLICY)


def read_policy(file: Path) -> Policy | None:
    arrays, data = load_arrays(file, _REMEDY)
    try:
        version = data.get("format", 1)
        if version > _FORMAT:
            raise StoreError(
                f"{file} has format version {version}, and this lac reads up to version "
                f"{_FORMAT}. Upgrade lac to open it."
            )
        if data.get("built"):
            return None
        policy = _from_format_1(arrays, data) if version == 1 else _from_format_2(arrays, data)
        _check_sizes(policy)
    except AttributeError, IndexError, KeyError, TypeError, ValueError:
        raise StoreError(
            f"{file} holds no policy that this lac can read. Upgrade lac if a later version "
            f"wrote it. Otherwise it is damaged. {_REMEDY}"
        ) from None
    return policy


def _from_format_2(arrays: Mapping[str, Floats], data: Mapping[str, Any]) -> Policy:
    return Policy(
        from_data(data["network"], arrays),
        space_from_data(data["observations"]),
        ActionBox(**data["actions"]),
        from_data(data["lyapunov"], arrays) if "lyapunov" in data else None,
    )


def _from_format_1(arrays: Mapping[str, Floats], data: Mapping[str, Any]) -> Policy:
    """Format 1 names no layers: all were dense, with a ReLU after each but the actor's last."""

    def with_relus(name: str) -> Network:
        layers: list[Layer] = []
        for index in range(sum(key.startswith(f"{name}.") for key in arrays) // 2):
            weights, biases = arrays[f"{name}.{index}.weights"], arrays[f"{name}.{index}.biases"]
            layers += [Dense(weights, biases.ravel()), Relu()]
        return tuple(layers)

    critics = [with_relus(name) for name in ("critic0", "critic1")]
    return trained_policy(
        Normalise(arrays["obs_offset"].ravel(), arrays["obs_scale"].ravel()),
        with_relus("actor")[:-1],
        [(*critic, SumOfSquares()) for critic in critics if critic],
        *format_1_spaces(data, arrays["action_low"].tolist(), arrays["action_high"].tolist()),
        critics_see_env_units=data["critic_sees_env_units"],
    )


@np.errstate(all="ignore")
def _check_sizes(policy: Policy) -> None:
    """Raises ValueError unless each layer fits the next. Exported C relies on that."""
    # With one count of rows alone, a wrong shape could pass by broadcasting.
    for count in (1, 2):
        obs = np.zeros((count, policy.observations.size), np.float32)
        if evaluate(policy.network, obs).shape != (count, policy.actions.size):
            raise ValueError
        if policy.has_lyapunov:
            policy.lyapunov_of_rows(obs)
