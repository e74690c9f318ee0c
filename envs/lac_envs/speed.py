"""The task of moving forward at a given speed, whatever the body."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lac_envs.charged import ChargedEnv, Task
from lac_envs.conventions import Float64, tracking_info
from lac_envs.geometry import Point, Polyline, Scene
from lac_envs.parameters import NonNegative, Positive
from lac_envs.simulated import Reading

KICK_SPEED = 0.5  # m/s


@dataclass(frozen=True, kw_only=True)
class SpeedTask(Task):
    reference_speed: float = 1.0
    reference_spread: NonNegative = 0.0
    effort_weight: NonNegative = 0.0
    mass_scale: Positive = 1.0


class SpeedEnv[SpeedTaskT: SpeedTask](ChargedEnv[SpeedTaskT]):
    """A subclass starts with `_set_off`, and says after each step what has `_happened`."""

    def _set_off(self, rng: np.random.Generator, body_entries: Float64) -> None:
        plant = self.plant
        self._reference = plant.reference_speed + plant.reference_spread * rng.uniform(-1, 1)
        self._entries, self._speed, self._effort, self._fallen = body_entries, 0.0, 0.0, False

    def _happened(self, command: Float64, entries: Float64, speed: float, fallen: bool) -> None:
        self._entries, self._speed, self._fallen = entries, speed, fallen
        if weight := self.plant.effort_weight:
            self._effort = weight * float(command @ command)

    def _measure(self) -> Reading:
        reference, speed = self._reference, self._speed
        error = speed - reference
        observation = np.empty(len(self._entries) + 2, np.float32)
        observation[:-2], observation[-2], observation[-1] = self._entries, reference, speed
        info = tracking_info((reference,), (speed,))
        return observation, error * error + self._effort, self._fallen, info


def following(x: float, limbs: Iterable[tuple[Point, ...]], size: float, low: float) -> Scene:
    """A view that moves with a body at `x`, over a ground whose marks show the motion."""
    spacing = size / 2
    marks = [index * spacing - math.fmod(x, spacing) for index in range(-1, 2)]
    lines = (
        Polyline("ground", "ground", ((-size, 0.0), (size, 0.0))),
        *(Polyline("mark", "ground", ((mark, 0.0), (mark, -size / 20))) for mark in marks),
        *(Polyline("limb", "body", tuple((a - x, b) for a, b in limb)) for limb in limbs),
    )
    return Scene((-size, size), (low, low + size), lines)
