"""A one-line input."""

from textual.widgets import Input


class Field(Input):
    def __init__(self, id: str, placeholder: str = "", value: str = "") -> None:
        super().__init__(value, placeholder, id=id, compact=True, max_length=2000)
        # A blinking cursor would send bytes for as long as the page is open.
        self.cursor_blink = False

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return key != "question_mark" and super().check_consume_key(key, character)
