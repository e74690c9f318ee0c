"""The application: its pages, its global keys, and the thread that follows the run folder."""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.command import Provider
from textual.message import Message
from textual.screen import Screen

from lac_core.reports.groups import Overview
from lac_core.reports.monitor import Monitor
from lac_tui import themes, tree
from lac_tui.background import in_thread
from lac_tui.base_app import BaseApp
from lac_tui.screens.page import PAGES, Page

POLL_SECONDS = 1.0


def _page(module: str) -> Callable[[], Screen[Any]]:
    """Pages load when they are first opened, so that the first paint waits for only one."""
    name = f"{module.title().replace('_', '')}Page"
    return lambda: getattr(import_module(f"lac_tui.screens.{module}"), name)()


def _load_pages() -> None:
    for module in PAGES:
        import_module(f"lac_tui.screens.{module}")
    import_module("lac_tui.form").offers()
    # A search for garbage among all these modules would hold up a key for 80 ms.
    gc.freeze()


def _commands() -> type[Provider]:
    from lac_tui.palette import Commands

    return Commands


class Looked(Message):
    def __init__(self, overview: Overview) -> None:
        super().__init__()
        self.overview = overview


class LacApp(BaseApp):
    TITLE = "lac"
    CSS_PATH = "app.tcss"
    MODES: ClassVar = {module: _page(module) for module in PAGES}
    COMMANDS: ClassVar = {_commands}
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (40, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,ctrl+c", "quit", "quit", False, tooltip="Quit; training goes on"),
        Binding("t", "switch_theme", "theme", False, tooltip="Switch between dark and light"),
    ]

    def __init__(self, root: Path, theme: str | None = None) -> None:
        # Otherwise NO_COLOR turns the terminal's own colours into black on black.
        super().__init__(root, ansi_color="NO_COLOR" in os.environ or None)
        self._has_loaded, self._styled_for = False, ""
        self.animation_level = "none"
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.ansi_theme_dark = themes.named_colours(themes.DARK)
        self.ansi_theme_light = themes.named_colours(themes.LIGHT)
        self.theme = themes.COLOURLESS if self.no_color else theme or themes.preferred()

    async def on_mount(self) -> None:
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        await self.switch_mode("dashboard")
        self.call_after_refresh(threading.Thread(target=self._follow, daemon=True).start)

    def on_unmount(self) -> None:
        self.look_again()

    def refresh_css(self, animate: bool = True) -> None:
        # Textual would parse every rule again, three times for each page that is opened.
        if self._styled_for != self.theme:
            self._styled_for = self.theme
            super().refresh_css(animate)

    def delay_update(self, delay: float = 0.01) -> None:
        # Textual holds back a new page for 50 ms.
        super().delay_update(delay)

    def _follow(self) -> None:
        # Now, while there is nothing on the screen that a key could act on.
        for module in (
            "plotext",
            "lac_core.reports.statistics.inference",
            "lac_core.reports.tables.thesis",
        ):
            import_module(module)
        monitor, last_complaint = Monitor(self.root, self.give_way), ""
        while not self.is_closing:
            self._look_again.clear()
            try:
                for overview in monitor.poll():
                    # Groups keep what they compute, so it is computed here and not on a key.
                    for group in (g for each in overview.experiments for g in each.conditions):
                        _ = group.so_far, group.thesis
                    self.post_message(Looked(overview))
            except Exception as error:
                complaint = f"Cannot read {self.root}: {error!r}"
                if complaint != last_complaint:
                    self.tell(complaint, failed=True)
                last_complaint = complaint
            self._look_again.wait(POLL_SECONDS)

    def on_looked(self, message: Looked) -> None:
        if message.overview.complete and not self._has_loaded:
            self._has_loaded = True
            self.set_timer(0.3, self._prepare_pages)
        self.overview = message.overview
        if self.current_mode != "dashboard":
            self.selection = tree.again(self.selection, self.overview)
        if isinstance(self.screen, Page):
            self.screen.catch_up()

    @work
    async def _prepare_pages(self) -> None:
        """With the curves on screen, the other pages can get ready for their first visit."""
        await in_thread(_load_pages)
        for name in PAGES:
            await in_thread(self.give_way)
            if not self.is_closing:
                await self._init_mode(name)

    def action_switch_theme(self) -> None:
        if not self.no_color:
            self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name
            themes.remember(self.theme)
            if isinstance(self.screen, Page):
                self.screen.catch_up()
