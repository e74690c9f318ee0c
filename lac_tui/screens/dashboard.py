"""The live dashboard: the list of runs, their curves, and statistics across seeds."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical

from lac_core.errors import LacError
from lac_core.reports.groups import Group
from lac_core.reports.tables.formats import count
from lac_core.store.status import State
from lac_tui import descriptions, themes, tree
from lac_tui.background import in_thread
from lac_tui.figures import ABOUT_STATISTICS, STATISTICS, Entry, statistics_cells
from lac_tui.screens.page import key
from lac_tui.screens.plots import PLOT_KEYS, PlotPage
from lac_tui.tree import Key, Node
from lac_tui.widgets.chart import Chart
from lac_tui.widgets.table import Cell, Column, Line, Table
from lac_tui.widgets.words import Words, plain

_RESUMABLE = (State.STOPPED, State.FAILED, State.CRASHED)


class DashboardPage(PlotPage):
    ABOUT = (
        "Enter folds and unfolds the row under the cursor, and keys act on all its runs. The table "
        "under the plots is their legend: the rows in view are drawn, so Tab to it and scroll for "
        f"more.\n\n{ABOUT_STATISTICS} Until a seed finishes, ~ marks figures from the latest "
        "epochs."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "demo", "Train the demo", "train the demo"),
        key("n", "new_run", "Configure and launch runs", "new"),
        key("s", "stop", "Checkpoint and stop the selected runs", "stop"),
        key("r", "resume", "Resume the selected runs", "resume"),
        key("v", "toggle_seeds", "Plot single seeds, or means with 95 % bands", "seeds"),
        key("o", "log", "Read the log", "log"),
        *PLOT_KEYS,
        key("z", "zoom", "Enlarge the plots, then the list", "zoom"),
        key("i", "configuration", "Read the configuration", "config"),
        key("d,delete", "delete", "Delete the selected runs", "delete"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._folds: dict[Key, bool] = {}
        self._awaited: Key | None = None
        self._single_seeds, self._starting_demo = False, False
        self._entries: list[Entry] = []

    def body(self) -> ComposeResult:
        yield Words("welcome")
        with Container(id="panes"):
            with Vertical(id="side"):
                yield Table("runs")
                yield Words("trouble")
                yield Words("settings")
            with Vertical(id="main"):
                with Container(id="plots"):
                    yield Chart("first")
                    yield Chart("second")
                yield Table("statistics")

    def reveal(self, wanted: Key) -> None:
        """Move to a row, as soon as it exists."""
        self._awaited = wanted
        self._folds |= {wanted[:depth]: True for depth in range(1, max(2, len(wanted)))}
        self.catch_up()

    def update(self) -> None:
        overview, runs = self.lac.overview, self.query_one("#runs", Table)
        nodes = tree.nodes(overview, self._folds)
        # What was open by default stays open when its runs end or newer ones come.
        self._folds = {node.key: True for node in nodes if node.is_open} | self._folds
        runs.show(tree.COLUMNS, [*map(tree.line, nodes), *tree.unreadable_lines(overview)])
        if self._awaited and runs.go_to(self._awaited):
            self._awaited = None
        self.lac.selection = nodes[runs.cursor] if runs.cursor < len(nodes) else None
        self.set_class(overview.complete and not runs.lines, "-empty")
        self.query_one("#welcome", Words).say(Text() if runs.lines else self._welcome())
        if runs.lines and self.focused is None:
            runs.focus()
        self._show_selection(self.lac.selection, runs.key)

    def _show_selection(self, node: Node | None, line: object) -> None:
        cause = self.lac.overview.unreadable.get(line, "") if isinstance(line, Path) else ""
        trouble = descriptions.trouble(node.group) if node else plain(cause, "red")
        self.query_one("#trouble", Words).say(trouble)
        if self.is_wide:
            settings = descriptions.configuration(*node.group.runs) if node else Text()
            self.query_one("#settings", Words).say(settings)
        self._entries = self._entries_of(node) if node else []
        self._plot_those_in_view()

    def _entries_of(self, node: Node) -> list[Entry]:
        conditions = node.conditions
        if node.seed:
            seed = Entry(node.name, node.group, 1)
            if len(conditions[0].members) == 1:
                return [seed]
            return [Entry("all seeds", conditions[0], 0), seed]
        names = tree.labels(conditions) if len(conditions) > 1 else [node.name]
        named = list(zip(names, conditions, strict=True))
        if self._single_seeds:
            named = [
                (f"{name if len(conditions) > 1 else ''} seed {seen.run.seed}".strip(), seen.alone)
                for name, group in named
                for seen in group.members
            ]
        return [Entry(name, group, index) for index, (name, group) in enumerate(named)]

    @on(Table.Scrolled, "#statistics")
    def _plot_those_in_view(self) -> None:
        table, look = self.query_one("#statistics", Table), themes.look(self.app)
        most = len(look.palette) if self.has_class("-tall") else 5
        table.styles.max_height = most + 1
        top = max(0, min(int(table.scroll_y), len(self._entries) - most))
        in_view = self._entries[top : top + most]
        self.plot(in_view, self._why_empty())

        def cells(entry: Entry) -> tuple[Cell | str, ...]:
            if self.epoch:
                return self.reading_cells(entry)
            return statistics_cells(entry.group, entry.group.so_far)

        columns = self.reading_columns() if self.epoch else STATISTICS
        is_early = any(entry.group.so_far["provisional"] for entry in in_view)
        title = "cost so far" if is_early else "final cost"
        if len(self._entries) > most:
            title = f"cost {top + 1}–{top + most}/{len(self._entries)}"
        title = f"epoch {self.epoch}" if self.epoch else title
        blank = ("",) * len(columns)
        # Only the rows in view are worked out, however many there are.
        lines = [
            Line(e.colour, (e.key(look), e.name, *(cells(e) if e in in_view else blank)))
            for e in self._entries
        ]
        table.show([Column(""), Column(title, stretch=14, keep_end=True), *columns], lines)

    def _why_empty(self) -> str:
        if not self.lac.overview.complete:
            return "Reading…"
        is_live = self.lac.selection and any(s.live for s in self.lac.selection.group.states)
        return "Waiting for the first epoch" if is_live else "Nothing logged"

    def _welcome(self) -> Text:
        return Text.assemble(
            plain(f"No runs in {os.path.relpath(self.lac.root)}{os.sep} yet", "bold"),
            *("\n\n", ("enter", "bold yellow"), "  "),
            "Starting the demo…" if self._starting_demo else "Train a short demo, and watch it",
            *("\n", ("    n", "bold yellow"), "  Choose a preset and its settings"),
            *("\n", ("    ?", "bold yellow"), "  Help"),
            ("\n\nTraining goes on if you quit or lose the connection.", "dim"),
        )

    @on(Table.Moved, "#runs")
    def _select(self) -> None:
        self._awaited = None
        self.query_one("#statistics", Table).go_to(0)
        self.query_one("#statistics", Table).scroll_home(animate=False, immediate=True)
        self.catch_up()

    @on(Table.Chosen, "#runs")
    def _fold(self) -> None:
        if (node := self.lac.selection) and node.seed:
            self.action_log()
        elif node:
            self._folds[node.key] = not node.is_open
            self.update()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        group = self.lac.selection.group if self.lac.selection else None
        if action == "demo":
            return self.has_class("-empty")
        if action == "stop":
            return bool(group and any(state.live for state in group.states))
        if action == "resume":
            return bool(group and _resumable(group))
        return bool(group) or action in ("new_run", "open", "help", "back") or "focus" in action

    async def action_new_run(self) -> None:
        await self.action_open("new_run")

    @work
    async def action_demo(self) -> None:
        if not self._starting_demo:
            self._starting_demo = True
            self.update()
            arguments = ["run", "--preset", "demo", "--out", str(self.lac.root)]
            await self.lac.start_training(arguments).wait()
            self._starting_demo = False

    def action_toggle_seeds(self) -> None:
        self._single_seeds = not self._single_seeds
        self._select()

    def action_zoom(self) -> None:
        was_plots, was_list = self.has_class("-plots"), self.has_class("-list")
        self.set_class(not (was_plots or was_list), "-plots").set_class(was_plots, "-list")
        self.query_one("#statistics" if self.has_class("-plots") else "#runs").focus()

    def action_log(self) -> None:
        from lac_tui.screens.dialogs import Document

        members = self._node.group.members
        run = next((member for member in members if member.row["cause"]), members[0]).run
        read = partial(descriptions.log_of, run)
        self.app.push_screen(Document(f"Log of {run.name}", read, from_end=True))

    def action_configuration(self) -> None:
        from lac_tui.screens.dialogs import Document

        text = descriptions.configuration(*self._node.group.runs)
        self.app.push_screen(Document(self._node.title, lambda: text))

    def action_resume(self) -> None:
        self.lac.start_training(["resume", *map(str, _resumable(self._node.group))])

    @work
    async def action_stop(self) -> None:
        from lac_core.launch.control import stop_runs

        runs = self._node.group.runs
        await self._change(lambda: f"Stopped {count(len(stop_runs(runs)), 'run')}; r resumes.")

    @work
    async def action_delete(self) -> None:
        from lac_core.launch.remove import delete_runs
        from lac_tui.screens.dialogs import Confirm

        node, runs = self._node, self._node.group.runs
        what = count(len(runs), "run")
        details = f"{node.title}\n\nMetrics, policies and checkpoints go for good."
        if any(state.live for state in node.group.states):
            details += "\nTraining stops first."

        def delete() -> str:
            delete_runs(runs, self.lac.root)
            return f"Deleted {what}."

        if await self.app.push_screen_wait(
            Confirm(f"Delete {what}?", details, "Delete", final=True)
        ):
            await self._change(delete)

    async def _change(self, act: Callable[[], str]) -> None:
        try:
            self.lac.tell(await in_thread(act))
        except LacError as error:
            self.lac.tell(str(error), failed=True)
        self.lac.look_again()

    @property
    def _node(self) -> Node:
        assert self.lac.selection, "check_action lets no key through without one"
        return self.lac.selection


def _resumable(group: Group) -> list[Path]:
    return [m.run.path for m in group.members if m.state in _RESUMABLE or m.problem]
