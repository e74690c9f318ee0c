"""Push, Slide and PickAndPlace: a torque-controlled Panda must bring an object to a goal."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box

from lac_envs.charged import ChargedEnv, Task
from lac_envs.conventions import Float64, tracking_info
from lac_envs.geometry import Polyline, Scene, rectangle
from lac_envs.mujoco.panda import table
from lac_envs.mujoco.panda.arm import Arm
from lac_envs.mujoco.panda.drawing import draw, on_page
from lac_envs.mujoco.panda.settings import Robot, StrainWeights
from lac_envs.mujoco.panda.strain import Strain
from lac_envs.parameters import NonNegative, Positive, Share, UpToOne
from lac_envs.simulated import Reading

PHYSICS_STEPS, MAX_GRIP_FORCE = 10, 140.0
#: The flange points down, 0.3 m above the table, and the fingers open along y.
START = np.array([0.0, -0.6, 0.0, -1.9, 0.0, 1.3, math.pi / 4])
#: The least distance from the object's start to its goal.
LEAST_ERRAND = 0.1
#: The lower and upper corner of a box. Heights are above the object's resting height.
Region = tuple[tuple[float, float, float], tuple[float, float, float]]


@dataclass(frozen=True, kw_only=True)
class Push(Task, StrainWeights):
    hand: ClassVar[bool] = False
    is_puck: ClassVar[bool] = False
    table_length: ClassVar[float] = 0.453
    starts: ClassVar[Region] = ((0.38, -0.2, 0.0), (0.55, 0.2, 0.0))
    goals: ClassVar[Region] = starts

    max_cost: Positive = 4.0
    charged_steps: NonNegative = 1000
    object_mass: Positive = 0.127
    object_friction: NonNegative = 0.6
    link_mass_scale: Positive = 1.0
    damping: NonNegative = 1.0
    torque_share: Share = 0.1
    start_spread: UpToOne = 0.05
    reach_weight: NonNegative = 1.0
    collision_cost: NonNegative = 1.0

    def setting(self) -> table.Setting:
        robot = Robot(
            planar=False, hand=self.hand, link_mass_scale=self.link_mass_scale, damping=self.damping
        )
        return table.Setting(
            robot, self.table_length, self.is_puck, self.object_mass, self.object_friction
        )


@dataclass(frozen=True, kw_only=True)
class Slide(Push):
    is_puck: ClassVar[bool] = True
    table_length: ClassVar[float] = 1.133
    starts: ClassVar[Region] = ((0.52, -0.08, 0.0), (0.58, 0.08, 0.0))
    goals: ClassVar[Region] = ((0.85, -0.15, 0.0), (1.1, 0.15, 0.0))

    object_mass: Positive = 0.0377
    object_friction: NonNegative = 0.2
    torque_share: Share = 0.5


@dataclass(frozen=True, kw_only=True)
class PickAndPlace(Push):
    hand: ClassVar[bool] = True
    goals: ClassVar[Region] = ((0.38, -0.2, 0.0), (0.55, 0.2, 0.2))


class PushEnv(ChargedEnv[Push]):
    """Push a cube to a point on a table, with a torque-controlled Panda arm."""

    plant_type = Push

    def _build(self) -> Box[np.float32]:
        self._setting = setting = self.plant.setting()
        self.arm = arm = Arm(table.compiled_table(setting))
        self.dt = PHYSICS_STEPS * setting.robot.physics_dt
        #: Position and quaternion (w, x, y, z).
        self.object_pose = arm.data.qpos[-7:]
        self._places, self._rates, self._centre = arm.data.qpos, arm.data.qvel, self.object_pose[:3]
        self._object = arm.model.geom("object").id
        bound = self.plant.torque_share * arm.joints.max_torque
        self._strain = Strain(arm.joints, bound, self.plant)
        grip = [2 * table.FINGER_TRAVEL, MAX_GRIP_FORCE] if self.plant.hand else []
        return Box(*np.array([[*-bound, *np.zeros(len(grip))], [*bound, *grip]], np.float32))

    def _begin(self, rng: np.random.Generator) -> None:
        plant, rest = self.plant, (0.0, 0.0, self._setting.resting_height)
        self.arm.place(START + plant.start_spread * rng.uniform(-1, 1, len(START)))
        self.arm.data.qpos[7:-7] = table.FINGER_TRAVEL
        self.object_pose[:3] = self.goal = rng.uniform(*plant.starts) + rest
        while math.dist(self.goal, self.object_pose[:3]) < LEAST_ERRAND:
            self.goal = rng.uniform(*plant.goals) + rest
        self.arm.locate()

    def _advance(self, command: Float64) -> None:
        arm = self.arm
        if self.plant.hand:
            width, force = command[7:].tolist()
            arm.data.ctrl[-1], arm.model.actuator_forcerange[-1] = width / 2, (-force, force)
        arm.advance(command[:7], PHYSICS_STEPS)
        arm.locate()

    def _measure(self) -> Reading:
        arm, plant = self.arm, self.plant
        places, rates, torque = self._places.tolist(), self._rates.tolist(), arm.torque.tolist()
        position, velocity, pose, tip = places[:7], rates[:7], places[-7:], arm.tip.tolist()
        info = tracking_info(self.goal, self._centre)
        offset = pose[0] - tip[0], pose[1] - tip[1], pose[2] - tip[2]
        error = info["reference_error"].tolist()
        entries = [*position, *velocity, *torque, *tip, *offset, *error, *pose[3:], *rates[-6:]]
        if plant.hand:
            entries += 2 * places[7], 2 * rates[7]

        # Being far from the object matters only while the object is far from its goal.
        info["distance"] = distance = math.hypot(*error)
        cost = distance * (1 + plant.reach_weight * math.hypot(*offset))
        strain, info["limit_violation"] = self._strain(position, velocity, torque)
        contacts = arm.data.contact.geom.ravel().tolist()
        info["collision"] = collision = 2 * contacts.count(self._object) < len(contacts)
        cost += strain + plant.collision_cost * collision
        return np.array(entries, np.float32), cost, pose[2] < table.TABLE_HEIGHT - 0.05, info

    def _knock(self, direction: int) -> None:
        self.arm.knock(direction)

    def scene(self) -> Scene:
        """The arm, the table top, the object and its goal."""
        near, side, height = table.TABLE_FRONT, table.TABLE_WIDTH / 2, table.TABLE_HEIGHT
        far = near + self.plant.table_length
        corners = (near, -side), (far, -side), (far, side), (near, side), (near, -side)
        top = Polyline("table", "ground", tuple(on_page((*xy, height)) for xy in corners))
        half = self._setting.resting_height - height
        outline = rectangle(on_page(self.object_pose[:3].tolist()), max(half, 0.025), half)
        scene = draw(self.arm, self.goal.tolist(), (), ())
        lines = (top, *scene.lines, Polyline("object", "trail", outline))
        return replace(scene, x_limits=(scene.x_limits[0], far + 0.3), lines=lines)


class SlideEnv(PushEnv):
    """Strike a puck to a point beyond the reach of a torque-controlled Panda arm."""

    plant_type = Slide


class PickAndPlaceEnv(PushEnv):
    """Lift a cube to a point in the air, with a torque-controlled Panda arm."""

    plant_type = PickAndPlace
