"""The only door to plotext, which aborts the process on a NaN or a far-off point."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lac_core.reports.plots.axis import Floats

#: The owner of a cell that no stroke crosses.
NOBODY = -1

#: plotext has one figure.
_FIGURE_LOCK = threading.Lock()


class Stroke(NamedTuple):
    """Points in the unit square, with y pointing up. `owner` marks the cells that they cross."""

    x: Floats
    y: Floats
    owner: int
    joined: bool = True
    marker: str = "braille"


class Ticks(NamedTuple):
    """Labels by position in the unit square."""

    x: Mapping[float, str]
    y: Mapping[float, str]


class Grid(NamedTuple):
    """Characters and their owners, by row and column."""

    characters: list[str]
    owners: list[list[int]]


def rasterise(strokes: Sequence[Stroke], width: int, height: int, ticks: Ticks | None) -> Grid:
    """Draw the strokes, back to front. `ticks` adds a left and a lower axis. Thread-safe."""
    with _FIGURE_LOCK:
        matrix = _built(strokes, width, height, ticks)
    rows = matrix.string(colorless=True).removesuffix("\n").split("\n")
    owners = [[NOBODY] * len(row) for row in rows]
    left, bottom = (0, height) if ticks is None else (rows[-2].find("└") + 1, height - 2)
    only_owner = strokes[0].owner if len({stroke.owner for stroke in strokes}) == 1 else None
    for y, row in enumerate(rows[:bottom]):
        for x in range(left, len(row)):
            if row[x] != " ":
                # Asking for a cell's colour takes a few calls into plotext's library.
                owners[y][x] = _owner(matrix.get(y, x)) if only_owner is None else only_owner
    return Grid(rows, owners)


def _owner(pixel: Any) -> int:
    colour = pixel.foreground()
    return 256 * colour[0] + colour[1] if colour else NOBODY


def _built(strokes: Sequence[Stroke], width: int, height: int, ticks: Ticks | None) -> Any:
    import plotext

    # Otherwise a figure is clamped to the size of the real terminal.
    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.plot_size(width, height)
    figure.theme("colorless")
    figure.axes(False)
    for name, labels, side in zip("xy", ticks or ({}, {}), ("lower", "left"), strict=True):
        figure.axes(ticks is not None, axis=name, side=side)
        ruler = figure.ruler(name).lim(0, 1).alignment(lim="edge").frequency(0)
        if labels:
            ruler.ticks(list(labels), list(labels.values()))
    for stroke in strokes:
        known = np.isfinite(stroke.x) & np.isfinite(stroke.y)
        if known.any():
            x, y = (values[known].clip(-2, 3).tolist() for values in (stroke.x, stroke.y))
            # The colour only carries the owner through to the output.
            pixel = plotext.pixel(foreground=(*divmod(stroke.owner, 256), 0))
            signal = figure.signal(x, y, marker=plotext.marker(stroke.marker, pixel))
            figure.draw(signal.lines() if stroke.joined else signal)
    return figure.build()
