"""The actors of a group, for acting while they train. They need no torch."""

from dataclasses import dataclass

import numpy as np

from lac_core.networks.evaluate import evaluate
from lac_core.networks.layers import Floats, Network, Normalise

LOG_SIGMA_RANGE = (-20.0, 2.0)


@dataclass(frozen=True)
class Actor:
    """Maps raw observations [member, row, entry] to actions."""

    scaling: Normalise
    network: Network
    #: From [−1, 1] to the plant's units.
    into_box: Network
    action_size: int

    def heads(self, scaled: Floats) -> Floats:
        """μ, then log σ unless the actor is deterministic."""
        return evaluate(self.network, scaled)

    def unit_action(self, obs: Floats, noise: Floats | None = None) -> Floats:
        """The action in [−1, 1]: tanh μ, or tanh(μ + σ · noise)."""
        heads = self.heads(evaluate((self.scaling,), obs))
        size = self.action_size
        mu, log_sigma = heads[..., :size], heads[..., size:]
        if noise is None:
            return np.tanh(mu)
        lowest, highest = LOG_SIGMA_RANGE
        sigma = np.exp(np.minimum(np.maximum(log_sigma, lowest), highest))
        return np.tanh(mu + sigma * noise)

    def in_env_units(self, unit_action: Floats) -> Floats:
        return evaluate(self.into_box, unit_action)
