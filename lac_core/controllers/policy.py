"""A controller that is one network, from the raw observation to the action. It needs no torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lac_core.errors import UsageError
from lac_core.networks.evaluate import evaluate
from lac_core.networks.layers import Clip, Dense, Network, Normalise, SumOfSquares
from lac_core.networks.layers import Floats as Floats
from lac_core.plants.flat_rows import flat_rows
from lac_core.plants.spaces import ActionBox, Space


@dataclass(frozen=True, eq=False)
class Policy:
    """Call it with one of the plant's observations, or a batch. `act` takes flat rows."""

    #: From a flat observation to a flat action, both in the plant's units.
    network: Network
    observations: Space
    actions: ActionBox
    #: From a flat observation to L(s), as one entry.
    lyapunov_network: Network | None = None

    def __call__(self, obs: Any) -> Floats:
        """The deterministic action, in the shape, dtype and units of the plant's action space."""
        return as_actions(self.act(flat_rows(self.observations, obs)), self.actions)

    def lyapunov(self, obs: Any) -> Floats:
        """L(s) = L(s, π(s)), in units of the training cost. For LATC, the larger of the two."""
        return self.lyapunov_of_rows(flat_rows(self.observations, obs))

    @property
    def has_lyapunov(self) -> bool:
        return self.lyapunov_network is not None

    def reset(self, episodes: int) -> None:
        """A network remembers nothing from one step to the next."""

    def act(self, obs: Floats, running: NDArray[np.bool_] | None = None) -> Floats:
        """Actions [episode, entry], running or not. Rows of float64 are computed in float64."""
        return _on_rows(self.network, obs)

    def lyapunov_of_rows(self, obs: Floats) -> Floats:
        """L [episode] of flat observations [episode, entry]."""
        if self.lyapunov_network is None:
            raise UsageError(
                "This controller has no Lyapunov function, and SAC learns none. "
                "Train with one of the LAC algorithms."
            )
        return _on_rows(self.lyapunov_network, obs)[..., 0]


def as_actions(rows: Floats, box: ActionBox) -> Floats:
    """Flat actions, in the shape and dtype of the plant's action space."""
    if box.dtype != rows.dtype:
        # A box may be so narrow that it holds no float32.
        rows = np.minimum(np.maximum(rows, box.low), box.high).astype(box.dtype)
    return rows.reshape((*rows.shape[:-1], *box.shape))


def _on_rows(network: Network, obs: Floats) -> Floats:
    if obs.ndim <= 2:
        return evaluate(network, obs)
    # One product for the whole batch is much faster than one for each of its leading axes.
    result = evaluate(network, obs.reshape(-1, obs.shape[-1]))
    return result.reshape(*obs.shape[:-1], result.shape[-1])


def linear_policy(
    gain: Floats,
    target_obs: Floats,
    target_action: Floats,
    observations: Space,
    actions: ActionBox,
    lyapunov_root: Floats | None = None,
) -> Policy:
    """clip(a* − K (o − o*)), for a `gain` K [action, observation].

    With a `lyapunov_root` R [any, observation], its Lyapunov function is ‖R (o − o*)‖².
    """
    target = np.asarray(target_obs, np.float64)
    # Exports subtract in float32. The biases make up for what that rounds off the target.
    centre = target.astype(np.float32)
    centred = Normalise(centre, np.ones_like(centre))

    def linear(matrix: Floats, at_target: Floats | float) -> Dense:
        weights = np.array(matrix, np.float64).T
        return Dense(weights, at_target + (centre - target) @ weights)

    network = (centred, linear(-gain, target_action), Clip(*actions.limits()))
    if lyapunov_root is None:
        return Policy(network, observations, actions)
    lyapunov = (centred, linear(lyapunov_root, 0.0), SumOfSquares())
    return Policy(network, observations, actions, lyapunov)
