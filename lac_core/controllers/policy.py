"""Trained networks as NumPy arrays, for acting. Nothing here loads torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lac_core.errors import UsageError

Floats = NDArray[np.floating[Any]]
#: Weights [..., input, output] and biases [..., 1, output] of each layer.
Network = list[tuple[Floats, Floats]]

LOG_SIGMA_RANGE = (-20.0, 2.0)


def _evaluate(network: Network, values: Floats) -> Floats:
    for index, (weights, biases) in enumerate(network):
        values = (np.maximum(values, 0, out=values) if index else values) @ weights
        values += biases
    return values


@dataclass(frozen=True)
class Actor:
    """Maps raw observations [..., n, obs] to actions. Leading axes are members."""

    network: Network
    obs_offset: Floats
    obs_scale: Floats
    action_low: Floats
    action_high: Floats

    def scaled(self, obs: Floats) -> Floats:
        return (obs - self.obs_offset) / self.obs_scale

    def heads(self, scaled: Floats) -> Floats:
        """μ, then log σ."""
        return _evaluate(self.network, scaled)

    def unit_action(self, obs: Floats, noise: Floats | None = None) -> Floats:
        """The action in [−1, 1]: tanh μ, or tanh(μ + σ · noise)."""
        heads, size = self.heads(self.scaled(obs)), len(self.action_low)
        if noise is None:
            return np.tanh(heads[..., :size])
        log_sigma = np.minimum(
            np.maximum(heads[..., size:], LOG_SIGMA_RANGE[0]), LOG_SIGMA_RANGE[1]
        )
        return np.tanh(heads[..., :size] + np.exp(log_sigma) * noise)

    def in_env_units(self, unit_action: Floats) -> Floats:
        low, high = self.action_low, self.action_high
        # Rounding must not carry a saturated action out of its box.
        return np.minimum(low + (unit_action + 1) * ((high - low) / 2), high)


@dataclass(frozen=True)
class Policy:
    """One run's controller. Call it with one raw observation or a batch."""

    actor: Actor
    #: The Lyapunov critics; none for SAC.
    critics: list[Network]
    critic_sees_env_units: bool
    action_shape: tuple[int, ...]
    #: Shape of a Box observation, and flattened size of each entry of a Dict observation.
    obs_shape: tuple[int, ...]
    obs_keys: dict[str, int]

    def __call__(self, obs: ArrayLike | Mapping[str, ArrayLike]) -> Floats:
        """The deterministic action, in environment units."""
        rows, batch = self._rows(obs)
        action = self.actor.in_env_units(self.actor.unit_action(rows))
        return action.reshape(*batch, *self.action_shape)

    def lyapunov(self, obs: ArrayLike | Mapping[str, ArrayLike]) -> Floats:
        """L(s) = L(s, π(s)), in units of the training cost. For LATC, the larger of the two."""
        if not self.critics:
            raise UsageError("SAC learns no Lyapunov function. Train with algo=lac or latc.")
        rows, batch = self._rows(obs)
        action = self.actor.unit_action(rows)
        if self.critic_sees_env_units:
            action = self.actor.in_env_units(action)
        inputs = np.concatenate([self.actor.scaled(rows), action], axis=-1)
        values = [np.square(np.maximum(_evaluate(f, inputs), 0)).sum(-1) for f in self.critics]
        largest: Floats = np.max(values, axis=0)
        return largest.reshape(batch)

    def _rows(self, obs: ArrayLike | Mapping[str, ArrayLike]) -> tuple[Floats, tuple[int, ...]]:
        size = self.actor.obs_offset.shape[-1]
        array = self._join(obs) if isinstance(obs, Mapping) else np.asarray(obs, np.float32)
        for shape in (self.obs_shape, (size,)):
            leading = array.ndim - len(shape)
            if leading >= 0 and array.shape[leading:] == shape:
                return array.reshape(-1, size), array.shape[:leading]
        raise UsageError(
            f"The policy takes observations of shape {self.obs_shape}, or a batch of them, "
            f"not {array.shape}."
        )

    def _join(self, obs: Mapping[str, ArrayLike]) -> Floats:
        if obs.keys() != self.obs_keys.keys():
            expected = f"the keys {list(self.obs_keys)}" if self.obs_keys else "a flat array"
            raise UsageError(f"The policy takes {expected}, not the keys {list(obs)}.")
        parts = [np.asarray(obs[key], np.float32) for key in self.obs_keys]
        sizes = list(self.obs_keys.values())
        rows = np.concatenate([p.reshape(-1, n) for p, n in zip(parts, sizes, strict=True)], 1)
        batched = len(rows) > 1 or all(part.ndim > 1 and len(part) == 1 for part in parts)
        return rows if batched else rows[0]

    def to_arrays(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        """Named arrays, and plain data for the rest."""
        arrays = {name: getattr(self.actor, name) for name in _SCALING}
        networks = {f"critic{copy}": network for copy, network in enumerate(self.critics)}
        for name, network in {"actor": self.actor.network, **networks}.items():
            for index, (weights, biases) in enumerate(network):
                arrays |= {f"{name}.{index}.weights": weights, f"{name}.{index}.biases": biases}
        return arrays, {
            "critic_sees_env_units": self.critic_sees_env_units,
            "action_shape": self.action_shape,
            "obs_shape": self.obs_shape,
            "obs_keys": self.obs_keys,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], data: Mapping[str, Any]) -> Self:
        def network(name: str) -> Network:
            depth = sum(key.startswith(f"{name}.") for key in arrays) // 2
            return [
                (arrays[f"{name}.{index}.weights"], arrays[f"{name}.{index}.biases"])
                for index in range(depth)
            ]

        return cls(
            Actor(network("actor"), *(arrays[name] for name in _SCALING)),
            [critic for name in ("critic0", "critic1") if (critic := network(name))],
            data["critic_sees_env_units"],
            tuple(data["action_shape"]),
            tuple(data["obs_shape"]),
            data["obs_keys"],
        )


_SCALING = ("obs_offset", "obs_scale", "action_low", "action_high")
