"""What the Panda's tasks charge for effort, and for coming near a joint's limits."""

import math
from operator import add, gt, lt, mul, sub

from lac_envs.conventions import Float64
from lac_envs.panda.model import Joints
from lac_envs.panda.settings import StrainWeights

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
        self._per_speed = (1 / joints.max_speed).tolist()
        self._lowest, self._highest = joints.lowest.tolist(), joints.highest.tolist()
        self._middle = ((joints.highest + joints.lowest) / 2).tolist()
        self._per_range = (2 / (joints.highest - joints.lowest)).tolist()
        #: The highest cost of a step.
        self.most = weights.speed_weight + weights.range_weight
        self.most += weights.effort_weight * len(torque_bound)

    def __call__(
        self, position: list[float], velocity: list[float], torque: list[float]
    ) -> tuple[float, bool]:
        """The cost, and whether a joint is past its position or speed limit."""
        weights = self._weights
        cost = weights.effort_weight * math.hypot(*map(mul, torque, self._per_bound)) ** 2
        speed = max(map(abs, map(mul, velocity, self._per_speed)))
        heading = map(add, position, map(LOOK_AHEAD.__mul__, velocity))
        ahead = max(map(abs, map(mul, map(sub, heading, self._middle), self._per_range)))
        if speed > FREE_SPEED:
            cost += weights.speed_weight * min(speed - FREE_SPEED, 1.0)
        if ahead > FREE_RANGE:
            cost += weights.range_weight * min(ahead - FREE_RANGE, 1.0)
        outside = any(map(lt, position, self._lowest)) or any(map(gt, position, self._highest))
        return cost, outside or speed > 1
