"""A Crazyflie 2.x: a rigid body, four motors with lag and noise, and a loop on the body rates.

Mass, inertia, thrust and the motors' figures are those that PyFlyt uses for it.
"""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lac_envs.bullet.client import Client, bullet
from lac_envs.parameters import NonNegative, Parameters, Positive

PHYSICS_RATE, PHYSICS_STEPS_PER_LOOP, GRAVITY = 240, 2, 9.81
INERTIA = (1.4e-5, 1.4e-5, 2.17e-5)  # kg m²
#: Metres from the centre to a rotor along x and along y, and its drag torque ÷ its thrust.
ARM, DRAG_ARM = 0.028, 0.025
#: Throttle per rad/s of error. Each closes its loop at about 30 rad/s.
TILT_GAIN, YAW_GAIN = 0.01, 0.018
#: How each rotor turns the body about x, y and z.
ROTORS = ((-1, -1, -1), (1, 1, -1), (1, -1, 1), (-1, 1, 1))

Vector = tuple[float, ...]
_TURN = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Airframe(Parameters):
    mass: Positive = 0.027
    max_thrust: Positive = 2.0
    motor_lag: Positive = 0.01
    motor_noise: NonNegative = 0.02
    wind_force: float = 0.0


@lru_cache(maxsize=4)
def _world(mass: float) -> tuple[Client, int]:
    """A client is large, so equal quadrotors take turns in one."""
    client = Client()
    client.setGravity(0, 0, -GRAVITY)
    client.setTimeStep(1 / PHYSICS_RATE)
    body = client.createMultiBody(mass, client.createCollisionShape(bullet.GEOM_SPHERE, ARM))
    client.changeDynamics(body, -1, localInertiaDiagonal=INERTIA, linearDamping=0, angularDamping=0)
    return client, body


class Crazyflie:
    """`attitude` is a quaternion (x, y, z, w). `rates` are in the body's frame, the rest not."""

    def __init__(self, frame: Airframe, position: Vector, rng: np.random.Generator) -> None:
        """Level and at rest, with the motors at the throttle that hovers."""
        self._frame, self._rng = frame, rng
        self._client, self._body = _world(frame.mass)
        self.position = position
        self.attitude: Vector = (0.0, 0.0, 0.0, 1.0)
        self.velocity: Vector = (0.0, 0.0, 0.0)
        self.rates = self._spin = self.velocity
        self.throttles = [min(1.0, math.sqrt(frame.mass * GRAVITY / frame.max_thrust))] * 4
        self._follow = -math.expm1(-1 / (PHYSICS_RATE * frame.motor_lag))

    def fly(self, command: list[float], loops: int) -> None:
        """`command` holds three body rates in rad/s, and the common throttle."""
        client, body = self._client, self._body
        shape = (loops, PHYSICS_STEPS_PER_LOOP, len(ROTORS))
        with _TURN:
            client.resetBasePositionAndOrientation(body, self.position, self.attitude)
            client.resetBaseVelocity(body, self.velocity, self._spin)
            for noises in self._rng.normal(1, self._frame.motor_noise, shape).tolist():
                wanted = self._mix(command)
                for noise in noises:
                    self._push(wanted, noise)
                self._read()

    def _mix(self, command: list[float]) -> list[float]:
        (*goal, common), rates = command, self.rates
        roll, pitch = TILT_GAIN * (goal[0] - rates[0]), TILT_GAIN * (goal[1] - rates[1])
        yaw = YAW_GAIN * (goal[2] - rates[2])
        return [min(max(common + x * roll + y * pitch + z * yaw, 0.0), 1.0) for x, y, z in ROTORS]

    def _push(self, wanted: list[float], noise: list[float]) -> None:
        client, body, frame = self._client, self._body, self._frame
        lift = roll = pitch = yaw = 0.0
        for index, (x, y, z) in enumerate(ROTORS):
            throttle = self.throttles[index]
            self.throttles[index] = throttle = throttle + self._follow * (wanted[index] - throttle)
            thrust = frame.max_thrust / 4 * (throttle * noise[index]) ** 2
            lift, roll, pitch = lift + thrust, roll + x * thrust, pitch + y * thrust
            yaw += z * thrust
        torque = ARM * roll, ARM * pitch, DRAG_ARM * yaw
        client.applyExternalForce(body, -1, (0, 0, lift), (0, 0, 0), bullet.LINK_FRAME)
        client.applyExternalTorque(body, -1, torque, bullet.LINK_FRAME)
        if frame.wind_force:
            centre = client.getBasePositionAndOrientation(body)[0]
            client.applyExternalForce(
                body, -1, (frame.wind_force, 0, 0), centre, bullet.WORLD_FRAME
            )
        client.stepSimulation()

    def _read(self) -> None:
        self.position, self.attitude = self._client.getBasePositionAndOrientation(self._body)
        self.velocity, self._spin = self._client.getBaseVelocity(self._body)
        x, y, z, w = self.attitude
        self.rates = bullet.rotateVector((-x, -y, -z, w), self._spin)
