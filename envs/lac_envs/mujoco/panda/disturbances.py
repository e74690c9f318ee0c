"""What comes between a controller and the arm: delay, torque noise and pushes."""

from collections import deque

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.mujoco.panda.arm import Arm
from lac_envs.mujoco.panda.settings import Panda


class Disturbances:
    """Drives the arm through one episode."""

    def __init__(self, plant: Panda, arm: Arm, bound: Float64, rng: np.random.Generator) -> None:
        self._plant, self._arm = plant, arm
        self._noise = plant.torque_noise * bound
        # Streams of their own, so that adding one disturbance leaves the other as it was.
        self._noise_rng, self._push_rng = rng.spawn(2)
        self._push_every = max(1, round(plant.push_period / plant.dt))
        self._push_steps = max(1, round(plant.push_duration / plant.dt))
        delay = round(plant.action_delay / plant.physics_dt)
        self._late_steps, self._late_physics_steps = divmod(delay, plant.physics_steps)
        self._under_way: deque[Float64] = deque()
        self._arrived = np.zeros_like(bound)

    @staticmethod
    def present(plant: Panda) -> bool:
        return bool(plant.action_delay or plant.torque_noise or plant.push_force)

    def advance(self, command: Float64, step: int) -> None:
        """Simulate control step number `step`, counted from zero."""
        arm = self._arm
        if self._plant.torque_noise:
            arm.joint_disturbance[:] = self._noise * self._noise_rng.standard_normal(len(command))
        if self._plant.push_force and step >= self._push_every:
            self._push(step % self._push_every)
        if self._late_physics_steps:
            arm.advance(self._arrived, self._late_physics_steps)
        self._under_way.append(command)
        if len(self._under_way) > self._late_steps:
            self._arrived = self._under_way.popleft()
        arm.advance(self._arrived, self._plant.physics_steps - self._late_physics_steps)

    def _push(self, phase: int) -> None:
        if phase == 0:
            direction = self._push_rng.standard_normal(3) * (1, not self._plant.planar, 1)
            self._arm.tip_force[:] = self._plant.push_force * direction / np.linalg.norm(direction)
        elif phase == self._push_steps:
            self._arm.tip_force[:] = 0.0
