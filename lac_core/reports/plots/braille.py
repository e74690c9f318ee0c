"""The only door to plotext, which aborts the process on a NaN or a far-off point."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lac_core.reports.plots.axis import Floats

#: The owner of a cell that no stroke crosses.
NOBODY = -1

_PIECE = re.compile(r"(?:\x1b\[(?:38;2;(\d+);(\d+);0|[\d;]*)m)+([^\x1b]*)")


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

    characters: list[list[str]]
    owners: list[list[int]]


def rasterise(strokes: Sequence[Stroke], width: int, height: int, ticks: Ticks | None) -> Grid:
    """Draw the strokes, back to front. `ticks` adds a left and a lower axis. Thread-safe."""
    import plotext

    # The public figure is one global, and is clamped to the size of the real terminal.
    terminal = type(plotext.terminal)()
    terminal.limit(False, False)
    figure = terminal._master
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
    return _parse(figure.build().string())


def _parse(output: str) -> Grid:
    grid = Grid([], [])
    for line in output.removesuffix("\n").split("\n"):
        characters: list[str] = []
        owners: list[int] = []
        for high, low, text in _PIECE.findall(f"\x1b[0m{line}"):
            characters += text
            owners += [int(high) * 256 + int(low) if high else NOBODY] * len(text)
        grid.characters.append(characters)
        grid.owners.append(owners)
    return grid
