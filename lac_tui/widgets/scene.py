"""A plant's own line drawing, scaled to fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from rich.segment import Segment
from rich.style import Style

from lac_core.reports.plots.axis import Axis
from lac_core.reports.plots.braille import Stroke, rasterise
from lac_core.reports.plots.terminal_plot import SMALLEST_PLOT, Look, paint
from lac_tui import themes
from lac_tui.widgets.chart import Canvas

_ROLES = ("body", "target", "trail", "ground")
#: A scene much wider than the screen, such as a long track, is enlarged up to this much.
_MOST_ZOOM = 2.5
#: The view moves before the plant comes within this share of its edge.
_MARGIN = 0.12


class SceneView(Canvas):
    scene: Mapping[str, Any] | None = None

    @property
    def is_long(self) -> bool:
        """Whether the scene needs the screen's whole width."""
        (left, right), (bottom, top) = self.scene["limits"] if self.scene else ((0, 1), (0, 1))
        return bool(right - left > 3 * (top - bottom))

    def show(self, scene: Mapping[str, Any] | None) -> None:
        self.scene, (width, height) = scene, self.size
        if scene is None or width < SMALLEST_PLOT[0] or height < SMALLEST_PLOT[1]:
            self.put([])
            return
        lines = [(role, np.array(points, float).reshape(-1, 2)) for role, points in scene["lines"]]
        bodies = np.concatenate([[], *(points[:, 0] for role, points in lines if role == "body")])
        limits, zoom = np.array(scene["limits"]), _MOST_ZOOM if self.is_long else 1
        across, up = _view(limits, bodies[np.isfinite(bodies)], zoom, width, height - 1)
        strokes = [
            Stroke(across.position(points[:, 0]), up.position(points[:, 1]), _colour(role))
            for role, points in lines
        ]
        palette = themes.look(self.app).palette
        look = Look((*palette[:3], "#808080"))
        rows = paint(rasterise(strokes, width, height - 1, None), look)
        self.put([*rows, [Segment(_ruler(across, width), Style(dim=True))]])

    def lay_out(self) -> None:
        self.show(self.scene)


def _colour(role: str) -> int:
    return _ROLES.index(role) if role in _ROLES else len(_ROLES) - 1


def _view(limits: Any, bodies: Any, zoom: float, width: int, height: int) -> tuple[Axis, Axis]:
    """Equal scales on both axes, for cells twice as tall as they are wide."""
    cells, (centre_x, centre_y) = np.array([width, 2 * height]), limits.mean(1)
    by_width, by_height = cells / (limits[:, 1] - limits[:, 0])
    half_x, half_y = cells / min(by_height, zoom * by_width) / 2
    if len(bodies) and by_height > by_width:
        reach = half_x * (1 - 2 * _MARGIN)
        followed = np.clip(centre_x, bodies.max() - reach, bodies.min() + reach)
        centre_x = np.clip(followed, limits[0, 0] + half_x, limits[0, 1] - half_x)
    return Axis(centre_x - half_x, centre_x + half_x), Axis(centre_y - half_y, centre_y + half_y)


def _ruler(axis: Axis, width: int) -> str:
    """Positions, which show the motion when the view follows the plant."""
    ruler = ""
    for position, label in axis.ticks(min(9, width // 9)).items():
        longer = ruler.ljust(int(position * width)) + f"╵{label} m"
        if len(longer) <= width:
            ruler = longer
    return ruler
