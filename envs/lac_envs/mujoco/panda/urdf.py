"""Write a compiled Panda model as URDF. PyBullet's own Panda has placeholder inertias."""

import math
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.simulator import mujoco


def to_urdf(model: Any) -> str:
    """URDF has no armature, so each joint gets a flywheel on the base, to be geared to it 1:1."""
    robot = Element("robot", name="panda")
    _add_link(robot, "world", 0.0, np.zeros(3), np.zeros((3, 3)))
    for body in map(model.body, range(1, model.nbody)):
        axes = _matrix(body.iquat)
        _add_link(robot, body.name, body.mass[0], body.ipos, axes * body.inertia @ axes.T)
        parent = model.body(body.parentid[0]).name
        hinge = model.joint(body.jntadr[0]) if body.jntnum[0] else None
        name, kind = (hinge.name, "revolute") if hinge else (body.name, "fixed")
        joint = _add_joint(robot, name, kind, parent, body.name)
        SubElement(joint, "origin", xyz=_text(body.pos), rpy=_text(_roll_pitch_yaw(body.quat)))
        if hinge:
            lower, upper = map(str, hinge.range)
            SubElement(joint, "limit", lower=lower, upper=upper, effort="0", velocity="0")
    for hinge in map(model.joint, range(model.njnt)):
        name = f"{hinge.name}_rotor"
        _add_link(robot, name, 1.0, np.zeros(3), hinge.armature[0] * np.eye(3))
        _add_joint(robot, name, "continuous", "world", name)
    return tostring(robot, encoding="unicode")


def _add_link(robot: Element, name: str, mass: float, centre: Float64, inertia: Float64) -> None:
    inertial = SubElement(SubElement(robot, "link", name=name), "inertial")
    SubElement(inertial, "origin", xyz=_text(centre))
    SubElement(inertial, "mass", value=str(mass))
    pairs = zip(*np.triu_indices(3), strict=True)
    entries = {f"i{'xyz'[row]}{'xyz'[column]}": str(inertia[row, column]) for row, column in pairs}
    SubElement(inertial, "inertia", entries)


def _add_joint(robot: Element, name: str, kind: str, parent: str, child: str) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "axis", xyz="0 0 1")
    return joint


def _matrix(quaternion: Float64) -> Float64:
    entries = np.zeros(9)
    mujoco.mju_quat2Mat(entries, quaternion)
    return entries.reshape(3, 3)


def _roll_pitch_yaw(quaternion: Float64) -> tuple[float, float, float]:
    turn = _matrix(quaternion)
    roll, yaw = math.atan2(turn[2, 1], turn[2, 2]), math.atan2(turn[1, 0], turn[0, 0])
    return roll, -math.asin(turn[2, 0]), yaw


def _text(numbers: Iterable[float]) -> str:
    return " ".join(map(str, numbers))
