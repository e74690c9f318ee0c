"""What the Panda tasks share: actions, observation, cost, limits and the kick."""

import math
from abc import ABC, abstractmethod
from collections import deque
from operator import sub
from typing import Any, Generic, TypeVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from lac_envs.conventions import (
    Float32,
    Info,
    check_direction,
    check_options,
    failure_price,
    simulator_command,
    tracking_info,
)
from lac_envs.geometry import Scene
from lac_envs.panda.arm import Arm
from lac_envs.panda.disturbances import Disturbances
from lac_envs.panda.drawing import draw
from lac_envs.panda.model import compiled, robot_of
from lac_envs.panda.settings import Panda
from lac_envs.panda.strain import Strain

TRAIL_SECONDS = 2.0

Vector = list[float]
PlantT = TypeVar("PlantT", bound=Panda)


class PandaEnv(gymnasium.Env[Float32, Float32], Generic[PlantT], ABC):
    """A step works on lists: for so few numbers they are several times faster than NumPy."""

    plant_type: type[PlantT]

    def __init__(self, **parameters: Any) -> None:
        self.plant = plant = self.plant_type.from_keywords(parameters)
        self.dt = plant.dt
        self.arm = _make_arm(plant)
        self.joints = joints = self.arm.joints
        bound = (plant.torque_share * joints.max_torque).astype(np.float32)
        self._highest_action = bound.astype(np.float64)
        self._lowest_action = -self._highest_action
        self.action_space = Box(-bound, bound)
        #: The axes along which the tip can move.
        self.axes = slice(None, None, 2 if plant.planar else 1)
        self._physics_steps = plant.physics_steps
        self._strain = Strain(joints, self._highest_action, plant)
        self._tip = self.arm.tip[self.axes]
        self._trail: deque[Vector] = deque(maxlen=math.ceil(TRAIL_SECONDS / plant.dt))
        self._disturbances: Disturbances | None = None
        self._steps = self._violations = 0
        self.arm.place(joints.home)
        #: Goals and paths lie around the tip's home.
        self.centre: Vector = self._tip.round(4).tolist()
        self._begin(None)
        self.observation_space = Box(-np.inf, np.inf, shape=self._measure()[0].shape)

    @abstractmethod
    def _begin(self, rng: np.random.Generator | None) -> None:
        """Choose an episode's goal; without a generator, any valid one."""

    @abstractmethod
    def _goal(self) -> tuple[Vector, Vector, Vector]:
        """The goal's position and velocity now, and the entries that observations give of it."""

    def _succeeded(self, distance: float) -> bool:
        return False

    def _path(self) -> list[Vector]:
        return []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32, Info]:
        super().reset(seed=seed)
        check_options(options, ())
        plant, joints, rng = self.plant, self.joints, self.np_random
        start = joints.home + plant.start_spread * rng.uniform(-1, 1, len(joints.home))
        self.arm.place(start.clip(joints.lowest, joints.highest))
        self._begin(rng)
        if Disturbances.present(plant):
            self._disturbances = Disturbances(plant, self.arm, self._highest_action, rng)
        self._steps = self._violations = 0
        self._trail.clear()
        observation, _, info = self._measure()
        return observation, info

    def step(self, action: ArrayLike) -> tuple[Float32, float, bool, bool, Info]:
        command = simulator_command(action, self._lowest_action, self._highest_action)
        if self._disturbances:
            self._disturbances.advance(command, self._steps)
        else:
            self.arm.advance(command, self._physics_steps)
        self.arm.locate()
        self._steps += 1
        observation, cost, info = self._measure()
        if not self.plant.terminate:
            return observation, -cost, False, False, info
        if info["distance"] > self.plant.failure_distance:
            worst_step = self.plant.failure_distance + self._strain.most
            price = failure_price(worst_step, self.plant.charged_steps, self._steps)
            return observation, -float(price), True, False, info
        # Success truncates: everywhere in lac, to terminate is to fail.
        return observation, -cost, False, self._succeeded(info["distance"]), info

    def kick(self, direction: int) -> Float32:
        """Knock the tip along x, in direction -1 or 1, and return the new observation."""
        check_direction(direction)
        self.arm.knock(direction)
        violations = self._violations
        observation = self._measure()[0]
        self._violations = violations
        return observation

    def scene(self) -> Scene:
        """The arm, the goal with its path, and the tip's trail."""
        return draw(self.arm, self._goal()[0], self._path(), self._trail)

    def _measure(self) -> tuple[Float32, float, Info]:
        """The observation, the cost and the info of the present state."""
        arm = self.arm
        position, velocity, tip = arm.position.tolist(), arm.velocity.tolist(), self._tip.tolist()
        goal, goal_velocity, goal_entries = self._goal()
        error = list(map(sub, tip, goal))
        error_rate = map(sub, arm.jacobian.dot(arm.velocity).tolist()[self.axes], goal_velocity)
        torque = arm.torque.tolist()
        entries = [*position, *velocity, *torque, *error, *error_rate, *goal_entries]
        self._trail.append(tip)

        distance = math.hypot(*error)
        strain, violation = self._strain(position, velocity, torque)
        self._violations += violation

        info = tracking_info(goal, self._tip)
        info["distance"] = distance
        info["limit_violation"], info["limit_violations"] = violation, self._violations
        return np.array(entries, np.float32), distance + strain, info


def _make_arm(plant: Panda) -> Arm:
    if plant.engine == "pybullet":
        from lac_envs.panda.bullet import BulletArm

        return BulletArm(robot_of(plant))
    return Arm(compiled(robot_of(plant)))
