"""Line drawings of a plant, in world coordinates, for a viewer to scale and paint."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
Role = Literal["body", "target", "ground", "trail"]


@dataclass(frozen=True)
class Polyline:
    """Points joined in order. A closed shape repeats its first point."""

    name: str
    role: Role
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Scene:
    """Lines in metres, back to front, with y pointing up. The limits hold for a whole episode."""

    x_limits: tuple[float, float]
    y_limits: tuple[float, float]
    lines: tuple[Polyline, ...]


def rectangle(centre: Point, half_width: float, half_height: float) -> tuple[Point, ...]:
    left, right = centre[0] - half_width, centre[0] + half_width
    bottom, top = centre[1] - half_height, centre[1] + half_height
    return (left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)
