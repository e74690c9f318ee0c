"""The cart-pole of Han et al. (2020), with a quadratic cost."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lac_envs.analytic.kicked import KickedModel
from lac_envs.geometry import Polyline, Scene, rectangle
from lac_envs.modelling.signals import Input, Observation, State
from lac_envs.parameters import NonNegative, Positive

ANGLE_WEIGHT = 20.0
DECLARED_MAX_SPEED = 50.0


def around_zero(reach: float) -> tuple[float, float]:
    return -reach, reach


class CartPole(KickedModel):
    """Balance a pole on a cart and bring the cart to the middle of its track.

    The angle is zero upright, and positive when the pole leans towards positive positions.
    """

    kicked = ("spin", 0.6)

    dt: Positive = 0.02
    gravity: NonNegative = 10.0
    cart_mass: Positive = 1.0
    pole_mass: Positive = 0.1
    pole_length: Positive = 1.0
    max_force: Positive = 20.0
    max_position: Positive = 10.0
    max_angle: Positive = math.radians(20)
    max_cost: Positive = 100.0
    start_position: NonNegative = 5.0
    start_spread: NonNegative = 0.2
    semi_implicit: bool = False
    terminate: bool = True

    def _weights(self) -> tuple[float, float]:
        """Of the position and the angle."""
        return 1 / self.max_position**2, ANGLE_WEIGHT / self.max_angle**2

    @cached_property
    def states(self) -> Sequence[State]:  # type: ignore[override]
        def bounded(name: str, unit: str, start: float, limit: float, weight: float) -> State:
            return State(name, unit, around_zero(min(start, limit)), around_zero(limit), weight)

        position_weight, angle_weight = self._weights()
        return (
            bounded("position", "m", self.start_position, self.max_position, position_weight),
            State("speed", "m/s", around_zero(self.start_spread)),
            bounded("angle", "rad", self.start_spread, self.max_angle, angle_weight),
            State("spin", "rad/s", around_zero(self.start_spread)),
        )

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        return (Input("force", "N", around_zero(self.max_force)),)

    @cached_property
    def observations(self) -> Sequence[Observation]:  # type: ignore[override]
        return self._observed_states()

    def _observed_states(self) -> list[Observation]:
        bounds = 2 * self.max_position, DECLARED_MAX_SPEED, 2 * self.max_angle, DECLARED_MAX_SPEED
        pairs = zip(self.states, bounds, strict=True)
        return [Observation(state.name, state.unit, around_zero(bound)) for state, bound in pairs]

    def draw_start(self, rng: np.random.Generator) -> ArrayLike:
        """The keywords hold even where they reach past a limit."""
        return rng.uniform(-1.0, 1.0, 4) * (self.start_position, *[self.start_spread] * 3)

    def next_state(self, x: Any, u: Any) -> Any:
        _, speed, angle, spin = x
        total_mass = self.cart_mass + self.pole_mass
        half_length = self.pole_length / 2
        coupling = self.pole_mass * half_length / total_mass
        sin, cos = np.sin(angle), np.cos(angle)

        push = u[0] / total_mass + coupling * spin**2 * sin
        spin_rate = (self.gravity * sin - push * cos) / (half_length * 4 / 3 - coupling * cos * cos)
        acceleration = push - coupling * cos * spin_rate
        if self.semi_implicit:
            speed, spin = speed + self.dt * acceleration, spin + self.dt * spin_rate
        return x + self.dt * np.stack([speed, acceleration, spin, spin_rate])

    def failure_cost(self, cost: Any, steps: Any) -> Any:
        return self.max_cost

    def scene(self) -> Scene:
        """The track, the cart and the pole, whose hinge is at height zero."""
        x, _, angle, _ = self.state.tolist()
        length, end = self.pole_length, self.max_position
        half_width, height = 0.4, 0.3
        target = self._episode().tracked()[0].item(0)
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
