"""The cart-pole of Han et al. (2020), with a quadratic cost."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box

from lac_envs.analytic import AnalyticEnv
from lac_envs.conventions import Flags, Float32, Float64
from lac_envs.geometry import Polyline, Scene, rectangle
from lac_envs.parameters import non_negative, positive
from lac_envs.plant import Plant

ANGLE_WEIGHT = 20.0
DECLARED_MAX_SPEED = 50.0
KICK_ANGULAR_VELOCITY = 0.6  # rad/s


@dataclass(frozen=True, kw_only=True)
class CartPole(Plant):
    """The state is (x, ẋ, θ, θ̇), with θ = 0 upright and positive θ leaning towards +x."""

    state_size: ClassVar[int] = 4

    dt: float = positive(0.02)
    gravity: float = non_negative(10.0)
    cart_mass: float = positive(1.0)
    pole_mass: float = positive(0.1)
    pole_length: float = positive(1.0)
    max_force: float = positive(20.0)
    max_position: float = positive(10.0)
    max_angle: float = positive(math.radians(20))
    max_cost: float = positive(100.0)
    start_position: float = non_negative(5.0)
    start_spread: float = non_negative(0.2)
    semi_implicit: bool = False
    terminate: bool = True

    def action_space(self) -> Box[np.float32]:
        return Box(-self.max_force, self.max_force, shape=(1,))

    def observation_space(self) -> Box[np.float32]:
        high = np.array(
            [2 * self.max_position, DECLARED_MAX_SPEED, 2 * self.max_angle, DECLARED_MAX_SPEED],
            dtype=np.float32,
        )
        return Box(-high, high)

    def draw_start(self, rng: np.random.Generator) -> Float64:
        return rng.uniform(-1.0, 1.0, 4) * (self.start_position, *[self.start_spread] * 3)

    def advance(self, state: Float64, action: Float64, noise: Float64 | None) -> None:
        angle, angular_velocity = state[2], state[3]
        total_mass = self.cart_mass + self.pole_mass
        half_length = self.pole_length / 2
        coupling = self.pole_mass * half_length / total_mass
        sin, cos = np.sin(angle), np.cos(angle)
        coupled_cos = coupling * cos

        push = action[0] / total_mass + coupling * np.square(angular_velocity) * sin
        angular_acceleration = (self.gravity * sin - push * cos) / (
            half_length * 4 / 3 - coupled_cos * cos
        )
        rate = np.empty_like(state)
        rate[1] = push - coupled_cos * angular_acceleration
        rate[3] = angular_acceleration
        rate[::2] = state[1::2]
        if self.semi_implicit:
            rate[::2] += self.dt * rate[1::2]
        rate *= self.dt
        state += rate

    def measure(self, state: Float64, steps: Float64) -> tuple[Float32, Float64, Flags]:
        position = np.square(state[0] / self.max_position)
        angle = np.square(state[2] / self.max_angle)
        cost = position + ANGLE_WEIGHT * angle
        failed = np.maximum(position, angle) > 1.0
        # Within both limits the cost is at most 1 + ANGLE_WEIGHT.
        if self.max_cost < 1 + ANGLE_WEIGHT:
            failed |= cost > self.max_cost
        np.putmask(cost, failed, self.max_cost)
        return state.T.astype(np.float32, order="C"), cost, failed & self.terminate

    def tracked(self, state: Float64, steps: Float64) -> tuple[Float64, Float64]:
        return np.zeros((2, len(steps))), state[::2]

    def kick(self, state: Float64, direction: int) -> None:
        state[3] += direction * KICK_ANGULAR_VELOCITY


class CartPoleEnv(AnalyticEnv[CartPole]):
    """Balance a pole on a cart and bring the cart to the middle of its track."""

    plant_type = CartPole

    def scene(self) -> Scene:
        """The track, the cart and the pole, whose hinge is at height zero."""
        x, _, angle, _ = self.state.tolist()
        length, end = self.plant.pole_length, self.plant.max_position
        half_width, height = 0.4, 0.3
        target = self._batch.tracked()[0].item(0)
        tip = (x + length * math.sin(angle), length * math.cos(angle))
        margin = max(length, half_width)
        return Scene(
            x_limits=(-end - margin, end + margin),
            y_limits=(-1.2 * max(length, 2 * height), 1.2 * length),
            lines=(
                Polyline("track", "ground", ((-end, -height), (end, -height))),
                Polyline("centre", "target", ((target, -height), (target, -2 * height))),
                Polyline("cart", "body", rectangle((x, -height / 2), half_width, height / 2)),
                Polyline("pole", "body", ((x, 0.0), tip)),
            ),
        )
