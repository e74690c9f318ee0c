"""Line plots with bands, and heat maps, as Rich text. Any values are safe, on any thread.

Console().print(line_plot([Curve(x, y, low, high, label="LAC")], 80, 20, title="cost"))
Console().print(heat_map(values, x_values, y_values, 80, title="failure rate"))
"""

import itertools
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from rich.color import Color, blend_rgb
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from lac_core.reports.plots.axis import Axis, Floats
from lac_core.reports.plots.braille import NOBODY, Grid, Stroke, Ticks, rasterise
from lac_core.reports.tables.formats import number, printable

# All are among the 256 colours. The first two stay apart under colour blindness.
ON_DARK = ("#5fafff", "#ffaf5f", "#5fd787", "#ff87d7", "#d7d75f", "#af87ff", "#5fd7d7", "#ff5f5f")
ON_LIGHT = ("#005fd7", "#d75f00", "#008700", "#d70087", "#878700", "#8700d7", "#008787", "#af0000")
ON_EITHER = ("#0087ff", "#d78700", "#00af5f", "#d75faf", "#87af00", "#875fff", "#00afaf", "#d75f5f")
_HEAT = ("#00005f", "#005f87", "#008787", "#00af87", "#5fd75f", "#afd700", "#ffff00")

SMALLEST_PLOT = (16, 4)
_LABEL_WIDTH, _BAND_STRENGTH, _BAND_REACH = 5, 0.2, 0.25
_FRAME = Style(dim=True)


@dataclass(frozen=True)
class Curve:
    """`low` and `high` bound a band. `colour` indexes the palette; by default curves take turns."""

    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    label: str = ""
    colour: int | None = None
    #: Mark each point, as suits a few measurements.
    points: bool = False


@dataclass(frozen=True)
class Look:
    """With a known `background`, bands are tints of it. Otherwise they are shaded characters."""

    palette: tuple[str, ...] = ON_EITHER
    background: str | None = None
    #: Without colour, letters tell the curves apart.
    monochrome: bool = False
    #: 256 colours hold no faint tints, so without true colour all bands are grey.
    true_colour: bool = True

    def colour(self, index: int) -> str:
        return self.palette[index % len(self.palette)]

    def key(self, index: int) -> Text:
        """What stands for a curve in a legend."""
        return Text(_letter(index) if self.monochrome else "━", self.colour(index))


@dataclass(frozen=True)
class Drawing:
    """Rows of a plot. The data fill `columns` of all but the last two."""

    rows: list[list[Segment]]
    columns: range
    x_axis: Axis

    def column_of(self, x: float) -> int:
        index = int(self.x_axis.position(x).clip(0, 1) * len(self.columns))
        return self.columns[min(index, len(self.columns) - 1)]

    def x_at(self, column: int) -> float:
        position = (column - self.columns.start + 0.5) / len(self.columns)
        return self.x_axis.value(min(1, max(0, position)))


def line_plot(
    curves: Sequence[Curve],
    width: int,
    height: int,
    *,
    title: str = "",
    x_label: str = "",
    log: bool = False,
    log_x: bool = False,
    x_limits: tuple[float, float] | None = None,
    y_limits: tuple[float, float] | None = None,
    look: Look | None = None,
) -> Text:
    """A plot of `height` rows, under its title and above its x label and legend."""
    look = look or Look()
    rows = draw(
        curves, width, height, look, log=log, log_x=log_x, x_limits=x_limits, y_limits=y_limits
    ).rows
    lines = [Text(printable(title), "bold")] if title else []
    lines += [Text.assemble(*((part.text, part.style or "") for part in row)) for row in rows]
    lines += [Text(printable(x_label).center(width), _FRAME)] if x_label else []
    if any(curve.label for curve in curves):
        lines.append(legend(curves, look))
    return Text("\n").join(lines)


def legend(curves: Sequence[Curve], look: Look) -> Text:
    return Text("  ").join(
        Text.assemble(look.key(index), " ", printable(curve.label))
        for index, curve in zip(_colours(curves), curves, strict=True)
        if curve.label
    )


def draw(
    curves: Sequence[Curve],
    width: int,
    height: int,
    look: Look,
    *,
    log: bool = False,
    log_x: bool = False,
    x_limits: tuple[float, float] | None = None,
    y_limits: tuple[float, float] | None = None,
) -> Drawing:
    """Axes and curves, in at least `SMALLEST_PLOT` cells. Only finite points are drawn."""
    width, height = max(width, SMALLEST_PLOT[0]), max(height, SMALLEST_PLOT[1])
    xs = _joined(curve.x for curve in curves)
    x_axis = Axis.around(x_limits or xs, log_x)
    y_axis = Axis.around(y_limits, log) if y_limits else _axis_of(curves, log)
    y_ticks = y_axis.ticks(min(8, (height + 1) // 2)) or {0.0: ""}
    margin = min(max(_LABEL_WIDTH, *map(len, y_ticks.values())), width // 2)
    columns, rows = range(margin + 1, width), height - 2
    x_ticks = x_axis.ticks(len(columns) // 7, whole=bool((xs == xs.round()).all())) or {0.0: " "}
    ticks = Ticks(x_ticks, {at: label[:margin].rjust(margin) for at, label in y_ticks.items()})

    strokes: list[Stroke] = []
    bands = np.full((height, width), NOBODY)
    lettered = look.monochrome and len(curves) > 1
    for colour, curve in zip(_colours(curves), curves, strict=True):
        x, y = _visible(x_axis, y_axis, curve.x, curve.y)
        strokes.append(Stroke(*_thinned(x, y, len(columns), rows), colour))
        if curve.points or len(x) == 1:
            strokes.append(Stroke(x, y, colour, False, _letter(colour) if lettered else "●"))
        elif lettered and len(x):
            at = x[0] + (x[-1] - x[0]) * ((np.array([0.2, 0.7]) + colour * 0.07) % 1)
            strokes.append(Stroke(at, np.interp(at, x, y), colour, False, _letter(colour)))
        if curve.low is not None and curve.high is not None:
            low, high = (_visible(x_axis, y_axis, curve.x, e) for e in (curve.low, curve.high))
            bands[:rows, columns.start :][_band(low, high, len(columns), rows)] = colour
    strokes.sort(key=lambda stroke: not stroke.joined)
    grid = rasterise(strokes, width, height, ticks)
    return Drawing(paint(grid, look, bands.tolist()), columns, x_axis)


def _axis_of(curves: Sequence[Curve], log: bool) -> Axis:
    values = _joined(curve.y for curve in curves)
    edges = _joined(edge for curve in curves for edge in (curve.low, curve.high))
    axis = Axis.around(values, log)
    if not (axis.log or (values < 0).any()):
        # Such data has its floor at zero, which is worth a tick if it is near.
        edges = np.append(edges.clip(0), [0] if axis.position(0) > -_BAND_REACH else [])
    # The band of two seeds can be vast, and must not flatten the curves.
    return axis.widened(edges, _BAND_REACH)


def paint(grid: Grid, look: Look, bands: list[list[int]] | None = None) -> list[list[Segment]]:
    """Colour each cell by its owner, over the band that covers it."""
    shaded = look.monochrome or look.background is None
    rows = []
    for index, (characters, owners) in enumerate(zip(*grid, strict=True)):
        row, start = [], 0
        under = bands[index] if bands else itertools.repeat(NOBODY)
        for (owner, band), cells in itertools.groupby(zip(owners, under, strict=False)):
            end = start + len(list(cells))
            text, start = characters[start:end], end
            if shaded and band != NOBODY and owner == NOBODY:
                row.append(Segment("░" * len(text), _style(look, band, NOBODY) + _FRAME))
            else:
                row.append(Segment(text, _style(look, owner, NOBODY if shaded else band)))
        rows.append(row)
    return rows


@cache
def _style(look: Look, owner: int, band: int) -> Style:
    line = _FRAME if owner == NOBODY else Style(color=look.colour(owner))
    if band == NOBODY or look.background is None:
        return line
    tint = look.colour(band) if look.true_colour else "#8a8a8a"
    back, front = (Color.parse(colour).get_truecolor() for colour in (look.background, tint))
    return line + Style(bgcolor=blend_rgb(back, front, _BAND_STRENGTH).hex)


def _letter(index: int) -> str:
    return string.ascii_lowercase[index % 26]


def _colours(curves: Sequence[Curve]) -> list[int]:
    return [index if curve.colour is None else curve.colour for index, curve in enumerate(curves)]


def _joined(arrays: Iterable[ArrayLike | None]) -> Floats:
    return np.concatenate([[], *(np.asarray(a, float).ravel() for a in arrays if a is not None)])


def _visible(x_axis: Axis, y_axis: Axis, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Positions of the finite points, from left to right, held inside the frame."""
    xs, ys = np.asarray(x, float), np.asarray(y, float)
    known = np.flatnonzero(np.isfinite(xs) & np.isfinite(ys))
    known = known[np.argsort(xs[known], kind="stable")]
    return x_axis.position(xs[known]).clip(0, 1), y_axis.position(ys[known]).clip(0, 1)


def _thinned(x: Floats, y: Floats, columns: int, rows: int) -> tuple[Floats, Floats]:
    """Fewer points that draw alike: each column's extremes, and the ends of flat stretches."""
    if len(x) > 2 * columns:
        column = np.minimum(x * columns, columns - 1).astype(int)
        order = np.lexsort((y, column))
        firsts = np.flatnonzero(np.diff(column[order], prepend=-1))
        keep = np.unique([0, len(x) - 1, *order[firsts], *order[firsts - 1]])
        x, y = x[keep], y[keep]
    dots = np.floor(y * rows * 4)
    bends = (np.diff(dots, prepend=-1) != 0) | (np.diff(dots, append=-1) != 0)
    return x[bends], y[bends]


def _band(
    low: tuple[Floats, Floats], high: tuple[Floats, Floats], columns: int, rows: int
) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    """The cells whose centres lie between two edges."""
    if not (len(low[0]) and len(high[0])):
        return np.zeros((rows, columns), bool)
    across = (np.arange(columns) + 0.5) / columns
    up = 1 - (np.arange(rows)[:, None] + 0.5) / rows
    bottom, top = (np.interp(across, x, y, left=np.nan, right=np.nan) for x, y in (low, high))
    return (bottom <= up) & (up <= top)


def heat_map(
    values: ArrayLike,
    x: Sequence[float],
    y: Sequence[float],
    width: int,
    *,
    title: str = "",
    x_label: str = "",
    y_label: str = "",
    limits: tuple[float, float] | None = None,
    log: bool = False,
    monochrome: bool = False,
) -> Text:
    """`values[row, column]` at (x[column], y[row]), with y[0] at the bottom, and a scale.

    A value that is not finite shows as "?". If the columns do not fit, evenly spaced ones do.
    """
    table = np.asarray(values, float).reshape(len(y), len(x))
    scale = Axis.around(limits or table, log)
    shades = [Text(shade) for shade in "·░▒▓█"] if monochrome else [Text("█", c) for c in _HEAT]
    level = np.nan_to_num(scale.position(table).clip(0, 1) * len(shades)).astype(int)
    labels = [number(value, 3, compact=True) for value in y]
    margin = max([_LABEL_WIDTH, *map(len, labels)])
    room = max(1, width - margin - 1)
    shown = np.linspace(0, len(x) - 1, min(len(x), room)).round().astype(int)
    cell = min(6, room // max(1, len(shown)))

    lines = [Text(printable(title), "bold")] if title else []
    lines += [Text(printable(y_label), _FRAME)] if y_label else []
    for row in reversed(range(len(y))):
        line = Text.assemble((f"{labels[row]:>{margin}}┤", _FRAME))
        for column in shown:
            shade = shades[min(level[row, column], len(shades) - 1)]
            if np.isfinite(table[row, column]):
                line.append(shade.plain * cell, shade.style)
            else:
                line.append("?" * cell, _FRAME)
        lines.append(line)
    ruler = ""
    for index, column in enumerate(shown):
        label, start = number(x[column], 3, compact=True), margin + 1 + index * cell
        if len(ruler) < start - 1 and start + len(label) <= width:
            ruler = ruler.ljust(start) + label
    lines.append(Text(ruler, _FRAME))
    lines += [Text(" " * (margin + 1) + printable(x_label), _FRAME)] if x_label else []
    low, high = (number(scale.value(end), 3, compact=True) for end in (0, 1))
    bar = (Text(shade.plain * 2, shade.style) for shade in shades)
    lines.append(Text.assemble(" " * (margin + 1), f"{low} ", *bar, f" {high}"))
    return Text("\n").join(lines)
