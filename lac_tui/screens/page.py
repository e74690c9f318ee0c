"""What the five pages share: the bars, the keys that switch between them, and help."""

from collections.abc import Iterator
from typing import ClassVar, cast

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.screen import Screen

from lac_tui.base_app import BaseApp
from lac_tui.widgets.bars import KeyBar, TopBar

#: Titles by module.
PAGES = {
    "dashboard": "Runs",
    "new_run": "New",
    "compare": "Compare",
    "replay": "Replay",
    "evidence": "Evidence",
}
PAGE_KEYS = {str(number): name for number, name in enumerate(PAGES, 1)}


def key(
    keys: str, action: str, meaning: str, footer: str = "", shown_as: str | None = None
) -> Binding:
    """One declaration feeds the key, the help, the palette and, given a word, the footer."""
    return Binding(keys, action, footer or meaning, bool(footer), shown_as, tooltip=meaning)


class Page(Screen[None]):
    #: Shown above the keys in the help.
    ABOUT = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            key(f"{number},f{int(number) + 1}", f"open('{name}')", f"Go to {PAGES[name]}")
            for number, name in PAGE_KEYS.items()
        ),
        Binding("escape", "back", show=False),
        Binding("question_mark,f1", "help", show=False, priority=True, tooltip="Help"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._styled_for = self.app.theme

    @property
    def lac(self) -> BaseApp:
        return cast(BaseApp, self.app)

    @property
    def is_wide(self) -> bool:
        return self.has_class("-wide")

    def compose(self) -> ComposeResult:
        yield TopBar()
        yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def update(self) -> None:
        """Bring the page up to date with the run folder."""

    def enter(self) -> None:
        """Called when the user comes from another page."""

    def catch_up(self) -> None:
        if self.is_mounted and self.is_current and not self.lac.is_closing:
            self.query_one(TopBar).show(PAGES, self.lac.overview)
            self.update()
            self.query_one(KeyBar).show()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        # Textual would style every widget again.
        event.refresh_styles, self._styled_for = self._styled_for != self.app.theme, self.app.theme
        self.catch_up()

    def on_resize(self) -> None:
        self.call_after_refresh(self.catch_up)

    def commands(self, applicable_only: bool = True) -> Iterator[tuple[str, Binding, DOMNode]]:
        """The keys that explain themselves: as displayed, their binding, and who acts on them."""
        for owner, declared in (
            (self, self.BINDINGS),
            (self, Page.BINDINGS),
            (self.app, self.app.BINDINGS),
        ):
            for binding in declared:
                assert isinstance(binding, Binding)
                applies = owner.check_action(binding.action.partition("(")[0], ())
                if binding.tooltip and (applies or not applicable_only):
                    first = Binding(binding.key.partition(",")[0], binding.action)
                    yield self.app.get_key_display(first), binding, owner

    async def action_open(self, name: str) -> None:
        if name != self.app.current_mode:
            (await self.lac.open_page(name)).enter()

    async def action_back(self) -> None:
        await self.action_open("dashboard")

    def action_help(self) -> None:
        from lac_tui.screens.dialogs import Help

        commands = self.commands(applicable_only=False)
        keys = [(shown, binding.tooltip) for shown, binding, _ in commands]
        self.app.push_screen(Help(keys, self.ABOUT))
