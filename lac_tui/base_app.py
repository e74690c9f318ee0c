"""What pages need of the application: the runs as last read, messages, and one another."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textual import work

from lac_core.reports.groups import Overview
from lac_core.reports.tables.formats import printable
from lac_tui import tree
from lac_tui.background import Command
from lac_tui.type_ahead import TypeAheadApp


class BaseApp(TypeAheadApp):
    """Knows pages only by name, so that they can import it."""

    def __init__(self, root: Path, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self.root = root
        self.overview = Overview()
        #: What the dashboard's cursor is on. The other pages start from it.
        self.selection: tree.Node | None = None
        self._look_again = threading.Event()

    @property
    def is_closing(self) -> bool:
        """From then on, a page may lack any of its widgets."""
        return not self.is_running or self.return_code is not None

    def look_again(self) -> None:
        """Read the run folder now, as after changing it."""
        self._look_again.set()

    def tell(self, text: str, failed: bool = False) -> None:
        lines = "\n".join(map(printable, text.splitlines()[-8:]))
        if failed:
            self.notify(lines, severity="error", timeout=12, markup=False)
        else:
            self.notify(lines, timeout=4, markup=False)

    @work
    async def start_training(self, arguments: Sequence[str], experiment: str | None = None) -> None:
        """`lac run` or `lac resume`, detached. The dashboard then moves to `experiment`."""
        outcome = await Command([*arguments, "--detach"]).outcome()
        self.look_again()
        # The last line tells how to watch from a shell.
        said = outcome.messages[:-1] if outcome.succeeded else outcome.messages
        self.tell("\n".join(said), failed=not outcome.succeeded)
        if outcome.succeeded and experiment:
            await self.reveal((experiment,))

    async def open_page(self, name: str) -> Any:
        await self.switch_mode(name)
        return self.get_screen_stack(name)[0]

    async def reveal(self, key: tuple[str, ...]) -> None:
        (await self.open_page("dashboard")).reveal(key)
