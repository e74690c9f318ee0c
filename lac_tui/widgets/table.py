"""A table that repaints only the rows that changed, and drops spare columns when it is narrow."""

from collections.abc import Hashable, Sequence
from typing import ClassVar, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from lac_core.reports.tables.formats import printable

GAP = 2


class Cell(NamedTuple):
    """Text is never read as markup."""

    text: str
    style: str = ""


class Column(NamedTuple):
    title: str
    right: bool = False
    #: If not 0, the column takes what room is left, and may shrink to this width.
    stretch: int = 0
    #: If not 0, the column is left out when room is short, highest first, equals together.
    spare: int = 0
    least: int = 0
    #: Shorten in the middle, since names of conditions differ at their ends.
    keep_end: bool = False


class Line(NamedTuple):
    #: The cursor stays on its key when lines come and go.
    key: Hashable
    cells: tuple[Cell | str, ...]


class Table(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar = {"table--header", "table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "turn_page(-1)", show=False),
        Binding("pagedown", "turn_page(1)", show=False),
        Binding("home,g", "move(-1000000)", show=False),
        Binding("end,G", "move(1000000)", show=False),
        Binding("enter,space", "choose", show=False),
    ]

    class Event(Message):
        def __init__(self, table: Table, column: int = 0) -> None:
            super().__init__()
            self.table, self.column = table, column

        @property
        def control(self) -> Table:
            return self.table

    class Moved(Event):
        """The user moved the cursor."""

    class Chosen(Event):
        """Enter, Space, or a click on the line under the cursor."""

    class HeaderClicked(Event): ...

    class Scrolled(Event):
        """Other lines are in view."""

    def __init__(self, id: str, led: bool = False) -> None:
        """A table that is `led` leaves the focus to a text field, whose page moves the cursor."""
        super().__init__(id=id, classes="-led" if led else "")
        self.can_focus = not led
        self.columns: Sequence[Column] = ()
        self.lines: Sequence[Line] = ()
        self.cursor = 0
        self._painted_size, self._base = Size(), Style()
        #: Widths of the columns that fit, by index.
        self.widths: dict[int, int] = {}

    @property
    def key(self) -> Hashable | None:
        return self.lines[self.cursor].key if self.lines else None

    @property
    def in_view(self) -> range:
        top = int(self.scroll_y)
        return range(top, min(len(self.lines), top + max(1, self.size.height - 1)))

    def show(self, columns: Sequence[Column], lines: Sequence[Line]) -> None:
        if (columns, lines) == (self.columns, self.lines):
            return
        before = (self.columns, self.widths, len(self.lines), self.cursor)
        old, key = self.lines, self.key
        self.columns, self.lines = columns, lines
        nearest = max(0, min(self.cursor, len(lines) - 1))
        self.cursor = next((i for i, line in enumerate(lines) if line.key == key), nearest)
        self._fit()
        if before == (columns, self.widths, len(lines), self.cursor):
            self._repaint(*(index for index in self.in_view if lines[index] != old[index]))
            return
        self.virtual_size = Size(0, len(lines) + 1)
        self.refresh()
        if self.cursor != before[-1]:
            self.call_after_refresh(self._scroll_to_cursor)

    def go_to(self, key: Hashable) -> bool:
        """Put the cursor on a key, if it is here."""
        for index, line in enumerate(self.lines):
            if line.key == key:
                self.action_move(index - self.cursor)
                self.call_after_refresh(self._scroll_to_cursor)
                return True
        return False

    def offset_of(self, column: int) -> int:
        return 1 + sum(width + GAP for index, width in self.widths.items() if index < column)

    def action_move(self, by: int) -> None:
        before, self.cursor = self.cursor, max(0, min(self.cursor + by, len(self.lines) - 1))
        if self.cursor != before:
            self._repaint(before, self.cursor)
            self._scroll_to_cursor()
            self.post_message(self.Moved(self))

    def action_turn_page(self, direction: int) -> None:
        self.action_move(direction * len(self.in_view))

    def action_choose(self) -> None:
        if self.lines:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) is None:
            return
        index = int(self.scroll_y) + spot.y - 1
        if spot.y == 0:
            passed = [column for column in self.widths if self.offset_of(column) <= spot.x + 1]
            self.post_message(self.HeaderClicked(self, max(passed, default=0)))
        elif index < len(self.lines):
            # The first cells hold the mark that folds or ticks a line.
            is_chosen = index == self.cursor or spot.x < 4
            self.action_move(index - self.cursor)
            if is_chosen:
                self.action_choose()

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual sends no Resize to a widget whose size was read while its layout was pending.
        if self.size != self._painted_size:
            self._painted_size = self.size
            self._fit()
            self.call_later(self._scroll_to_cursor)
            self.post_message(self.Scrolled(self))
        self._base = self.rich_style
        return super().render_lines(crop)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Scrolled(self))

    def render_line(self, y: int) -> Strip:
        style, index = self._base, int(self.scroll_y) + y - 1
        cells: Sequence[Cell | str] = ()
        if y == 0:
            style = self.get_component_rich_style("table--header")
            cells = [column.title for column in self.columns]
        elif index < len(self.lines):
            cells = self.lines[index].cells
            if index == self.cursor:
                style += self.get_component_rich_style("table--cursor")
        is_lit = y and index == self.cursor and (self.has_focus or self.has_class("-led"))
        segments = [Segment(" ", style)]
        for column, width in self.widths.items() if cells else ():
            text, own = _as_cell(cells[column])
            text = _fitted(printable(text), width, self.columns[column]) + " " * GAP
            # Dim text is hard to read on the cursor.
            own = own.removeprefix("dim") if is_lit else own
            segments.append(Segment(text, style + Style.parse(own or "none")))
        return Strip(segments).adjust_cell_length(self._painted_size.width, style)

    def _repaint(self, *indices: int) -> None:
        for index in indices:
            self.refresh(Region(0, index + 1 - int(self.scroll_y), self.size.width, 1))

    def _scroll_to_cursor(self) -> None:
        top = min(self.cursor, max(self.scroll_y, self.cursor + 2 - self.size.height))
        if self.size.height:
            self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def _fit(self) -> None:
        wanted = {}
        for index, column in enumerate(self.columns):
            cells = (cell_len(_as_cell(line.cells[index]).text) for line in self.lines)
            if width := max(column.least, *cells, 0 if self.lines else 1):
                wanted[index] = max(width, cell_len(column.title))
        widths = {i: min(width, self.columns[i].stretch or width) for i, width in wanted.items()}

        def room() -> int:
            # Two margins and the scroll bar take one cell more than the gap after the last.
            return self._painted_size.width - 1 - sum(width + GAP for width in widths.values())

        spare = sorted({column.spare for column in self.columns} - {0})
        while room() < 0 and spare:
            rank = spare.pop()
            widths = {i: width for i, width in widths.items() if self.columns[i].spare != rank}
        for index in widths:
            widths[index] += max(0, min(room(), wanted[index] - widths[index]))
        self.widths = widths


def _as_cell(cell: Cell | str) -> Cell:
    return Cell(cell) if isinstance(cell, str) else cell


def _fitted(text: str, width: int, column: Column) -> str:
    if (length := cell_len(text)) > width:
        end = set_cell_size(text[::-1], width // 2)[::-1] if column.keep_end else ""
        return set_cell_size(text, width - 1 - cell_len(end)) + "…" + end
    return " " * (width - length) + text if column.right else text + " " * (width - length)
