"""The seven-joint arm at a table, with an object and the shapes that can touch.

The table and the objects have the sizes, masses and frictions of ros-gazebo-gym's.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from lac_envs.mujoco.panda.model import specified
from lac_envs.mujoco.panda.settings import Robot
from lac_envs.simulator import mujoco

TABLE_FRONT, TABLE_WIDTH, TABLE_HEIGHT = 0.1735, 0.642, 0.42
CUBE_SIDE, PUCK_RADIUS, PUCK_HEIGHT, FLANGE_RADIUS = 0.06, 0.025, 0.02, 0.04
FINGER_TRAVEL, FINGER_STIFFNESS = 0.04, 5000.0
#: Bits of MuJoCo's contact filter. The robot does not touch itself.
_ROBOT, _WORLD = 1, 2
_BOX, _CAPSULE, _CYLINDER = (
    getattr(mujoco.mjtGeom, f"mjGEOM_{name}") for name in ("BOX", "CAPSULE", "CYLINDER")
)


@dataclass(frozen=True)
class Setting:
    robot: Robot
    table_length: float
    is_puck: bool
    object_mass: float
    object_friction: float

    @property
    def resting_height(self) -> float:
        return TABLE_HEIGHT + (PUCK_HEIGHT if self.is_puck else CUBE_SIDE) / 2


@lru_cache(maxsize=32)
def compiled_table(setting: Setting) -> Any:
    """A shared model: copy it before changing it. The object's joint is the last."""
    spec = specified(setting.robot)
    switches = mujoco.mjtDisableBit
    spec.option.disableflags &= ~(int(switches.mjDSBL_CONTACT) | int(switches.mjDSBL_EQUALITY))
    # With the default cone, friction would depend on the direction of sliding.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.memory = 2**20
    _touchable(spec.body("link5"), _CAPSULE, (0.05, 0.1, 0), (0, 0, -0.1))
    _touchable(spec.body("link7"), _CYLINDER, (FLANGE_RADIUS, 0.075, 0), (0, 0, 0.032))
    if setting.robot.hand:
        _add_gripper(spec)

    # A contact takes the larger friction of its two shapes: the object's, but between the fingers.
    half = (setting.table_length / 2, TABLE_WIDTH / 2, TABLE_HEIGHT / 2)
    world = {"contype": _WORLD, "conaffinity": _WORLD | _ROBOT}
    centre = (TABLE_FRONT + half[0], 0, half[2])
    spec.worldbody.add_geom(
        name="table", type=_BOX, size=half, pos=centre, friction=(0, 0, 0), **world
    )
    body = spec.worldbody.add_body(name="object")
    body.add_freejoint()
    size = (PUCK_RADIUS, PUCK_HEIGHT / 2, 0) if setting.is_puck else (CUBE_SIDE / 2,) * 3
    shape = body.add_geom(name="object", size=size, mass=setting.object_mass, **world)
    shape.type = _CYLINDER if setting.is_puck else _BOX
    shape.friction = (setting.object_friction, 0, 0)
    # Stiffer than the default, with which a struck puck sinks into the flange and slips under it.
    for shape in spec.geoms:
        shape.solref = (0.005, 1)
    return spec.compile()


def _touchable(body: Any, kind: Any, size: Any, position: Any, friction: float = 0.0) -> None:
    shape = body.add_geom(type=kind, size=size, pos=position, contype=_ROBOT, conaffinity=0)
    shape.friction = (friction, 0, 0)


def _add_gripper(spec: Any) -> None:
    """Two fingers in place of the closed pair. One motor moves both."""
    hand, closed = spec.body("hand"), spec.body("fingers")
    _touchable(hand, _BOX, (0.03, 0.1, 0.029), (0, 0, 0.029))
    for name, side in (("left", 1), ("right", -1)):
        finger = hand.add_body(name=name, pos=closed.pos, ipos=(0, 0, 0), explicitinertial=True)
        finger.mass, finger.inertia = closed.mass / 2, closed.inertia / 2
        finger.gravcomp = closed.gravcomp
        joint = finger.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, side, 0))
        joint.range, joint.actfrclimited = (0, FINGER_TRAVEL), mujoco.mjtLimited.mjLIMITED_FALSE
        # The gear's inertia and drag, which hold the fingers to a few tenths of a metre a second.
        joint.armature, joint.damping[0] = 1.0, 100.0
        _touchable(finger, _BOX, (0.009, 0.006, 0.027), (0, side * 0.006, 0.027), friction=1.0)
    spec.delete(closed)
    kinds = {"type": mujoco.mjtEq.mjEQ_JOINT, "objtype": mujoco.mjtObj.mjOBJ_JOINT}
    spec.add_equality(name1="left", name2="right", solref=(0.005, 1), **kinds)
    motor = spec.add_actuator(name="grip", target="left", trntype=mujoco.mjtTrn.mjTRN_JOINT)
    motor.set_to_position(kp=FINGER_STIFFNESS)
    motor.dyntype, motor.actrange, motor.actearly = mujoco.mjtDyn.mjDYN_NONE, (0, 0), False
    motor.ctrlrange, motor.forcerange = (0, FINGER_TRAVEL), (-1, 1)
