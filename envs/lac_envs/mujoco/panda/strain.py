"""What the Panda's tasks charge for effort, and for coming near a joint's limits."""

import math
from operator import mul

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.mujoco.panda.model import Joints
from lac_envs.mujoco.panda.settings import StrainWeights

#: Cost is added beyond these shares of a joint's speed limit, and of half its range.
FREE_SPEED, FREE_RANGE = 0.5, 0.7
#: The range is priced where a joint will be this many seconds on. A torque barely moves a joint
#: within a finite horizon, so a price on its position alone would not stop it from drifting.
LOOK_AHEAD = 0.5


class Strain:
    """It works on lists: for so few numbers they are several times faster than NumPy."""

    def __init__(self, joints: Joints, torque_bound: Float64, weights: StrainWeights) -> None:
        self._weights = weights
        self._per_bound = (1 / torque_bound).tolist()
        low, high = joints.lowest, joints.highest
        limits = 1 / joints.max_speed, low, high, (high + low) / 2, 2 / (high - low)
        self._limits = np.transpose(limits).tolist()
        #: The highest cost of a step.
        self.most = weights.speed_weight + weights.range_weight
        self.most += weights.effort_weight * len(torque_bound)

    def __call__(
        self, position: list[float], velocity: list[float], torque: list[float]
    ) -> tuple[float, bool]:
        """The cost, and whether a joint is past its position or speed limit."""
        weights = self._weights
        effort = math.hypot(*map(mul, torque, self._per_bound, strict=True))
        cost = weights.effort_weight * effort**2
        speed, ahead, outside = 0.0, 0.0, False
        for joint, (per_speed, low, high, middle, per_range) in enumerate(self._limits):
            angle, rate = position[joint], velocity[joint]
            if (share := abs(rate * per_speed)) > speed:
                speed = share
            if (share := abs((angle + LOOK_AHEAD * rate - middle) * per_range)) > ahead:
                ahead = share
            if angle < low or angle > high:
                outside = True
        if speed > FREE_SPEED:
            cost += weights.speed_weight * min(speed - FREE_SPEED, 1.0)
        if ahead > FREE_RANGE:
            cost += weights.range_weight * min(ahead - FREE_RANGE, 1.0)
        return cost, outside or speed > 1
