"""The Panda's baseline: operational-space PD control (Khatib 1987) on the nominal model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lac_envs.conventions import Float64
from lac_envs.mujoco.panda.env import PandaEnv
from lac_envs.simulator import mujoco

#: rad/s, of the critically damped pull towards home in the motions that leave the tip alone.
POSTURE_FREQUENCY = 3.0


@dataclass(frozen=True)
class Gains:
    #: Natural frequency in rad/s, and damping ratio, of the tip's error.
    frequency: float
    damping_ratio: float
    #: m/s at which a large error is closed. This is what keeps the joints within their limits.
    approach_speed: float


class OperationalSpacePd:
    """Acts on the observations that the learners get, within the same torque bounds.

    `panda` supplies the model, and is used up as scratch space.
    """

    def __init__(self, panda: PandaEnv[Any], gains: Gains) -> None:
        self._panda, self._gains = panda, gains
        self._bound = panda.plant.torque_share * panda.joints.max_torque

    def reset(self, episodes: int) -> None:
        """It remembers nothing."""

    def act(
        self, obs: NDArray[np.floating[Any]], running: NDArray[np.bool_] | None = None
    ) -> Float64:
        joints, axes = len(self._bound), len(self._panda.centre)
        ends = np.cumsum([joints] * 3 + [axes] * 4)
        angles, speeds, _, error, error_rate, _, _, feedforward = np.split(obs, ends, 1)
        mass, jacobian, drift, bias = self._dynamics(angles, speeds)

        wanted = self._tip_acceleration(error, error_rate) - drift
        if feedforward.size:
            wanted += feedforward
        away = angles - self._panda.joints.home
        posture = -POSTURE_FREQUENCY * (POSTURE_FREQUENCY * away + 2 * speeds)
        mobility = np.linalg.solve(mass, jacobian.mT)
        inverse = mobility @ np.linalg.inv(jacobian @ mobility)
        acceleration = posture + np.matvec(inverse, wanted - np.matvec(jacobian, posture))
        torque = np.matvec(mass, acceleration) + bias
        # Scaling all joints alike keeps the direction of the force, which clipping would not.
        scaled: Float64 = torque / np.abs(torque / self._bound).max(1, keepdims=True).clip(min=1)
        return scaled

    def _tip_acceleration(self, error: Float64, error_rate: Float64) -> Float64:
        gains = self._gains
        approach = -error * gains.frequency / (2 * gains.damping_ratio)
        excess = np.linalg.norm(approach, axis=1, keepdims=True) / gains.approach_speed
        lacking: Float64 = approach / excess.clip(min=1) - error_rate
        return 2 * gains.damping_ratio * gains.frequency * lacking

    def _dynamics(self, angles: Float64, speeds: Float64) -> list[Float64]:
        """M, J, J̇q̇, and the torque that cancels Coriolis forces and damping; a row a state."""
        arm, axes = self._panda.arm, self._panda.axes
        model, data, tip = arm.model, arm.data, arm.model.body("tip").id
        rows, turning = [], np.zeros_like(arm.jacobian)
        for position, velocity in zip(angles, speeds, strict=True):
            arm.position[:], arm.velocity[:] = position, velocity
            mujoco.mj_forward(model, data)
            mujoco.mj_jacBody(model, data, arm.jacobian, None, tip)
            mujoco.mj_jacDot(model, data, turning, None, arm.tip, tip)
            mass = np.zeros((model.nv, model.nv))
            mujoco.mj_fullM(model, data, mass)
            bias = data.qfrc_bias - data.qfrc_gravcomp - data.qfrc_damper
            rows.append((mass, arm.jacobian[axes].copy(), turning[axes] @ arm.velocity, bias))
        return [np.array(column) for column in zip(*rows, strict=True)]
