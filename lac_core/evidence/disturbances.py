"""What comes between a controller and its plant. Each episode has a random stream of its own."""

import math
from collections.abc import Sequence

import numpy as np

from lac_core.controllers.policy import Floats
from lac_core.errors import UsageError
from lac_core.evidence.options import Scenario
from lac_core.plants.episodes import Interference
from lac_core.plants.profile import PlantProfile
from lac_core.plants.setup import PlantSetup

_NOISE_BLOCK = 64
# Keeps these draws apart from the plant's own, which start from the same seed.
_STREAM = 1


def amplitudes(scenario: Scenario, profile: PlantProfile) -> Floats:
    """The size of the disturbance in each entry of the action, or of the observation."""
    on_sensors = scenario.disturbance == "observation_noise"
    size, noun = (
        (profile.obs_size, "observation") if on_sensors else (profile.action_size, "action")
    )
    if scenario.weights and len(scenario.weights) != size:
        raise UsageError(
            f"weights has {len(scenario.weights)} numbers, but the {noun} has {size}. "
            "Give one for each entry."
        )
    sizes: Floats = scenario.magnitude * np.array(scenario.weights or [1.0] * size)
    if scenario.relative:
        sizes *= np.subtract(profile.action_high, profile.action_low) / 2
    return sizes


def first_impulse(scenario: Scenario, horizon: int) -> int:
    """By default a train of impulses starts at once, and a single one comes halfway."""
    step = scenario.at if scenario.at is not None else 0 if scenario.period else horizon // 2
    if step >= horizon:
        raise UsageError(
            f"An impulse at step {step} would never come: an episode has steps 0 to "
            f"{horizon - 1}. Lower `at`, or raise max_episode_steps."
        )
    return step


class Disturbance(Interference):
    """For one batch of episodes. Steps count from zero, and are taken in order."""

    def __init__(
        self,
        scenario: Scenario,
        setup: PlantSetup,
        limits: tuple[Floats, Floats],
        seeds: Sequence[int | None],
    ) -> None:
        self._scenario, self._limits = scenario, limits
        self._kind = scenario.disturbance if scenario.magnitude else "none"
        if self._kind == "none":
            return
        self._sizes = amplitudes(scenario, setup.profile)
        self._first = first_impulse(scenario, setup.horizon)
        self._rngs = [np.random.default_rng([_STREAM, seed or 0]) for seed in seeds]
        self._uniform = np.array([rng.random(len(self._sizes)) for rng in self._rngs])
        self._normal = np.empty((len(seeds), _NOISE_BLOCK, len(self._sizes)))

    def observed(self, obs: Floats, step: int) -> Floats:
        return obs + self._noise(step) if self._kind == "observation_noise" else obs

    def applied(self, action: Floats, obs: Floats, step: int) -> Floats:
        disturbed, (low, high) = self._disturbed(action, obs, step), self._limits
        return np.minimum(np.maximum(disturbed, low), high) if self._scenario.clip else disturbed

    def _disturbed(self, action: Floats, obs: Floats, step: int) -> Floats:
        if self._kind == "action_noise":
            return action + self._noise(step)
        if self._kind == "sine":
            return action + self._sine(step)
        if self._kind == "impulse" and self._is_struck(step):
            return action + self._sizes * self._direction(action, obs)
        return action

    def _noise(self, step: int) -> Floats:
        if step % _NOISE_BLOCK == 0:
            for rng, block in zip(self._rngs, self._normal, strict=True):
                rng.standard_normal(out=block)
        return self._sizes * self._normal[:, step % _NOISE_BLOCK]

    def _sine(self, step: int) -> Floats:
        period = self._scenario.period or math.inf
        # Sampled twice a period, a sine keeps its amplitude only if the samples are its peaks.
        phase = math.pi * (0.5 if period == 2 else self._uniform)
        wave: Floats = self._sizes * np.sin(math.tau * step / period + phase)
        return wave

    def _is_struck(self, step: int) -> bool:
        since, period = step - self._first, self._scenario.period or math.inf
        return since >= 0 and since % period < self._scenario.duration

    def _direction(self, action: Floats, obs: Floats) -> Floats | float:
        match self._scenario.direction:
            case "against":
                return -np.sign(action)
            case "outward":
                return np.copysign(1.0, obs[:, :1])
            case "random":
                return np.sign(self._uniform - 0.5)
            case direction:
                return 1.0 if direction == "positive" else -1.0
