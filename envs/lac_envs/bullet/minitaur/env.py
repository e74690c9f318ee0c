"""The Minitaur, asked for a forward speed."""

import math
from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box

from lac_envs.bullet.minitaur.robot import PHYSICS_DT, START_ANGLE, Condition, Robot
from lac_envs.conventions import Float64
from lac_envs.geometry import Scene
from lac_envs.parameters import NonNegative
from lac_envs.speed import KICK_SPEED, SpeedEnv, SpeedTask, following

PHYSICS_STEPS, SETTLING_STEPS = 5, 100
LEAST_UPRIGHT, LEAST_HEIGHT, LEAST_SPEED = 0.85, 0.13, -0.5
LOWEST, HIGHEST = Condition(0.8, 0.8, 14.8, 0.0, 0.8), Condition(1.2, 1.2, 16.8, 0.01, 1.5)
#: Each motor's leg, and the sense in which the leg's first action turns it.
LEG, SIGN = np.repeat(np.arange(4), 2), np.array([1, -1, 1, -1, -1, 1, -1, 1])


@dataclass(frozen=True, kw_only=True)
class Minitaur(SpeedTask):
    charged_steps: NonNegative = 500
    randomise: bool = True


def motor_angles(action: Float64) -> Float64:
    angles: Float64 = math.pi - math.pi / 4 * (action[4 + LEG] + 1.5 - SIGN * action[LEG])
    return angles


class MinitaurEnv(SpeedEnv[Minitaur]):
    """Make a Minitaur quadruped run at a given speed."""

    plant_type = Minitaur
    dt = PHYSICS_STEPS * PHYSICS_DT

    def _build(self) -> Box[np.float32]:
        self.robot = Robot()
        return Box(-1.0, 1.0, shape=(8,))

    def _begin(self, rng: np.random.Generator) -> None:
        values = rng.uniform(LOWEST, HIGHEST) if self.plant.randomise else np.array(Condition())
        values[:2] *= self.plant.mass_scale
        self.robot.restart(Condition(*values.tolist()))
        self.robot.drive(np.full(8, START_ANGLE), SETTLING_STEPS)
        self._set_off(rng, self._sense())

    def _advance(self, command: Float64) -> None:
        self.robot.drive(motor_angles(command), PHYSICS_STEPS)
        before, entries = self._position[0], self._sense()
        speed, (x, y, _, _) = (self._position[0] - before) / self.dt, self._attitude
        upright = 1 - 2 * (x * x + y * y)
        fallen = upright < LEAST_UPRIGHT or self._position[2] < LEAST_HEIGHT
        self._happened(command, entries, speed, fallen or speed <= LEAST_SPEED)

    def _sense(self) -> Float64:
        robot = self.robot
        self._position, self._attitude = robot.client.getBasePositionAndOrientation(robot.body)
        return np.concatenate([robot.angles, robot.rates, robot.sensed_torques(), self._attitude])

    def _knock(self, direction: int) -> None:
        client, body, change = self.robot.client, self.robot.body, direction * KICK_SPEED / 2
        linear, angular = client.getBaseVelocity(body)
        client.resetBaseVelocity(body, np.add(linear, (change, 0, 0)), angular)
        self._speed += change

    def scene(self) -> Scene:
        """The left legs and the back between them, from the side."""
        robot = self.robot

        def joint(link: int, along: float = 0.0) -> tuple[float, float]:
            state = robot.client.getLinkState(robot.body, link, computeForwardKinematics=True)
            x, _, z = robot.client.multiplyTransforms(*state[4:6], (0, 0, along), (0, 0, 0, 1))[0]
            return x, z

        pairs = zip(robot.motors[:4], robot.shanks[:4], strict=True)
        limbs = [(joint(motor), joint(shank), joint(shank, 0.2)) for motor, shank in pairs]
        return following(self._position[0], [*limbs, (limbs[0][0], limbs[2][0])], 0.6, -0.06)
