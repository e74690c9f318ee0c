"""The arm in MuJoCo: joint torques in, motion out."""

import copy

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.panda.model import compiled
from lac_envs.panda.settings import Robot
from lac_envs.simulator import mujoco, simulate


class Arm:
    """The public arrays are the simulator's own: they change in place, and may be written to."""

    def __init__(self, robot: Robot) -> None:
        # A copy, because each command is written into the motors' activation range.
        self.model = model = copy.copy(compiled(robot))
        self.data = data = mujoco.MjData(model)
        self._tip = model.body("tip").id
        self.position: Float64 = data.qpos
        self.velocity: Float64 = data.qvel
        #: What the motors deliver now, apart from the gravity compensation.
        self.torque: Float64 = data.act
        self.tip: Float64 = data.xpos[self._tip]
        self.jacobian = np.zeros((3, model.nv))
        #: Disturbances, which act until they are changed.
        self.joint_disturbance: Float64 = data.qfrc_applied
        self.tip_force: Float64 = data.xfrc_applied[self._tip, :3]
        self._floor, self._ceiling = model.actuator_actrange.T
        self._rate: Float64 = data.ctrl
        self._physics_rate = np.full(model.nv, 1 / robot.physics_dt)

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

    def locate(self) -> None:
        """Bring `tip` and `jacobian` up to date with `position`."""
        model, data = self.model, self.data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacBody(model, data, self.jacobian, None, self._tip)
