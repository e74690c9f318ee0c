"""The keyword arguments of the Panda tasks. Units are SI."""

import math
from dataclasses import dataclass
from typing import Literal

from lac_envs.parameters import NonNegative, Parameters, Positive, Share


@dataclass(frozen=True, kw_only=True)
class Robot(Parameters):
    """All that decides the simulator's model."""

    planar: bool = True
    hand: bool = False
    gravity_compensation: bool = True
    payload: NonNegative = 0.0
    link_mass_scale: Positive = 1.0
    damping: NonNegative = 1.0
    friction: NonNegative = 0.0
    physics_dt: Positive = 0.002


@dataclass(frozen=True, kw_only=True)
class StrainWeights(Parameters):
    effort_weight: NonNegative = 0.0025
    speed_weight: NonNegative = 0.3
    range_weight: NonNegative = 0.3


@dataclass(frozen=True, kw_only=True)
class Panda(StrainWeights, Robot):
    """What reaching and tracking share."""

    engine: Literal["mujoco", "pybullet"] = "mujoco"
    dt: Positive = 0.02
    torque_share: Share = 0.1
    action_delay: NonNegative = 0.0
    torque_noise: NonNegative = 0.0
    push_force: NonNegative = 0.0
    push_period: Positive = 2.0
    push_duration: Positive = 0.1
    start_spread: NonNegative = 0.2
    terminate: bool = False
    failure_distance: Positive = 0.5
    charged_steps: Positive = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        if not math.isclose(self.physics_steps * self.physics_dt, self.dt):
            raise ValueError(
                f"dt must be a whole multiple of physics_dt = {self.physics_dt}, not {self.dt}"
            )

    @property
    def physics_steps(self) -> int:
        return round(self.dt / self.physics_dt)


@dataclass(frozen=True, kw_only=True)
class PandaReach(Panda):
    goal_range: NonNegative = 0.17
    success_distance: Positive = 0.1


@dataclass(frozen=True, kw_only=True)
class PandaTrack(Panda):
    start_spread: NonNegative = 0.05
    failure_distance: Positive = 0.1
    charged_steps: Positive = 1000
    path: Literal["figure8", "flipped", "circle"] = "figure8"
    path_size: NonNegative = 0.15
    path_period: Positive = 5.0
