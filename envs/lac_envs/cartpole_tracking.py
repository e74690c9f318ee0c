"""The cart-pole, with a cart that must follow a sine wave."""

import math
from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box

from lac_envs.cartpole import CartPole, CartPoleEnv
from lac_envs.conventions import Flags, Float32, Float64, failure_price
from lac_envs.parameters import non_negative, positive


@dataclass(frozen=True, kw_only=True)
class CartPoleTracking(CartPole):
    gravity: float = non_negative(9.8)
    max_angle: float = positive(math.radians(60))
    reference_offset: float = 0.0
    reference_amplitude: float = non_negative(7.0)
    reference_period: float = positive(200.0)
    charged_steps: float = non_negative(250)

    def observation_space(self) -> Box[np.float32]:
        reach = max(2 * self.max_position, abs(self.reference_offset) + self.reference_amplitude)
        high = np.append(super().observation_space().high, np.float32(reach))
        return Box(-high, high)

    def reference(self, steps: Float64) -> Float64:
        angle = steps * (math.tau * self.dt / self.reference_period)
        return self.reference_offset + self.reference_amplitude * np.sin(angle)

    def measure(self, state: Float64, steps: Float64) -> tuple[Float32, Float64, Flags]:
        reference, tilt = self.reference(steps), np.square(state[2] / self.max_angle)
        cost = np.square(state[0] - reference) + tilt
        failed = (np.abs(state[0]) > self.max_position) | (tilt > 1) | (cost > self.max_cost)
        if failed.any():
            price = failure_price(self.max_cost, self.charged_steps * self.terminate, steps)
            cost[failed] = price[failed]
        observations = np.vstack([state, reference]).T.astype(np.float32, order="C")
        return observations, cost, failed & self.terminate

    def tracked(self, state: Float64, steps: Float64) -> tuple[Float64, Float64]:
        return self.reference(steps)[None], state[:1]


class CartPoleTrackingEnv(CartPoleEnv):
    """Balance a pole on a cart that follows a moving point."""

    plant_type = CartPoleTracking
