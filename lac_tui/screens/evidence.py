"""Read and gather evidence of stability and robustness for the selected runs."""

import shlex
from collections.abc import Hashable, Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.geometry import Size

from lac_core.config.request import users_code
from lac_core.errors import UsageError
from lac_core.evidence import results, tables
from lac_core.evidence.results import Evidence
from lac_core.reports.tables.formats import count
from lac_core.store.run import Run
from lac_tui import findings, themes
from lac_tui.background import Command, in_thread
from lac_tui.screens.dialogs import Ask, Choose
from lac_tui.screens.export import Export
from lac_tui.screens.page import Page, key
from lac_tui.widgets.table import Table
from lac_tui.widgets.words import Words, plain

_EXAMPLES = {
    "audit": "episodes=300 max_failure=0.05",
    "certify": "region=limits seconds=300 --check",
    "eval": "episodes=500 env_kwargs.pole_length=2",
    "robust": "episodes=50 --sweep magnitude=0:1:0.25",
}
_OWN_PROTOCOL = "your own"
_MOST_RUNS_APART, _LOOK_SECONDS = 10, 2
_NOTHING_YET = Text.assemble(
    *(
        "\n",
        ("a", "bold yellow"),
        "  audit   Does mean cost decay to a small floor, and stay there?",
    ),
    *("\n", ("c", "bold yellow"), "  certify Prove that the state keeps its limits and converges"),
    *("\n", ("e", "bold yellow"), "  eval    Cost, failure rate and steady-state error"),
    *("\n", ("r", "bold yellow"), "  robust  The same, under disturbances or on a changed plant"),
)


class EvidencePage(Page):
    ABOUT = (
        "Shows what `lac audit`, `certify`, `eval` and `robust` have stored for the runs selected "
        "on the Runs page, and starts them. They finish even if you quit. A result is dropped once "
        "training changes the policy.\n\n`supported` is a statistical statement about this "
        "simulator and its usual starts, and no certificate for every state. `proved` is one."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "gather('audit')", "Audit the stability of the selected runs", "audit"),
        key("c", "gather('certify')", "Prove a region of attraction", "certify"),
        key("e", "gather('eval')", "Evaluate the selected runs", "eval"),
        key("r", "gather('robust')", "Test the robustness of the selected runs", "robust"),
        key("s", "stop", "Stop gathering evidence", "stop"),
        key("v", "toggle_pool", "Show single seeds, or pool them", "seeds"),
        key("right_square_bracket", "turn_slice(1)", "Show the next two states", "slice", "]"),
        key("left_square_bracket", "turn_slice(-1)", "Show the previous two states"),
        key("x", "export", "Export this result to a file or the clipboard", "export"),
        key("pagedown,space", "turn_page(1)", "Scroll the report down", "scroll", "space"),
        key("pageup", "turn_page(-1)", "Scroll the report up"),
        key("end,G", "turn_page(10000)", "Go to the plots at the end of the report", "plots"),
        key("home,g", "turn_page(-10000)", "Go to the start of the report"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._groups: list[list[Evidence]] = []
        self._stale, self._other_pooling, self._slice = 0, False, 0
        self._read: Hashable = None
        self._reported: Hashable = None
        self._job: tuple[str, Command] | None = None
        self._outcome = Text()

    def body(self) -> ComposeResult:
        yield Words("status")
        yield Table("results", led=True)
        with VerticalScroll(id="report", can_focus=False):
            yield Words("text")

    def on_mount(self) -> None:
        self.set_interval(_LOOK_SECONDS, self.catch_up)

    @property
    def _runs(self) -> list[Run]:
        return self.lac.selection.group.runs if self.lac.selection else []

    @property
    def _group(self) -> list[Evidence]:
        return self._groups[self.query_one(Table).cursor] if self._groups else []

    @property
    def _pool(self) -> bool:
        """As the commands do, unless there are too many seeds to read."""
        usual = self._group[0].findings.kind == "robust" or len(self._group) > _MOST_RUNS_APART
        return usual != self._other_pooling

    def enter(self) -> None:
        self._outcome = Text()

    def update(self) -> None:
        node, runs = self.lac.selection, self._runs
        if (stamps := findings.stamps(runs)) != self._read:
            self._read = stamps
            self._load(runs)
        status = [plain(node.title, "bold") if node else plain("There are no runs to judge yet.")]
        if self._stale:
            status[0].append(
                f"  {count(self._stale, 'result')} of an earlier policy or plant left out", "dim"
            )
        status.append(plain(f"Running: {self._job[0]}", "blue") if self._job else self._outcome)
        self.query_one("#status", Words).say(Text("\n").join(filter(None, status)))
        self._show_report()

    @work(exclusive=True, group="load")
    async def _load(self, runs: Sequence[Run]) -> None:
        found, table = await in_thread(partial(results.stored, runs)), self.query_one(Table)
        before = {line.key for line in table.lines}
        self._groups = results.by_request(found)[::-1]
        self._stale, self._reported = sum(item.stale for item in found), None
        table.show(findings.COLUMNS, [findings.line(group, runs) for group in self._groups])
        table.display = bool(self._groups)
        if table.lines and table.lines[0].key not in before:
            table.go_to(table.lines[0].key)
        self.catch_up()

    @on(Table.Moved)
    def _show_another(self) -> None:
        self.query_one(VerticalScroll).scroll_home(animate=False)
        self._show_report()

    def _show_report(self) -> None:
        shown = self.query_one(Table).key, self._other_pooling, self._slice
        wanted = (shown, self.size, themes.look(self.app))
        if wanted != self._reported:
            self._reported = wanted
            self._write_report()

    @work(exclusive=True, group="report")
    async def _write_report(self) -> None:
        text = _NOTHING_YET if self._runs else Text()
        if group := self._group:
            size, look = Size(max(20, self.size.width - 3), self.size.height), themes.look(self.app)
            report = partial(findings.report, group, self._pool, size, look, self._slice)
            text = await in_thread(report)
        self.query_one("#text", Words).say(text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("gather", "stop"):
            return bool(self._job) if action == "stop" else bool(self._runs and not self._job)
        if action == "turn_slice":
            return bool(self._group) and self._group[0].findings.kind == "certify"
        return bool(self._groups) or action not in ("toggle_pool", "export", "turn_page")

    def key_up(self) -> None:
        self.query_one(Table).action_move(-1)

    def key_down(self) -> None:
        self.query_one(Table).action_move(1)

    key_k, key_j = key_up, key_down

    def action_turn_page(self, direction: int) -> None:
        view = self.query_one(VerticalScroll)
        view.scroll_relative(y=direction * (view.size.height - 1), animate=False)

    def action_turn_slice(self, direction: int) -> None:
        self._slice += direction
        self._show_report()

    def action_toggle_pool(self) -> None:
        self._other_pooling = not self._other_pooling
        self.update()

    def action_export(self) -> None:
        try:
            rows = tables.table(self._group, self._pool)
            keys = tables.key_count(self._group, rows[0])
        except LookupError, TypeError, ValueError:
            self.lac.tell(findings.DAMAGED, failed=True)
        else:
            self.app.push_screen(
                Export(self._group[0].findings.kind, partial(tables.render_rows, rows, keys=keys))
            )

    def action_stop(self) -> None:
        if self._job:
            self._job[1].kill()
            self._job = None

    @work
    async def action_gather(self, kind: str) -> None:
        runs, words = self._runs, [kind]
        if kind == "robust":
            options = findings.protocols_for(runs) | {_OWN_PROTOCOL: "a TOML file, or a sweep"}
            if not (name := await self.app.push_screen_wait(Choose("Protocol", options))):
                return
            words += [] if name == _OWN_PROTOCOL else ["--protocol", name]
        hint = f"Enter starts it. Settings and options are optional: {_EXAMPLES[kind]}"
        if words == ["robust"]:
            hint += " --protocol FILE.toml"
        if any(users_code(run.settings) for run in runs):
            hint += "\nThis runs the plant's own code."
        heading = f"lac {' '.join(words)}, on {count(len(runs), 'run')}"
        if (typed := await self.app.push_screen_wait(Ask(heading, hint, _options))) is None:
            return
        command = Command([*words, *typed, *(str(run.path) for run in runs)])
        self._job = (shlex.join(["lac", *words, *typed]), command)
        self.catch_up()
        outcome = await command.outcome()
        said = [line for line in outcome.messages if not line.startswith("Note: ")]
        self._outcome = plain("\n".join(said[-3:]), "dim" if outcome.succeeded else "red")
        if not self._job:
            self._outcome = plain("Stopped. Runs that were finished keep their results.", "dim")
        self._job, self._read = None, None
        self.catch_up()


def _options(text: str) -> list[str]:
    """A bare KEY=VALUE stands for --set KEY=VALUE."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"{error}. Type it as you would in a shell.") from None
    options: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        is_bare = "=" in word and not word.startswith("-") and before not in ("--set", "--sweep")
        options += ["--set", word] if is_bare else [word]
    return options
