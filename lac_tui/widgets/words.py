"""Text that wraps, and is never read as markup."""

from rich.text import Text
from textual.widgets import Static

from lac_core.reports.tables.formats import printable


def plain(text: str, style: str = "") -> Text:
    return Text.assemble(("\n".join(map(printable, text.splitlines())), style))


class Words(Static):
    """Repaints only when its text changes, and takes no room while it has none."""

    def __init__(self, id: str, text: Text | None = None) -> None:
        self.text = text or Text()
        super().__init__(self.text, id=id, classes="" if text else "-silent")

    def say(self, text: Text) -> None:
        if text != self.text:
            self.text = text
            self.set_class(not text, "-silent")
            self.update(text)
