"""Choose a preset, change its settings, and launch."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical

from lac_core.config.request import Request
from lac_core.errors import UsageError
from lac_core.reports.tables.formats import count
from lac_tui import form
from lac_tui.background import Command, in_thread
from lac_tui.screens.dialogs import Ask, Confirm, copy
from lac_tui.screens.page import PAGE_KEYS, Page, key
from lac_tui.widgets.field import Field
from lac_tui.widgets.table import Table
from lac_tui.widgets.words import Words, plain

_TYPING_PAUSE = 0.4


class NewRunPage(Page):
    ABOUT = (
        "Type to search the presets, or the path of a TOML file, and press Enter. Your own are "
        "those in ./presets.\n\nAn empty field keeps the preset's value. Several values make a "
        "sweep: a list (0.1,0.5,1.0), an inclusive range (0.1:1.5:0.1) or, for layers, "
        "[64,64],[128,128]. Several sweeps are crossed."
    )
    AUTO_FOCUS = "#search"
    BINDINGS: ClassVar[list[BindingType]] = [
        replace(key("enter", "edit", "Edit this preset's settings", "settings"), priority=True),
        replace(key("enter", "launch", "Launch the runs", "launch"), priority=True),
        key("escape", "back", "Back to the presets, then to the runs", "back"),
        key("ctrl+s", "save", "Save these settings as a preset", "save preset"),
        key("ctrl+y", "copy", "Copy the equivalent command", "copy command"),
        key("ctrl+t", "try_plant", "Try the environment, and estimate the time", "try plant"),
        Binding("up,shift+tab", "move(-1)", show=False),
        Binding("down,tab", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._preset = "demo"
        self._typed: dict[str, str] = {}
        self._review = form.Review(self.request, None, {}, {})
        self._estimate = Text()

    def body(self) -> ComposeResult:
        with Container(id="panes"):
            with Vertical(id="choice"):
                yield Field("search", "Search presets, or give a TOML file")
                yield Table("presets", led=True)
            with Vertical(id="settings"):
                with Container(id="sheet"):
                    yield Table("form", led=True)
                    yield Field("entry")
                yield Words("help")
        yield Words("summary")

    @property
    def request(self) -> Request:
        return Request(self._preset, {name: text for name, text in self._typed.items() if text})

    def on_mount(self) -> None:
        if not self.lac.is_closing:
            self._search()
            self.update()

    def enter(self) -> None:
        self._list_presets()
        self._check()

    def choose(self, preset: str) -> None:
        self.query_one("#search", Field).value = preset
        self.action_edit()

    def _list_presets(self) -> None:
        lines = form.matching(self.query_one("#search", Field).value)
        self.query_one("#presets", Table).show(form.PRESET_COLUMNS, lines)

    @on(Field.Changed, "#search")
    def _search(self) -> None:
        table, query = self.query_one("#presets", Table), self.query_one("#search", Field).value
        if page := PAGE_KEYS.get(query):
            # The numbers in the top bar must work here too, and no preset begins with one.
            self.query_one("#search", Field).clear()
            self.call_later(self.action_open, page)
            return
        self._list_presets()
        table.action_move(-table.cursor)
        self._take_preset()

    @on(Table.Moved, "#presets")
    def _take_preset(self) -> None:
        table = self.query_one("#presets", Table)
        # With no match, the core names the nearest preset or says what is wrong with the file.
        self._preset = str(table.key or self.query_one("#search", Field).value.strip())
        self._check()

    @on(Field.Changed, "#entry")
    def _type(self, event: Field.Changed) -> None:
        name, text = self._field, event.input.value.strip()
        if text != self._typed.get(name, ""):
            # Last in the order, so that a clash between fields is blamed on this one.
            self._typed = {k: v for k, v in self._typed.items() if k != name} | {name: text}
            self._check()

    @work(exclusive=True, group="check")
    async def _check(self, try_plant: bool = False) -> None:
        request = self.request
        self._review = review = await in_thread(partial(form.review, request))
        may_try = review.plan is not None and (try_plant or review.is_built_in)
        waiting = (
            "Estimating the time…"
            if may_try
            else "^t runs your plant briefly, to estimate the time."
        )
        self._estimate = plain(waiting, "dim")
        self.catch_up()
        if (
            may_try
            and self.is_current
            and (self.has_class("-editing") or self.is_wide or try_plant)
        ):
            await asyncio.sleep(0 if try_plant else _TYPING_PAUSE)
            command = Command([*request.arguments(self.lac.root), "--dry-run"])
            try:
                outcome = await command.outcome()
            finally:
                command.kill()
            *notes, last = outcome.messages or [""]
            last = last.removeprefix(f"{count(review.runs, 'run')}, ")
            self._estimate = plain("\n".join([last, *notes]), "" if outcome.succeeded else "red")
            self.update()

    def update(self) -> None:
        review = self._review
        table, editing = self.query_one("#form", Table), self.has_class("-editing")
        table.show(form.columns(Path(self._preset).name), form.lines(review))
        table.set_class(editing, "-led")
        self.query_one("#presets").set_class(not editing, "-led")
        self.query_one("#help", Words).say(form.explanation(self._field, review))
        estimate = self._estimate if editing or self.is_wide else plain(review.description, "dim")
        self.query_one("#summary", Words).say(form.summary(review, self.lac.root, estimate))
        self._place_entry()

    @property
    def _field(self) -> str:
        return str(self.query_one("#form", Table).key or form.FIELDS[0])

    @on(Table.Scrolled, "#form")
    def _place_entry(self) -> None:
        """One input lies over the value under the cursor: forty would be slow to open."""
        table, entry = self.query_one("#form", Table), self.query_one("#entry", Field)
        if table.cursor not in table.in_view and table.size.height:
            table.action_move(
                min(table.in_view, key=lambda i: abs(i - table.cursor), default=0) - table.cursor
            )
        entry.styles.offset = (table.offset_of(1), table.cursor - int(table.scroll_y) + 1)
        entry.styles.width = table.widths.get(1, 1)
        entry.placeholder = self._review.inherited.get(self._field, "")

    @on(Table.Moved, "#form")
    @on(Table.Chosen, "#form")
    def _enter_field(self) -> None:
        entry = self.query_one("#entry", Field)
        with entry.prevent(Field.Changed):
            entry.value = self._typed.get(self._field, "")
        entry.action_end()
        self.action_edit()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.set_class(event.widget.id == "entry", "-editing")
        self.catch_up()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("launch", "save", "try_plant"):
            return self.has_class("-editing")
        return action != "edit" or not self.has_class("-editing")

    def action_move(self, by: int) -> None:
        self.query_one("#form" if self.has_class("-editing") else "#presets", Table).action_move(by)
        if self.has_class("-editing"):
            # At once: keys that are already on their way belong to the next field.
            self._enter_field()

    @on(Table.Chosen, "#presets")
    def action_edit(self) -> None:
        if not self.has_class("-editing"):
            self.add_class("-editing")
            self.set_focus(self.query_one("#entry"))
            self._check()
        self.catch_up()

    async def action_back(self) -> None:
        if self.has_class("-editing"):
            self.remove_class("-editing")
            self.set_focus(self.query_one("#search"))
        else:
            await super().action_back()

    def action_try_plant(self) -> None:
        self._check(try_plant=True)

    def action_copy(self) -> None:
        try:
            copy(self.app, self.request.command(self.lac.root))
        except UsageError as error:
            self.lac.tell(str(error), failed=True)

    @work
    async def action_save(self) -> None:
        dialog = Ask(
            "Save as a preset", "Name it; it goes to ./presets/NAME.toml.", self.request.save
        )
        if await self._sound_review() and (path := await self.app.push_screen_wait(dialog)):
            self.lac.tell(f"Saved. From a shell: lac run --preset {path}")
            self._list_presets()

    @work(exclusive=True, group="launch")
    async def action_launch(self) -> None:
        if not (review := await self._sound_review()) or not review.plan:
            return
        root, heading = self.lac.root, f"Launch {count(review.runs, 'run')}?"
        details = f"{review.request.command(root)}\n\nTraining goes on if you quit."
        if await self.app.push_screen_wait(Confirm(heading, details, "Launch")):
            self.workers.cancel_group(self, "check")
            self._estimate = plain("Launching…", "bold")
            self.update()
            await self.lac.start_training(review.request.arguments(root), review.plan.name).wait()
            self._estimate = Text()
            self.update()

    async def _sound_review(self) -> form.Review | None:
        """The review of what is typed now, or else a jump to its first mistake."""
        review = await in_thread(partial(form.review, self.request))
        for name, mistake in review.mistakes.items():
            self.query_one("#form", Table).go_to(name)
            self.lac.tell(mistake, failed=True)
            return None
        return review
