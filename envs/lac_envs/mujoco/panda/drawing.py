"""The arm as a line drawing: x to the right, z upwards, and y obliquely into the picture."""

from collections.abc import Iterable, Sequence

from lac_envs.geometry import Point, Polyline, Scene, rectangle
from lac_envs.mujoco.panda.arm import Arm

X_LIMITS, Y_LIMITS = (-0.35, 0.95), (-0.05, 0.95)
#: Where a metre along y goes on the page.
DEPTH = (0.7, 0.3)
CORNERS = ("link2", "link3", "link4", "link5", "link7", "tip")


def draw(
    arm: Arm,
    goal: Sequence[float],
    path: Iterable[Sequence[float]],
    trail: Iterable[Sequence[float]],
) -> Scene:
    corners = [arm.data.body(name).xpos.tolist() for name in CORNERS]
    lines = (
        Polyline("floor", "ground", ((X_LIMITS[0], 0.0), (X_LIMITS[1], 0.0))),
        Polyline("path", "ground", tuple(map(on_page, path))),
        Polyline("trail", "trail", tuple(map(on_page, trail))),
        Polyline("base", "body", rectangle((0.0, 0.06), 0.08, 0.06)),
        Polyline("arm", "body", ((0.0, 0.12), *map(on_page, corners))),
        Polyline("goal", "target", rectangle(on_page(goal), 0.015, 0.015)),
    )
    return Scene(X_LIMITS, Y_LIMITS, tuple(line for line in lines if len(line.points) > 1))


def on_page(point: Sequence[float]) -> Point:
    """Project (x, y, z), or the planar arm's (x, z)."""
    depth = point[1] if len(point) == 3 else 0.0
    return point[0] + DEPTH[0] * depth, point[-1] + DEPTH[1] * depth
