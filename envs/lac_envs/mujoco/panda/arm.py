"""The arm in MuJoCo: joint torques in, motion out."""

import copy
from typing import Any

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.mujoco.panda.model import Joints
from lac_envs.simulator import mujoco, simulate

#: A knock adds this share of its speed limit to the joint that it moves most.
KNOCK_SPEED = 0.7


class Arm:
    """The public arrays are the simulator's own: they change in place, and may be written to."""

    def __init__(self, shared_model: Any) -> None:
        # A copy, because each command is written into the motors' activation range.
        self.model = model = copy.copy(shared_model)
        self.data = data = mujoco.MjData(model)
        self._tip = model.body("tip").id
        self.joints = Joints.of(model)
        size = len(self.joints.home)
        self.position: Float64 = data.qpos[:size]
        self.velocity: Float64 = data.qvel[:size]
        #: What the motors deliver now, apart from the gravity compensation.
        self.torque: Float64 = data.act
        self.tip: Float64 = data.xpos[self._tip]
        self._whole_jacobian = np.zeros((3, model.nv))
        self.jacobian = self._whole_jacobian[:, :size]
        #: Disturbances, which act until they are changed.
        self.joint_disturbance: Float64 = data.qfrc_applied[:size]
        self.tip_force: Float64 = data.xfrc_applied[self._tip, :3]
        self._floor, self._ceiling = model.actuator_actrange[:size].T
        self._rate: Float64 = data.ctrl[:size]
        self._physics_rate = np.full(size, 1 / model.opt.timestep)

    def place(self, position: Float64) -> None:
        """Put the arm at rest, with no memory of what came before."""
        mujoco.mj_resetData(self.model, self.data)
        self.position[:] = position
        self.locate()

    def advance(self, command: Float64, physics_steps: int) -> None:
        """Ramp the torques to `command` as fast as the rate limit allows, and hold them there."""
        # MuJoCo clips the rate to its limit, and the activation range ends the ramp.
        np.minimum(self.torque, command, out=self._floor)
        np.maximum(self.torque, command, out=self._ceiling)
        np.multiply(command - self.torque, self._physics_rate, self._rate)
        simulate(self.model, self.data, physics_steps)

    def knock(self, direction: int) -> None:
        """Set the tip moving along x."""
        change = np.linalg.pinv(self.jacobian)[:, 0]
        change *= KNOCK_SPEED / np.abs(change / self.joints.max_speed).max()
        self.velocity += direction * change

    def locate(self) -> None:
        """Bring `tip` and `jacobian` up to date with `position`."""
        model, data = self.model, self.data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacBody(model, data, self._whole_jacobian, None, self._tip)
