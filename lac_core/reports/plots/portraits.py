"""A plane of starts, each proved, undecided or failing, under trajectories."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.text import Text

from lac_core.reports.plots.axis import Axis, Floats
from lac_core.reports.plots.braille import NOBODY, Stroke, Ticks, rasterise
from lac_core.reports.plots.terminal_plot import SMALLEST_PLOT, Look
from lac_core.reports.tables.formats import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLASSES = ("proved", "undecided", "failing")
_SHADES = (("░", "#00af5f"), ("?", "#d78700"), ("×", "#d75f5f"))
#: They differ in lightness too, so that they survive grey print and colour blindness.
_FILLS = ("#9fd8c0", "#ffffff", "#d98c5f")
_PIXELS = 500


@dataclass(frozen=True)
class Portrait:
    title: str
    labels: tuple[str, str]
    #: [low and high, x and y]
    box: Floats
    #: From points' x and y to their places in `CLASSES`.
    classes: Callable[[Any, Any], Floats]
    #: [trajectory, time, x and y]
    paths: Floats
    #: The equilibrium.
    mark: Floats | None

    def grid(self, columns: int, rows: int) -> Floats:
        """[row from the top, column]: the class at each cell's centre."""
        x, y = np.meshgrid((np.arange(columns) + 0.5) / columns, 1 - (np.arange(rows) + 0.5) / rows)
        (left, bottom), (width, height) = self.box[0], self.box[1] - self.box[0]
        found = self.classes(left + width * x.ravel(), bottom + height * y.ravel())
        return found.reshape(rows, columns)


def portrait_text(chart: Portrait, width: int, height: int, look: Look) -> Text:
    width, height = max(width, SMALLEST_PLOT[0]), max(height, SMALLEST_PLOT[1])
    x_axis, y_axis = (Axis(float(low), float(high)) for low, high in chart.box.T)
    y_ticks = y_axis.ticks(min(8, (height + 1) // 2)) or {0.0: " "}
    margin = min(max(map(len, y_ticks.values())), width // 2)
    x_ticks = x_axis.ticks((width - margin) // 9) or {0.0: " "}
    ticks = Ticks(x_ticks, {at: label[:margin].rjust(margin) for at, label in y_ticks.items()})

    strokes = []
    # A terminal has room for few.
    for path in chart.paths[[0, 3, 5, 10, 12, 15]] if len(chart.paths) else ():
        x, y = x_axis.position(path[:, 0]), y_axis.position(path[:, 1])
        is_shown = (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)
        for stretch in np.split(np.arange(len(x)), np.flatnonzero(np.diff(is_shown)) + 1):
            strokes += [Stroke(x[stretch], y[stretch], 0)] if is_shown[stretch[0]] else []
    mark = chart.mark
    if mark is not None and ((chart.box[0] <= mark) & (mark <= chart.box[1])).all():
        strokes.append(Stroke(x_axis.position(mark[:1]), y_axis.position(mark[1:]), 0, False, "●"))
    grid, classes = (
        rasterise(strokes, width, height, ticks),
        chart.grid(width - margin - 1, height - 2),
    )

    shades = [(shade, "" if look.monochrome else colour) for shade, colour in _SHADES]
    heading = ", ".join(filter(None, (f"{chart.labels[1]} over {chart.labels[0]}", chart.title)))
    lines = [Text(printable(heading), "bold")]
    for row, (characters, owners) in enumerate(zip(*grid, strict=True)):
        line = Text()
        for column, (character, owner) in enumerate(zip(characters, owners, strict=True)):
            if owner == NOBODY and row < len(classes) and margin < column < width:
                line.append(*shades[int(classes[row, column - margin - 1])])
            else:
                line.append(character, "dim" if owner == NOBODY else "bold")
        lines.append(line)
    key = [Text.assemble(shade, f" {name}") for shade, name in zip(shades, CLASSES, strict=True)]
    key += [Text("⠔⠊ simulated")] * bool(len(chart.paths)) + [Text("● equilibrium")] * (
        mark is not None
    )
    return Text("\n").join([*lines, Text(" " * (margin + 1)) + Text("  ").join(key)])


def draw_portrait(axes: Axes, chart: Portrait, legend: dict[str, Any]) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    (left, bottom), (right, top) = chart.box.tolist()
    axes.imshow(
        chart.grid(_PIXELS, _PIXELS),
        ListedColormap(_FILLS),
        extent=(left, right, bottom, top),
        vmin=0,
        vmax=2,
        aspect="auto",
        interpolation="none",
    )
    for name, fill in zip(CLASSES, _FILLS, strict=True):
        legend.setdefault(name, Patch(facecolor=fill, edgecolor="0.5"))
    for path in chart.paths:
        (legend["simulated"],) = axes.plot(*path.T, "-o", color="0.15", lw=0.6, ms=2, markevery=[0])
    if chart.mark is not None:
        (legend["equilibrium"],) = axes.plot(*chart.mark, "*", color="#0072b2", ms=10)
    axes.set(xlim=(left, right), ylim=(bottom, top))
