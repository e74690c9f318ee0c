"""What the Panda tasks share: actions, observation, cost, limits and the kick."""

import math
from abc import abstractmethod
from collections import deque
from operator import sub

import numpy as np
from gymnasium.spaces import Box

from lac_envs.conventions import Float64, failure_price, tracking_info
from lac_envs.geometry import Scene
from lac_envs.mujoco.panda.arm import Arm
from lac_envs.mujoco.panda.disturbances import Disturbances
from lac_envs.mujoco.panda.drawing import draw
from lac_envs.mujoco.panda.model import compiled, robot_of
from lac_envs.mujoco.panda.settings import Panda
from lac_envs.mujoco.panda.strain import Strain
from lac_envs.simulated import Reading, SimulatedEnv

TRAIL_SECONDS = 2.0

Vector = list[float]


class PandaEnv[PlantT: Panda](SimulatedEnv[PlantT]):
    """A step works on lists: for so few numbers they are several times faster than NumPy."""

    def _build(self) -> Box[np.float32]:
        plant = self.plant
        self.dt = plant.dt
        self.arm = _make_arm(plant)
        self.joints = joints = self.arm.joints
        bound = (plant.torque_share * joints.max_torque).astype(np.float32)
        #: The axes along which the tip can move.
        self.axes = slice(None, None, 2 if plant.planar else 1)
        self._physics_steps = plant.physics_steps
        self._strain = Strain(joints, bound.astype(np.float64), plant)
        self._tip = self.arm.tip[self.axes]
        self._trail: deque[Vector] = deque(maxlen=math.ceil(TRAIL_SECONDS / plant.dt))
        self._disturbances: Disturbances | None = None
        self.arm.place(joints.home)
        #: Goals and paths lie around the tip's home.
        self.centre: Vector = self._tip.round(4).tolist()
        return Box(-bound, bound)

    @abstractmethod
    def _choose_goal(self, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def _goal(self) -> tuple[Vector, Vector, Vector]:
        """The goal's position and velocity now, and the entries that observations give of it."""

    def _path(self) -> list[Vector]:
        return []

    def _begin(self, rng: np.random.Generator) -> None:
        plant, joints = self.plant, self.joints
        start = joints.home + plant.start_spread * rng.uniform(-1, 1, len(joints.home))
        self.arm.place(start.clip(joints.lowest, joints.highest))
        self._choose_goal(rng)
        if Disturbances.present(plant):
            self._disturbances = Disturbances(plant, self.arm, self._high, rng)
        self._violations, self._counted_step = 0, -1
        self._trail.clear()

    def _advance(self, command: Float64) -> None:
        if self._disturbances:
            self._disturbances.advance(command, self._steps)
        else:
            self.arm.advance(command, self._physics_steps)
        self.arm.locate()

    def _charge(self, cost: float, failed: bool) -> tuple[float, bool]:
        if failed:
            worst_step = self.plant.failure_distance + self._strain.most
            cost = float(failure_price(worst_step, self.plant.charged_steps, self._steps))
        return cost, failed

    def _knock(self, direction: int) -> None:
        self.arm.knock(direction)

    def scene(self) -> Scene:
        """The arm, the goal with its path, and the tip's trail."""
        return draw(self.arm, self._goal()[0], self._path(), self._trail)

    def _measure(self) -> Reading:
        arm = self.arm
        position, velocity, tip = arm.position.tolist(), arm.velocity.tolist(), self._tip.tolist()
        goal, goal_velocity, goal_entries = self._goal()
        error = list(map(sub, tip, goal, strict=True))
        tip_velocity = arm.jacobian.dot(arm.velocity).tolist()[self.axes]
        error_rate = map(sub, tip_velocity, goal_velocity, strict=True)
        torque = arm.torque.tolist()
        entries = [*position, *velocity, *torque, *error, *error_rate, *goal_entries]

        self._distance = distance = math.hypot(*error)
        strain, violation = self._strain(position, velocity, torque)
        # A kick measures the same step again.
        if self._counted_step < self._steps:
            self._counted_step = self._steps
            self._violations += violation
            self._trail.append(tip)

        info = tracking_info(goal, self._tip)
        info["distance"] = distance
        info["limit_violation"], info["limit_violations"] = violation, self._violations
        failed = self.plant.terminate and distance > self.plant.failure_distance
        return np.array(entries, np.float32), distance + strain, failed, info


def _make_arm(plant: Panda) -> Arm:
    if plant.engine == "pybullet":
        from lac_envs.mujoco.panda.bullet import BulletArm

        return BulletArm(robot_of(plant))
    return Arm(compiled(robot_of(plant)))
