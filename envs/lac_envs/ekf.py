"""An observer of a noisy pendulum, whose two gains are the action."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box

from lac_envs.analytic import AnalyticEnv
from lac_envs.conventions import Flags, Float32, Float64, failure_price
from lac_envs.geometry import Polyline, Scene
from lac_envs.parameters import non_negative, positive, share
from lac_envs.plant import Plant

DECLARED_BOUND = 1e4
KICK_ANGULAR_VELOCITY = 1.0  # rad/s


@dataclass(frozen=True, kw_only=True)
class Ex3EKF(Plant):
    """The state is the estimated angle and its rate, then the true ones."""

    state_size: ClassVar[int] = 4

    dt: float = positive(0.1)
    gravity: float = non_negative(9.81)
    length: float = positive(1.0)
    process_noise: float = non_negative(0.01)
    measurement_noise: float = non_negative(0.01)
    loss_probability: float = share(0.0, "zero or positive")
    max_gain: float = positive(10.0)
    hide_state: bool = False
    max_cost: float = positive(100.0)
    charged_steps: float = non_negative(400)
    terminate: bool = True

    @property
    def noise_amplitude(self) -> float:
        return 0.5

    def action_space(self) -> Box[np.float32]:
        return Box(-self.max_gain, self.max_gain, shape=(2,))

    def observation_space(self) -> Box[np.float32]:
        return Box(-DECLARED_BOUND, DECLARED_BOUND, shape=(2 if self.hide_state else 4,))

    def draw_start(self, rng: np.random.Generator) -> Float64:
        true = rng.uniform(-math.pi / 2, math.pi / 2, 2)
        return np.concatenate([true + rng.uniform(-math.pi / 4, math.pi / 4, 2), true])

    def advance(self, state: Float64, action: Float64, noise: Float64 | None) -> None:
        assert noise is not None
        dt, pull = self.dt, self.dt * self.gravity / self.length
        first, second, sensor, luck = _normals(noise)
        # The Cholesky factor of q [[dt³/3, dt²/2], [dt²/2, dt]].
        spread = math.sqrt(self.process_noise * dt)
        angle = state[2] + dt * state[3]
        state[2] = angle + spread * dt / math.sqrt(3) * first
        state[3] += spread / 2 * (math.sqrt(3) * first + second) - pull * np.sin(angle)

        measured = np.sin(state[2]) + math.sqrt(self.measurement_noise) * sensor
        predicted = state[0] + dt * state[1]
        surprise = (measured - np.sin(predicted)) * (luck >= self._lost_below)
        state[0] = predicted + dt * action[0] * surprise
        state[1] += dt * action[1] * surprise - pull * np.sin(state[0])

    @cached_property
    def _lost_below(self) -> float:
        chance = self.loss_probability
        return NormalDist().inv_cdf(chance) if 0 < chance < 1 else (chance - 0.5) * math.inf

    def measure(self, state: Float64, steps: Float64) -> tuple[Float32, Float64, Flags]:
        cost = np.square(state[0] - state[2]) + np.square(state[1] - state[3])
        terminated = (cost > self.max_cost) & self.terminate
        if terminated.any():
            price = failure_price(self.max_cost, self.charged_steps, steps)
            np.maximum(cost, price, out=cost, where=terminated)
        seen = state[:2] if self.hide_state else state
        return seen.T.astype(np.float32, order="C"), cost, terminated

    def tracked(self, state: Float64, steps: Float64) -> tuple[Float64, Float64]:
        return state[2:], state[:2]

    def kick(self, state: Float64, direction: int) -> None:
        state[1] += direction * KICK_ANGULAR_VELOCITY


def _normals(uniform: Float64) -> Float64:
    """Box and Muller's transform, of four rows in [−½, ½)."""
    # Strided and contiguous arrays may take kernels that round differently.
    uniform = np.ascontiguousarray(uniform)
    radius, angle = np.sqrt(-2 * np.log(0.5 - uniform[:2])), math.tau * uniform[2:]
    return np.vstack([radius * np.cos(angle), radius * np.sin(angle)])


class Ex3EKFEnv(AnalyticEnv[Ex3EKF]):
    """Choose the gains with which an observer follows a noisy pendulum."""

    plant_type = Ex3EKF

    def scene(self) -> Scene:
        """The true pendulum is the target of the estimated one."""
        estimated, true = ((math.sin(angle), -math.cos(angle)) for angle in self.state[::2])
        lines = (
            Polyline("pendulum", "target", ((0.0, 0.0), true)),
            Polyline("estimate", "body", ((0.0, 0.0), estimated)),
        )
        return Scene((-1.2, 1.2), (-1.2, 1.2), lines)
