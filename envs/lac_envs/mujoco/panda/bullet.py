"""The same arm with PyBullet's dynamics, on a model generated from MuJoCo's."""

import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from lac_envs.bullet.client import Client, bullet
from lac_envs.conventions import Float64, UnstableSimulationError, within
from lac_envs.mujoco.panda.arm import Arm
from lac_envs.mujoco.panda.model import compiled, nominal
from lac_envs.mujoco.panda.settings import Robot
from lac_envs.mujoco.panda.urdf import to_urdf

#: N m: more than the gear between a joint and its rotor ever has to carry.
RIGID = 1e6


class World:
    """One PyBullet client with one robot. A client is large, so equal arms take turns in it."""

    _open: ClassVar[weakref.WeakValueDictionary[Robot, World]] = weakref.WeakValueDictionary()
    lock = threading.RLock()

    @classmethod
    def of(cls, robot: Robot) -> World:
        with cls.lock:
            return cls._open.get(robot) or cls._open.setdefault(robot, cls(robot))

    def __init__(self, robot: Robot) -> None:
        model = compiled(robot)
        self.client = Client()
        self.client.setGravity(*model.opt.gravity)
        self.client.setPhysicsEngineParameter(robot.physics_dt, solverResidualThreshold=1e-14)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "panda.urdf")).write_text(to_urdf(model))
            flags = bullet.URDF_USE_INERTIA_FROM_FILE
            self.body = self.client.loadURDF(str(path), useFixedBase=True, flags=flags)
        links = range(self.client.getNumJoints(self.body))
        index = {self.client.getJointInfo(self.body, link)[1].decode(): link for link in links}
        names = [model.joint(joint).name for joint in range(model.njnt)]
        self.joints = [index[name] for name in names]
        self.rotors = [index[f"{name}_rotor"] for name in names]
        self.tip = index["tip"]
        # PyBullet starts with air drag, and with a strong brake on every joint.
        self.client.changeDynamics(self.body, -1, linearDamping=0, angularDamping=0)
        for group, brake in ((self.joints, robot.friction), (self.rotors, 0.0)):
            mode, forces = bullet.VELOCITY_CONTROL, [brake] * len(group)
            self.client.setJointMotorControlArray(self.body, group, mode, forces=forces)
        for joint, rotor in zip(self.joints, self.rotors, strict=True):
            ends, frames = (self.body, joint, self.body, rotor), [(0, 0, 1), (0, 0, 0), (0, 0, 0)]
            gear = self.client.createConstraint(*ends, bullet.JOINT_GEAR, *frames)
            self.client.changeConstraint(gear, gearRatio=-1, maxForce=RIGID)

    def write(self, position: Float64, velocity: Float64) -> None:
        positions, velocities = (2 * values[:, None].tolist() for values in (position, velocity))
        both = self.joints + self.rotors
        self.client.resetJointStatesMultiDof(self.body, both, positions, velocities)

    def read(self) -> Float64:
        """Joint positions and velocities, as two rows."""
        states = self.client.getJointStates(self.body, self.joints)
        return np.array([state[:2] for state in states]).T

    def gravity_torque(self, position: Float64) -> Float64:
        # The arm's joints come first in the file, and so in PyBullet's order.
        still = [0.0] * (2 * len(position))
        torque = self.client.calculateInverseDynamics(
            self.body, 2 * position.tolist(), still, still
        )
        return np.array(torque[: len(position)])

    def step(self, torque: Float64, tip_force: Float64) -> None:
        mode, forces = bullet.TORQUE_CONTROL, torque.tolist()
        self.client.setJointMotorControlArray(self.body, self.joints, mode, forces=forces)
        if tip_force.any():
            push = tip_force.tolist(), self.tip_position(), bullet.WORLD_FRAME
            self.client.applyExternalForce(self.body, self.tip, *push)
        self.client.stepSimulation()

    def tip_position(self) -> Any:
        return self.client.getLinkState(self.body, self.tip, computeForwardKinematics=True)[4]


class BulletArm(Arm):
    """PyBullet computes every force and motion. MuJoCo only stores the state and finds the tip."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(compiled(robot))
        self.world = World.of(robot)
        self._believed = World.of(nominal(robot)) if robot.gravity_compensation else None
        self._max_change = self.model.actuator_ctrlrange[:, 1] * robot.physics_dt
        self._max_torque = self.joints.max_torque

    def advance(self, command: Float64, physics_steps: int) -> None:
        world, damping = self.world, self.model.dof_damping
        with World.lock:
            world.write(self.position, self.velocity)
            for _ in range(physics_steps):
                self.torque += within(command - self.torque, self._max_change)
                lift = self._believed.gravity_torque(self.position) if self._believed else 0.0
                motors = within(self.torque + lift, self._max_torque)
                world.step(
                    motors + self.joint_disturbance - damping * self.velocity, self.tip_force
                )
                self.position[:], self.velocity[:] = world.read()
        if not np.isfinite(self.position).all():
            raise UnstableSimulationError(
                "the simulation blew up in PyBullet; reset the environment, and check the actions "
                "and parameters"
            )
