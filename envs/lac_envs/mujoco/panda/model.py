"""Variants of the model in panda.xml, and the limits of their free joints."""

from dataclasses import dataclass, fields
from functools import lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.mujoco.panda.settings import Robot
from lac_envs.simulator import mujoco

JOINTS = tuple(f"joint{number}" for number in range(1, 8))
#: Locked at zero, these keep the arm in the x–z plane.
OUT_OF_PLANE = ("joint1", "joint3", "joint5")
#: The flange points down at (0.47, 0, 0.52), and no joint is near a limit.
HOME = (0.0, -0.28422, 0.0, -2.14937, 0.0, 1.86515, 0.0)


@dataclass(frozen=True)
class Joints:
    """One entry for each free joint."""

    home: Float64
    lowest: Float64
    highest: Float64
    max_speed: Float64
    max_torque: Float64

    @classmethod
    def of(cls, model: Any) -> Joints:
        # The arm's joints come before any others.
        names = [model.joint(index).name for index in range(model.njnt)]
        free = [JOINTS.index(name) for name in names if name in JOINTS]
        arm = slice(len(free))
        return cls(
            home=np.take(HOME, free),
            lowest=model.jnt_range[arm, 0].copy(),
            highest=model.jnt_range[arm, 1].copy(),
            max_speed=model.numeric("max_speed").data[free],
            max_torque=model.jnt_actfrcrange[arm, 1].copy(),
        )


def robot_of(settings: Robot) -> Robot:
    """The settings without those of a task, so that tasks share compiled models."""
    return Robot(**{field.name: getattr(settings, field.name) for field in fields(Robot)})


def nominal(robot: Robot) -> Robot:
    """The robot that the gravity compensation believes in."""
    return Robot(planar=robot.planar, hand=robot.hand)


@lru_cache(maxsize=32)
def compiled(robot: Robot) -> Any:
    """A shared model: copy it before changing it."""
    return specified(robot).compile()


def specified(robot: Robot) -> Any:
    """A new specification. Its body `tip` is the controlled point."""
    spec = mujoco.MjSpec.from_string(files(__package__).joinpath("panda.xml").read_text())
    spec.option.timestep = robot.physics_dt
    if not robot.hand:
        spec.delete(spec.body("hand"))
    for name in OUT_OF_PLANE if robot.planar else ():
        spec.delete(spec.actuator(name))
        spec.delete(spec.joint(name))
    for joint in spec.joints:
        joint.damping[0], joint.frictionloss = robot.damping, robot.friction
    for body in spec.bodies[1:]:
        scale = robot.link_mass_scale
        body.mass *= scale
        # A body has one of the two; the other is zero or NaN.
        body.inertia, body.fullinertia = scale * body.inertia, scale * body.fullinertia
        # MuJoCo lifts this share of a body's weight, which makes it the nominal weight.
        body.gravcomp = robot.gravity_compensation / scale
    site = spec.site("tool_centre" if robot.hand else "flange")
    site.parent.add_body(
        name="tip", pos=site.pos, mass=robot.payload, ipos=(0, 0, 0), explicitinertial=True
    )
    return spec
