"""How observations and costs are brought to a size that networks learn well from."""

from collections.abc import Sequence

import numpy as np

from lac_core.config.schema import Settings
from lac_core.controllers.policy import Floats
from lac_core.networks.layers import Network
from lac_core.plants.batch import Flags


def training_cost(cost: Floats, settings: Settings) -> Floats:
    scaled = (cost + settings.cost_offset) * settings.cost_scale
    if settings.cost_transform == "none":
        return scaled
    # Odd functions, so that they keep the order of SAC's negative costs too.
    transform = np.sqrt if settings.cost_transform == "sqrt" else np.log1p
    transformed: Floats = np.copysign(transform(np.abs(scaled)), scaled)
    return transformed


class FailureCharge:
    """The discounted sum of a member's dearest surviving step, as if it followed each failure."""

    def __init__(self, members: Sequence[Settings], episode_steps: int) -> None:
        self.worst = np.zeros(len(members))
        gamma = np.array([float(member.gamma) for member in members])
        # At γ = 1 the sum has no end, so it stops after an episode's length.
        self._steps = gamma / np.maximum(1 - gamma, 1 / episode_steps)

    def __call__(self, cost: Floats, failed: Flags) -> Floats:
        np.maximum(self.worst, cost, out=self.worst, where=~failed)
        charge: Floats = failed * self._steps * self.worst
        return charge


class ObsScaling:
    """`offset` and `scale` are [member, 1, entry]. Running values move at each `refresh`."""

    def __init__(self, settings: Settings, members: int, size: int) -> None:
        self._running = settings.obs_scaling == "running"
        self.offset, self.scale = np.zeros((2, members, 1, size), np.float32)
        self.offset[:] = 0 if self._running else settings.obs_offset or 0
        self.scale[:] = 1 if self._running else settings.obs_scale or 1
        self._mean, self._squares = np.zeros((2, members, 1, size))

    def observe(self, obs: Floats, count: int) -> None:
        """Welford's update, for each member's observation number `count`."""
        if self._running:
            change = obs[:, None] - self._mean
            self._mean += change / count
            self._squares += change * change * (1 - 1 / count)

    def refresh(self, count: int) -> None:
        if self._running:
            spread, size = np.sqrt(self._squares / count), np.abs(self._mean)
            self.offset[:] = self._mean
            # An entry that has been constant has only rounding noise to magnify.
            self.scale[:] = np.where(spread > 1e-6 * size + 1e-30, spread, np.maximum(size, 1))

    def into_cost_units(self, member: int) -> Network:
        """Layers that take a critic's value into the units of the training cost."""
        return ()

    def arrays(self) -> dict[str, Floats]:
        """The whole state, with members on the first axis."""
        return {
            "obs.offset": self.offset,
            "obs.scale": self.scale,
            "obs.mean": self._mean,
            "obs.squares": self._squares,
        }
