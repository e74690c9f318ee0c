"""PandaReach and PandaTrack, after Appendix B of Staa (2024)."""

import math
from functools import lru_cache

import numpy as np

from lac_envs.mujoco.panda.env import PandaEnv, Vector
from lac_envs.mujoco.panda.settings import PandaReach, PandaTrack

PATH_POINTS = 48


class PandaReachEnv(PandaEnv[PandaReach]):
    """Bring a torque-controlled Panda arm to a point, and hold it there."""

    plant_type = PandaReach

    def _choose_goal(self, rng: np.random.Generator) -> None:
        shares = rng.uniform(-1, 1, len(self.centre))
        goal = (self.centre + self.plant.goal_range * shares).tolist()
        self._fixed_goal = goal, [0.0] * len(goal), goal

    def _goal(self) -> tuple[Vector, Vector, Vector]:
        return self._fixed_goal

    def _is_complete(self) -> bool:
        return self.plant.terminate and self._distance < self.plant.success_distance


class PandaTrackEnv(PandaEnv[PandaTrack]):
    """Follow a figure-8 with a torque-controlled Panda arm."""

    plant_type = PandaTrack

    def _choose_goal(self, rng: np.random.Generator) -> None:
        plant = self.plant
        self._shape = plant.path, plant.path_size, plant.path_period, tuple(self.centre)

    def _goal(self) -> tuple[Vector, Vector, Vector]:
        return _on_path(self._shape, self._steps * self.dt)

    def _path(self) -> list[Vector]:
        times = np.linspace(0, self.plant.path_period, PATH_POINTS + 1).tolist()
        return [_on_path(self._shape, time)[0] for time in times]


# Every episode asks for the same times.
@lru_cache(maxsize=4096)
def _on_path(
    shape: tuple[str, float, float, tuple[float, ...]], time: float
) -> tuple[Vector, Vector, Vector]:
    """Position; velocity; and position, velocity and acceleration together."""
    path, size, period, centre = shape
    # Amplitude, frequency and phase: across, and then upwards.
    waves = {
        "figure8": ((size, 1, 0), (size / 2, 2, 0)),
        "flipped": ((size, 1, 0), (-size / 2, 2, 0)),
        "circle": ((size / 2, 1, 0), (size / 2, 1, math.pi / 2)),
    }[path]
    # The last two axes: x and z for the planar arm, and the thesis's y and z otherwise.
    position, velocity, acceleration = list(centre), [0.0] * len(centre), [0.0] * len(centre)
    for axis, (amplitude, frequency, phase) in zip((-2, -1), waves, strict=True):
        rate = 2 * math.pi * frequency / period
        offset = amplitude * math.sin(rate * time + phase)
        position[axis] += offset
        velocity[axis] = amplitude * rate * math.cos(rate * time + phase)
        acceleration[axis] = -rate * rate * offset
    return position, velocity, position + velocity + acceleration
