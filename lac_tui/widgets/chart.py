"""A plot under its title, drawn off the thread that answers keys."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events, work
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from lac_core.reports.plots.charts import Lines
from lac_core.reports.plots.terminal_plot import SMALLEST_PLOT, Drawing, draw, legend
from lac_core.reports.tables.formats import printable
from lac_tui import themes
from lac_tui.background import in_thread


def _fingerprint(plot: Lines) -> object:
    """Equal for plots that look the same. Curves hold arrays, which do not compare as a whole."""
    arrays = (a for c in plot.curves for a in (c.x, c.y, c.low, c.high) if a is not None)
    numbers = b"".join(np.asarray(array, float).tobytes() for array in arrays)
    return replace(plot, curves=()), numbers, [(c.colour, c.label) for c in plot.curves]


class Canvas(Widget):
    """Shows rows of segments, and repaints those that change."""

    ALLOW_SELECT = False
    _rows: Sequence[list[Segment]] = ()
    _laid_out_for, _base = Size(), Style()

    def lay_out(self) -> None:
        """Put rows that suit the present size."""

    def render_lines(self, crop: Region) -> list[Strip]:
        # As in Table, Resize events cannot be relied on.
        if self.size != self._laid_out_for:
            self._laid_out_for = self.size
            self.lay_out()
        # Too slow to look up for every line.
        self._base = self.rich_style
        return super().render_lines(crop)

    def put(self, rows: Sequence[list[Segment]]) -> None:
        self._laid_out_for = self.size
        old, self._rows, width = self._rows, rows, self._laid_out_for.width
        for y in range(max(len(old), len(rows))):
            if old[y : y + 1] != rows[y : y + 1]:
                self.refresh(Region(0, y, width, 1))

    def segments(self, text: Text) -> list[Segment]:
        return [part for part in text.render(self.app.console) if part.text]

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else []
        strip = Strip(Segment.apply_style(row, self._base))
        return strip.adjust_cell_length(self._laid_out_for.width, self._base)


class Chart(Canvas):
    class Pointed(Message):
        def __init__(self, chart: Chart, x: float) -> None:
            super().__init__()
            self.chart, self.x = chart, x

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.plot = Lines()
        self._cursor: float | None = None
        self._drawing: Drawing | None = None
        self._heading: list[list[Segment]] = []
        self._drawn: object = None
        self._is_drawing = False

    def show(self, plot: Lines, cursor: float | None = None) -> None:
        self.plot = plot
        if cursor != self._cursor:
            self._cursor = cursor
            self._compose_rows()
        if not self._is_drawing and self._wanted() != self._drawn:
            self._is_drawing = True
            # The rest of the page is painted sooner if it has the interpreter to itself.
            self.call_after_refresh(self._draw)

    def lay_out(self) -> None:
        self.show(self.plot, self._cursor)

    def on_click(self, event: events.Click) -> None:
        if self._drawing and (spot := event.get_content_offset(self)):
            self.post_message(self.Pointed(self, self._drawing.x_at(spot.x)))

    def _wanted(self) -> object:
        return _fingerprint(self.plot), self.size, themes.look(self.app)

    @work
    async def _draw(self) -> None:
        # Plots that are replaced before their turn, as when a key repeats, are never drawn.
        while (wanted := self._wanted()) != self._drawn:
            plot, look, (width, height) = self.plot, themes.look(self.app), self.size
            ys = np.concatenate([[], *(np.asarray(curve.y, float) for curve in plot.curves)])
            # A log axis would hide negative values, such as the costs of a reward task.
            log = plot.log and bool((ys > 0).any() and not (ys < 0).any())
            drawing = None
            if np.isfinite(ys).any() and width >= SMALLEST_PLOT[0] and height > SMALLEST_PLOT[1]:
                axes = partial(draw, x_limits=plot.x_limits, y_limits=plot.y_limits)
                drawing = await in_thread(
                    partial(axes, plot.curves, width, height - 1, look, log=log, log_x=plot.log_x)
                )
            notes = " · ".join(filter(None, ["log" if log else "", printable(plot.note)]))
            title = Text.assemble(" ", (printable(plot.title), "bold"), "  ", (notes, "dim"))
            if keys := legend(plot.curves, look):
                title = Text.assemble(title, "  " if notes else "", keys)
            self._heading = [self.segments(title)]
            if drawing is None:
                hint = "Too small to draw" if np.isfinite(ys).any() else plot.when_empty
                self._heading += [[]] * (height // 2 - 1)
                self._heading.append([Segment(printable(hint).center(width), Style(dim=True))])
            self._drawing, self._drawn = drawing, wanted
            self._compose_rows()
        self._is_drawing = False

    def _compose_rows(self) -> None:
        rows = self._drawing.rows if self._drawing else []
        if self._drawing and self._cursor is not None:
            column = self._drawing.column_of(self._cursor)
            rows = [*(_crossed(row, column) for row in rows[:-2]), *rows[-2:]]
        self.put([*self._heading, *rows])


def _crossed(row: list[Segment], column: int) -> list[Segment]:
    """The row with the cursor's line, which passes behind the curves."""
    before, (cell, *_), after = Segment.divide(row, [column, column + 1, 1 << 16])
    if cell.text in " ░":
        cell = Segment("│", (cell.style or Style()).background_style)
    return [*before, cell, *after]
