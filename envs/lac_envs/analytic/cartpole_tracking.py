"""The cart-pole, with a cart that must follow a sine wave."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lac_envs.analytic.cartpole import CartPole, around_zero
from lac_envs.conventions import failure_price
from lac_envs.modelling.signals import Observation
from lac_envs.parameters import NonNegative, Positive


class CartPoleTracking(CartPole):
    """Balance a pole on a cart that follows a moving point."""

    gravity: NonNegative = 9.8
    max_angle: Positive = math.radians(60)
    reference_offset: float = 0.0
    reference_amplitude: NonNegative = 7.0
    reference_period: Positive = 200.0
    charged_steps: NonNegative = 250

    def _weights(self) -> tuple[float, float]:
        return 1.0, 1 / self.max_angle**2

    @cached_property
    def observations(self) -> Sequence[Observation]:  # type: ignore[override]
        reach = max(2 * self.max_position, abs(self.reference_offset) + self.reference_amplitude)
        return *self._observed_states(), Observation("position reference", "m", around_zero(reach))

    def reference(self, t: Any) -> dict[str, Any]:
        wave = np.sin(t * (math.tau / self.reference_period))
        return {"position": self.reference_offset + self.reference_amplitude * wave}

    def failure_cost(self, cost: Any, steps: Any) -> Any:
        return failure_price(self.max_cost, self.charged_steps if self.terminate else 0, steps)
