"""The Fetch reach task of Gymnasium-Robotics, driven directly through MuJoCo."""

import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from lac_envs.conventions import Float64, tracking_info
from lac_envs.geometry import Point, Polyline, Scene, rectangle
from lac_envs.parameters import NonNegative, Parameters, Positive
from lac_envs.simulated import Reading, SimulatedEnv
from lac_envs.simulator import mujoco, simulate

PHYSICS_STEPS = 20
SETTLING_STEPS = 200
START_OFFSET = (-0.498, 0.005, -0.231)  # from the grip point of the outstretched arm, in metres
POINTING_DOWN = (1.0, 0.0, 1.0, 0.0)  # a quaternion, which MuJoCo normalises
KICK_DISTANCE = 0.1  # metres asked for; the gripper covers about 0.06
FINGERS = slice(-2, None)
ARM_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist")


@dataclass(frozen=True, kw_only=True)
class FetchReach(Parameters):
    """All lengths are in metres."""

    goal_range: NonNegative = 0.15
    action_scale: Positive = 0.05
    success_distance: Positive = 0.05


class FetchReachEnv(SimulatedEnv[FetchReach]):
    """Move the gripper of a simulated Fetch arm to a point, and hold it there."""

    plant_type = FetchReach

    def _build(self) -> Box[np.float32]:
        self.model, self._start_qpos, self._start_qvel = _settled_robot()
        self.data = mujoco.MjData(self.model)
        self.dt = PHYSICS_STEPS * self.model.opt.timestep
        self._gripper = self.model.body("gripper").id
        self._grip = self.model.site("grip").id
        self._jacobian = np.zeros((3, self.model.nv))
        self._go_to_start()
        self._start = self._grip_position().copy()
        return Box(-1.0, 1.0, shape=(4,))

    def _begin(self, rng: np.random.Generator) -> None:
        self._go_to_start()
        self._goal = self._start + rng.uniform(-self.plant.goal_range, self.plant.goal_range, 3)

    def _advance(self, command: Float64) -> None:
        self._move_gripper(self.plant.action_scale * command[:3])

    def _knock(self, direction: int) -> None:
        self._move_gripper(np.array([direction * KICK_DISTANCE, 0.0, 0.0]))

    def scene(self) -> Scene:
        """The robot, the table and the goal from the side: x to the right, z upwards."""
        joints = [_side_view(self.data.body(name).xpos) for name in ARM_JOINTS]
        return Scene(
            x_limits=(0.1, 1.9),
            y_limits=(-0.05, 1.55),
            lines=(
                Polyline("floor", "ground", ((0.1, 0.0), (1.9, 0.0))),
                Polyline("table", "ground", self._outline("table")),
                Polyline("base", "body", self._outline("base")),
                Polyline("torso", "body", self._outline("torso")),
                Polyline("head", "body", self._outline("head")),
                Polyline("arm", "body", (*joints, _side_view(self._grip_position()))),
                Polyline("goal", "target", rectangle(_side_view(self._goal), 0.015, 0.015)),
            ),
        )

    def _outline(self, name: str) -> tuple[Point, ...]:
        half_width, _, half_height = self.model.geom_aabb[self.model.geom(name).id, 3:].tolist()
        return rectangle(_side_view(self.data.geom(name).xpos), half_width, half_height)

    def _go_to_start(self) -> None:
        # This also clears the time, the target, the warnings and the solver's warm start.
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:] = self._start_qpos
        self.data.qvel[:] = self._start_qvel
        self._update_poses()

    def _move_gripper(self, displacement: Float64) -> None:
        data = self.data
        data.mocap_pos[0] = data.xpos[self._gripper] + displacement
        # The original adds the two quaternions, which aims between them.
        data.mocap_quat[0] = data.xquat[self._gripper] + POINTING_DOWN
        simulate(self.model, data, PHYSICS_STEPS)
        data.qpos[FINGERS] = 0.0
        self._update_poses()

    def _update_poses(self) -> None:
        """The part of `mj_forward` that positions and Jacobians need."""
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)

    def _grip_position(self) -> Float64:
        position: Float64 = self.data.site_xpos[self._grip]
        return position

    def _measure(self) -> Reading:
        position, qpos, qvel = self._grip_position(), self.data.qpos, self.data.qvel
        mujoco.mj_jacSite(self.model, self.data, self._jacobian, None, self._grip)
        velocity = self._jacobian @ qvel
        travel = velocity * self.dt, qvel[FINGERS] * self.dt
        parts = (position, self._goal, position, qpos[FINGERS], *travel)
        distance = math.dist(position.tolist(), self._goal.tolist())
        info = tracking_info(self._goal, position)
        info["is_success"] = distance < self.plant.success_distance
        return np.concatenate(parts, dtype=np.float32), distance, False, info


def _side_view(position: Float64) -> Point:
    return float(position[0]), float(position[2])


@cache
def _settled_robot() -> tuple[Any, Float64, Float64]:
    """The model, shared by all environments, and the joint state that starts every episode."""
    model = mujoco.MjModel.from_xml_string(files(__package__).joinpath("fetch.xml").read_text())
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    data.mocap_pos[0] = data.site("grip").xpos + START_OFFSET
    data.mocap_quat[0] = POINTING_DOWN
    simulate(model, data, SETTLING_STEPS)
    return model, data.qpos.copy(), data.qvel.copy()
