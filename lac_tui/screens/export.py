"""Export rows in any format of the command line, to a file or the clipboard."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from lac_core.reports.tables.formats import Format
from lac_tui.screens.dialogs import Dialog, copy
from lac_tui.widgets.field import Field
from lac_tui.widgets.table import Column, Line, Table
from lac_tui.widgets.words import Words, plain

_SUFFIXES = {Format.TEXT: ".txt", Format.LATEX: ".tex"}
_PREVIEW_LINES = 40


class Export(Dialog[None]):
    AUTO_FOCUS = "#file"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("ctrl+y", "copy"),
    ]
    KEYS = "↑↓ format · enter write file · ^y clipboard · esc cancel"

    def __init__(self, name: str, text_in: Callable[[Format], str]) -> None:
        super().__init__("Export")
        self._stem, self._text_in = name, text_in
        self._warned_about: Path | None = None

    def body(self) -> ComposeResult:
        yield Table("format", led=True)
        yield Words("preview")
        yield Field("file", value=f"{self._stem}.txt")
        yield Words("problem")

    def on_mount(self) -> None:
        table = self.query_one(Table)
        table.show([Column("format")], [Line(form, (form.value,)) for form in Format])
        self._show_format()

    @property
    def _format(self) -> Format:
        return Format(str(self.query_one(Table).key))

    @property
    def _text(self) -> str:
        return self._text_in(self._format)

    @on(Table.Moved)
    def _show_format(self) -> None:
        field, preview = self.query_one(Field), self._text.splitlines()[:_PREVIEW_LINES]
        self.query_one("#preview", Words).say(plain("\n".join(preview)))
        stem = field.value.removesuffix(Path(field.value).suffix)
        field.value = stem + _SUFFIXES.get(self._format, f".{self._format}")

    def action_move(self, by: int) -> None:
        self.query_one(Table).action_move(by)

    def action_copy(self) -> None:
        copy(self.app, self._text)
        self.dismiss()

    @on(Field.Submitted)
    def _write(self, event: Field.Submitted) -> None:
        problem, path = self.query_one("#problem", Words), Path(event.value.strip())
        try:
            path = path.expanduser()
            if path.is_file() and path != self._warned_about:
                self._warned_about = path
                problem.say(plain(f"{path} exists. Press Enter again to replace it.", "yellow"))
                return
            path.write_text(self._text, encoding="utf-8")
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", error)
            problem.say(plain(f"Cannot write {path}: {cause}. Give another path.", "red"))
            return
        self.notify(f"Wrote {path}.", markup=False)
        self.dismiss()
