"""The keyword arguments of the Panda tasks. Units are SI."""

import math
from dataclasses import dataclass

from lac_envs.parameters import Parameters, choice, non_negative, positive, share


@dataclass(frozen=True, kw_only=True)
class Robot(Parameters):
    """All that decides the simulator's model."""

    planar: bool = True
    hand: bool = False
    gravity_compensation: bool = True
    payload: float = non_negative(0.0)
    link_mass_scale: float = positive(1.0)
    damping: float = non_negative(1.0)
    friction: float = non_negative(0.0)
    physics_dt: float = positive(0.002)


@dataclass(frozen=True, kw_only=True)
class StrainWeights(Parameters):
    effort_weight: float = non_negative(0.0025)
    speed_weight: float = non_negative(0.3)
    range_weight: float = non_negative(0.3)


@dataclass(frozen=True, kw_only=True)
class Panda(StrainWeights, Robot):
    """What reaching and tracking share."""

    engine: str = choice("mujoco", "pybullet")
    dt: float = positive(0.02)
    torque_share: float = share(0.1)
    action_delay: float = non_negative(0.0)
    torque_noise: float = non_negative(0.0)
    push_force: float = non_negative(0.0)
    push_period: float = positive(2.0)
    push_duration: float = positive(0.1)
    start_spread: float = non_negative(0.2)
    terminate: bool = False
    failure_distance: float = positive(0.5)
    charged_steps: float = positive(500)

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
    goal_range: float = non_negative(0.17)
    success_distance: float = positive(0.1)


@dataclass(frozen=True, kw_only=True)
class PandaTrack(Panda):
    start_spread: float = non_negative(0.05)
    failure_distance: float = positive(0.1)
    charged_steps: float = positive(1000)
    path: str = choice("figure8", "flipped", "circle")
    path_size: float = non_negative(0.15)
    path_period: float = positive(5.0)
