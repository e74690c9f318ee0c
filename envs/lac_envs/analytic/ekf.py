"""An observer of a noisy pendulum, whose two gains are the action."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lac_envs.analytic.kicked import KickedModel
from lac_envs.conventions import failure_price
from lac_envs.geometry import Polyline, Scene
from lac_envs.modelling.signals import Input, Observation, State
from lac_envs.parameters import NonNegative, Positive, UpToOne

DECLARED_BOUND = 1e4
#: Half-widths of the true start, and of the estimate's error at the start.
TRUE_START, START_ERROR = math.pi / 2, math.pi / 4
_ESTIMATED_START = (-TRUE_START - START_ERROR, TRUE_START + START_ERROR)


class Ex3EKF(KickedModel):
    """Choose the gains with which an observer follows a noisy pendulum."""

    states = (
        State("estimated angle", "rad", _ESTIMATED_START),
        State("estimated spin", "rad/s", _ESTIMATED_START),
        State("angle", "rad", (-TRUE_START, TRUE_START)),
        State("spin", "rad/s", (-TRUE_START, TRUE_START)),
    )
    noise, noise_distribution = 1.0, "normal"
    kicked = ("estimated spin", 1.0)

    dt: Positive = 0.1
    gravity: NonNegative = 9.81
    length: Positive = 1.0
    process_noise: NonNegative = 0.01
    measurement_noise: NonNegative = 0.01
    loss_probability: UpToOne = 0.0
    max_gain: Positive = 10.0
    hide_state: bool = False
    max_cost: Positive = 100.0
    charged_steps: NonNegative = 400
    terminate: bool = True

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        limits = (-self.max_gain, self.max_gain)
        return Input("angle gain", "1/s", limits), Input("spin gain", "1/s²", limits)

    @cached_property
    def observations(self) -> Sequence[Observation]:  # type: ignore[override]
        limits = (-DECLARED_BOUND, DECLARED_BOUND)
        return [Observation(state.name, state.unit, limits) for state in self.observe(self.states)]

    def draw_start(self, rng: np.random.Generator) -> ArrayLike:
        true = rng.uniform(-TRUE_START, TRUE_START, 2)
        return np.concatenate([true + rng.uniform(-START_ERROR, START_ERROR, 2), true])

    def next_state(self, x: Any, u: Any, w: Any) -> Any:
        estimated_angle, estimated_spin, angle, spin = x
        first, second, sensor, luck = w
        dt, pull = self.dt, self.dt * self.gravity / self.length
        # The Cholesky factor of q [[dt³/3, dt²/2], [dt²/2, dt]].
        spread = math.sqrt(self.process_noise * dt)
        swung = angle + dt * spin
        angle = swung + spread * dt / math.sqrt(3) * first
        spin += spread / 2 * (math.sqrt(3) * first + second) - pull * np.sin(swung)

        measured = np.sin(angle) + math.sqrt(self.measurement_noise) * sensor
        predicted = estimated_angle + dt * estimated_spin
        surprise = np.where(luck >= self._lost_below(), measured - np.sin(predicted), 0.0)
        estimated_angle = predicted + dt * u[0] * surprise
        estimated_spin += dt * u[1] * surprise - pull * np.sin(estimated_angle)
        return estimated_angle, estimated_spin, angle, spin

    def _lost_below(self) -> float:
        chance = self.loss_probability
        return NormalDist().inv_cdf(chance) if 0 < chance < 1 else (chance - 0.5) * math.inf

    def observe(self, x: Any, t: Any = None) -> Any:
        return x[:2] if self.hide_state else x

    def cost(self, x: Any, u: Any, t: Any = None) -> Any:
        return (x[0] - x[2]) ** 2 + (x[1] - x[3]) ** 2

    def failure_cost(self, cost: Any, steps: Any) -> Any:
        if not self.terminate:
            return cost
        return np.maximum(cost, failure_price(self.max_cost, self.charged_steps, steps))

    def tracked(self, x: Any, t: Any = None) -> tuple[Any, Any]:
        return x[2:], x[:2]

    def scene(self) -> Scene:
        """The true pendulum is the target of the estimated one."""
        estimated, true = ((math.sin(angle), -math.cos(angle)) for angle in self.state[::2])
        lines = (
            Polyline("pendulum", "target", ((0.0, 0.0), true)),
            Polyline("estimate", "body", ((0.0, 0.0), estimated)),
        )
        return Scene((-1.2, 1.2), (-1.2, 1.2), lines)
