"""The plants on which proved regions of attraction are compared in the literature.

Their equations and boxes are those of Wu et al. (2023), Yang et al. (2024) and Shi et al. (2026).
Each box is both the starts and the limits, and no angle wraps. The weights are ours.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lac_envs.analytic.kicked import KickedModel
from lac_envs.modelling.signals import Input, State
from lac_envs.parameters import NonNegative, Positive


def _state(name: str, unit: str, reach: float) -> State:
    return State(name, unit, start=(-reach, reach), limits=(-reach, reach), weight=reach**-2)


class _Benchmark(KickedModel):
    kicked = ("spin", 0.3)
    dt = 0.05
    integrator = "euler"
    #: What an input costs at half its range from the trim. Each state costs 1 at its limit.
    effort: NonNegative = 10.0

    def _input(self, name: str, unit: str, low: float, high: float) -> Input:
        return Input(name, unit, (low, high), self.effort * (2 / (high - low)) ** 2)


class Pendulum(_Benchmark):
    """Hold a pendulum upright."""

    states = (_state("angle", "rad", 12), _state("spin", "rad/s", 12))
    effort: NonNegative = 0.1
    max_torque: Positive = 6.0
    mass: Positive = 0.15
    length: Positive = 0.5
    friction: NonNegative = 0.1
    gravity: NonNegative = 9.81

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        return (self._input("torque", "N m", -self.max_torque, self.max_torque),)

    def derivative(self, x: Any, u: Any) -> Any:
        angle, spin = x
        driven = (u[0] - self.friction * spin) / (self.mass * self.length**2)
        return spin, self.gravity / self.length * np.sin(angle) + driven


class PathTracking(_Benchmark):
    """Steer a car onto a circle, by the tangent of its steering angle."""

    kicked = ("heading", 0.3)
    states = (_state("offset", "m", 3), _state("heading", "rad", 3))
    effort: NonNegative = 1.0
    max_steering: Positive = 0.84
    speed: Positive = 2.0
    wheelbase: Positive = 1.0
    radius: Positive = 10.0

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        return (self._input("steering", "", -self.max_steering, self.max_steering),)

    def derivative(self, x: Any, u: Any) -> Any:
        sin, cos = np.sin(x[1]), np.cos(x[1])
        # As published: the geometry would have the offset in place of this sine.
        bend = cos / (self.radius / self.speed - sin)
        return self.speed * sin, self.speed * u[0] / self.wheelbase - bend


class CartPole(_Benchmark):
    """Balance a point mass on a cart."""

    states = (
        *(_state("position", "m", 1), _state("speed", "m/s", 1)),
        *(_state("angle", "rad", 1), _state("spin", "rad/s", 1)),
    )
    cart_mass: Positive = 1.0
    pole_mass: Positive = 0.1
    length: Positive = 1.0
    gravity: NonNegative = 9.8

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        return (self._input("force", "N", -30, 30),)

    def derivative(self, x: Any, u: Any) -> Any:
        _, speed, angle, spin = x
        sin, cos = np.sin(angle), np.cos(angle)
        swing = self.pole_mass * sin * (self.length * spin**2 - self.gravity * cos)
        acceleration = (u[0] + swing) / (self.cart_mass + self.pole_mass * sin**2)
        return speed, acceleration, spin, (self.gravity * sin - acceleration * cos) / self.length


def _aircraft_states(*speeds: str) -> tuple[State, ...]:
    places = _state("position", "m", 0.75), _state("height", "m", 0.75), _state("tilt", "rad", 1.57)
    return *places, *(_state(name, "m/s", 4) for name in speeds), _state("spin", "rad/s", 3)


class Pvtol(_Benchmark):
    """Hover a planar aircraft, whose speeds are taken along its own axes."""

    states = _aircraft_states("sideways", "upwards")
    mass: Positive = 4.0
    inertia: Positive = 0.0475
    arm: Positive = 0.25
    gravity: NonNegative = 9.8

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        return [self._input(name, "N", 0, 39.2) for name in ("right", "left")]

    def derivative(self, x: Any, u: Any) -> Any:
        *_, tilt, sideways, upwards, spin = x
        sin, cos = np.sin(tilt), np.cos(tilt)
        return (
            sideways * cos - upwards * sin,
            sideways * sin + upwards * cos,
            spin,
            upwards * spin - self.gravity * sin,
            (u[0] + u[1]) / self.mass - sideways * spin - self.gravity * cos,
            self.arm / self.inertia * (u[0] - u[1]),
        )


class Quadrotor(_Benchmark):
    """Hover a planar quadrotor. Its accelerations are held over a step."""

    dt = 0.01
    states = _aircraft_states("speed", "climb")
    mass: Positive = 0.486
    inertia: Positive = 0.00383
    arm: Positive = 0.25
    gravity: NonNegative = 9.81

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        return [self._input(name, "N", 0, 5.9596) for name in ("right", "left")]

    def next_state(self, x: Any, u: Any) -> Any:
        lift, tilt = (u[0] + u[1]) / self.mass, x[2]
        turn = self.arm / self.inertia * (u[0] - u[1])
        acceleration = np.stack([-lift * np.sin(tilt), lift * np.cos(tilt) - self.gravity, turn])
        place, speed = x[:3], x[3:]
        moved = place + self.dt * speed + self.dt**2 / 2 * acceleration
        return *moved, *(speed + self.dt * acceleration)
