"""Small windows over a page: a question, a choice, a name, a document, the help."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from rich.table import Table as Grid
from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from lac_core.errors import LacError
from lac_core.reports.tables.formats import printable
from lac_tui.widgets.field import Field
from lac_tui.widgets.table import Column, Line, Table
from lac_tui.widgets.words import Words, plain


def copy(app: App[Any], text: str) -> None:
    # A terminal that refuses OSC 52 does not say so.
    app.copy_to_clipboard(text)
    app.notify("Sent to your terminal's clipboard. In tmux this needs: set -g set-clipboard on")


class Dialog[Answer](ModalScreen[Answer | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]
    KEYS = "esc close"

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(id="window") as window:
            window.border_title = Content(printable(self.heading))
            window.border_subtitle = self.KEYS
            yield from self.body()

    def body(self) -> ComposeResult:
        raise NotImplementedError


class Confirm(Dialog[bool]):
    """Enter presses the focused button, which is Cancel if the act cannot be undone."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)"),
        Binding("n", "dismiss"),
        Binding("left,right", "app.focus_next"),
    ]
    KEYS = "y yes · n no"

    def __init__(self, heading: str, details: str, verb: str, *, final: bool = False) -> None:
        super().__init__(heading)
        self._details, self._verb, self._final = details, verb, final

    def body(self) -> ComposeResult:
        yield Static(plain(self._details))
        with Horizontal(id="buttons"):
            yield Button(self._verb, id="yes", compact=True)
            yield Button("Cancel", id="no", compact=True)

    def on_mount(self) -> None:
        self.query_one("#no" if self._final else "#yes").focus()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Choose(Dialog[str]):
    KEYS = "enter choose · esc cancel"

    def __init__(self, heading: str, options: Mapping[str, str], current: str = "") -> None:
        super().__init__(heading)
        self._options, self._current = options, current

    def body(self) -> ComposeResult:
        yield Table("options")

    def on_mount(self) -> None:
        table, columns = self.query_one(Table), [Column(""), Column("", stretch=8)]
        table.show(columns, [Line(name, (name, text)) for name, text in self._options.items()])
        table.go_to(self._current)

    def on_table_chosen(self, event: Table.Chosen) -> None:
        self.dismiss(str(event.table.key))


class Ask(Dialog[Any]):
    """Hands what is typed to `act`, and stays open with the reason if that refuses it."""

    KEYS = "enter confirm · esc cancel"

    def __init__(self, heading: str, hint: str, act: Callable[[str], object]) -> None:
        super().__init__(heading)
        self._hint, self._act = hint, act

    def body(self) -> ComposeResult:
        yield Field("answer")
        yield Words("hint", plain(self._hint, "dim"))

    @on(Field.Submitted)
    def _submit(self, event: Field.Submitted) -> None:
        try:
            self.dismiss(self._act(event.value.strip()))
        except LacError as error:
            self.query_one(Words).say(plain(str(error), "red"))


class Document(Dialog[None]):
    """Text to scroll through. It is read again every second, as a log grows."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "dismiss"), Binding("c", "copy")]
    KEYS = "↑↓ scroll · c copy · esc close"

    def __init__(self, heading: str, read: Callable[[], Text], *, from_end: bool = False) -> None:
        super().__init__(heading)
        self._read, self._from_end = read, from_end

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield Words("document")

    def on_mount(self) -> None:
        self._show()
        self.set_interval(1, self._show)

    def _show(self) -> None:
        view = self.query_one(VerticalScroll)
        if self._from_end and view.is_vertical_scroll_end:
            view.scroll_end(animate=False)
        self.query_one(Words).say(self._read())

    def action_copy(self) -> None:
        copy(self.app, self._read().plain)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark,f1", "dismiss")]
    KEYS = "↑↓ scroll · esc close"

    def __init__(self, keys: Sequence[tuple[str, str]], about: str) -> None:
        """`keys` holds each key as it is shown, and its meaning."""
        super().__init__("Help")
        self._keys, self._about = keys, about

    def body(self) -> ComposeResult:
        keys = Grid.grid(padding=(0, 2))
        for shown, meaning in self._keys:
            keys.add_row(Text(shown, "bold yellow"), Text(meaning))
        with VerticalScroll():
            yield Static(keys)
            yield Static(plain(f"\n{self._about}\n\n{_EVERYWHERE}"))


_EVERYWHERE = (
    "Lists take ↑ ↓ or j k, Page Up and Down, Home and End; Tab moves between them. F2 to F6 "
    "change the page even from a text field, and Esc goes back. Tabs, rows, plots and the keys "
    "in the last row can be clicked."
)
