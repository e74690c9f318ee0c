"""The model in `pybullet_data`, with its closed legs and its DC motors.

The motors' figures and the legs' closing points are those of Tan et al. (2018), as published with
PyBullet (zlib licence).
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lac_envs.bullet.client import Client, bullet
from lac_envs.conventions import Float64, within

PHYSICS_DT, GRAVITY, SOLVER_ITERATIONS = 0.002, 10.0, 60
LEGS = ("front_left", "back_left", "front_right", "back_right")
#: Of each motor's angle in the model file.
SENSE = np.repeat([-1.0, 1.0], 4)
START_HEIGHT, START_ANGLE, START_KNEE = 0.2, math.pi / 2, -2.1834
#: Where the right and the left shank of a leg are joined, in their own frames.
TOES = (0, 0.005, 0.2), (0, 0.01, 0.2)

GAIN, RATE_GAIN = 1.0, 0.02
OHMS, TORQUE_CONSTANT, MAX_VOLTS, MAX_SENSED_TORQUE = 0.186, 0.0954, 50.0, 5.7
_HALF_CURVE = np.array([[10, 20, 30, 40, 50, 60], [1, 1.9, 2.45, 3.0, 3.25, 3.5]])
#: Amperes, and the torque that saturation leaves of them.
CURRENTS, TORQUES = np.hstack([-_HALF_CURVE[:, ::-1], _HALF_CURVE])


class Condition(NamedTuple):
    """What differs between one robot and the next. Masses are multiples of the model's."""

    base_mass: float = 1.0
    leg_mass: float = 1.0
    volts: float = 16.0
    motor_damping: float = 0.0
    foot_friction: float = 1.0


class Robot:
    def __init__(self) -> None:
        import pybullet_data

        self.client = client = Client()
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            PHYSICS_DT, numSolverIterations=SOLVER_ITERATIONS, deterministicOverlappingPairs=1
        )
        client.createMultiBody(0, client.createCollisionShape(bullet.GEOM_PLANE))
        client.changeDynamics(0, -1, lateralFriction=1.0)
        file = Path(pybullet_data.getDataPath(), "quadruped", "minitaur.urdf")
        flags = bullet.URDF_IGNORE_VISUAL_SHAPES
        self.body = body = client.loadURDF(str(file), (0, 0, START_HEIGHT), flags=flags)
        links = range(client.getNumJoints(body))
        index = {client.getJointInfo(body, link)[1].decode(): link for link in links}
        self.motors = [index[f"motor_{leg}{side}_joint"] for leg in LEGS for side in "LR"]
        self.shanks = [index[f"knee_{leg}{side}_link"] for leg in LEGS for side in "LR"]
        for motor, shank, sense in zip(self.motors, self.shanks, SENSE, strict=True):
            client.resetJointState(body, motor, sense * START_ANGLE)
            client.resetJointState(body, shank, sense * START_KNEE)
        for left, right in zip(self.shanks[::2], self.shanks[1::2], strict=True):
            kind = bullet.JOINT_POINT2POINT
            client.createConstraint(body, right, body, left, kind, (0, 0, 0), *TOES)
        # PyBullet starts with a strong brake on every joint.
        free = self.motors + self.shanks
        client.setJointMotorControlArray(body, free, bullet.VELOCITY_CONTROL, forces=[0] * 16)
        # A leg's links follow its motor in the file.
        legs = [motor + offset for motor in self.motors for offset in range(3)]
        self._masses = {link: client.getDynamicsInfo(body, link)[0] for link in (-1, *legs)}
        self._start = client.saveState()

    def restart(self, condition: Condition) -> None:
        """Hang the robot just above the ground, at rest."""
        client, self._condition = self.client, condition
        client.restoreState(self._start)
        for link, mass in self._masses.items():
            scale = condition.base_mass if link == -1 else condition.leg_mass
            client.changeDynamics(self.body, link, mass=scale * mass)
        for shank in self.shanks:
            client.changeDynamics(self.body, shank, lateralFriction=condition.foot_friction)
        self._volts = np.zeros(8)
        self._read()

    def drive(self, targets: Float64, physics_steps: int) -> None:
        """Let each motor's PD loop seek its target angle."""
        client, condition = self.client, self._condition
        back_emf = TORQUE_CONSTANT + condition.motor_damping
        for _ in range(physics_steps):
            duty = GAIN * (targets - self.angles) - RATE_GAIN * self.rates
            self._volts = condition.volts * within(duty, 1.0)
            current = within(self._volts - back_emf * self.rates, MAX_VOLTS) / OHMS
            forces = (SENSE * np.interp(current, CURRENTS, TORQUES)).tolist()
            client.setJointMotorControlArray(
                self.body, self.motors, bullet.TORQUE_CONTROL, forces=forces
            )
            client.stepSimulation()
            self._read()

    def sensed_torques(self) -> Float64:
        """What the controller infers from its own voltage."""
        return within(TORQUE_CONSTANT / OHMS * self._volts, MAX_SENSED_TORQUE)

    def _read(self) -> None:
        states = self.client.getJointStates(self.body, self.motors)
        self.angles, self.rates = SENSE * np.array([state[:2] for state in states]).T
