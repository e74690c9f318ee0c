"""Conditions side by side: a table, overlaid curves, a sweep, and the settings that differ."""

import math
from functools import lru_cache, partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, VerticalScroll

from lac_core.reports.conditions import condition_columns
from lac_core.reports.groups import Group
from lac_core.reports.plots.charts import Lines
from lac_core.reports.statistics.curves import against_setting, swept_settings
from lac_core.reports.statistics.summary import DEFAULT_WINDOW
from lac_core.reports.tables.formats import Row
from lac_core.reports.tables.layout import render_table
from lac_core.reports.tables.request import TableRequest
from lac_core.store.run import Run
from lac_tui import descriptions, themes, tree
from lac_tui.figures import (
    ABOUT_STATISTICS,
    SORTED_BY,
    STATISTICS,
    Entry,
    curve,
    statistics_cells,
)
from lac_tui.screens.export import Export
from lac_tui.screens.page import key
from lac_tui.screens.plots import PLOT_KEYS, PlotPage
from lac_tui.widgets.chart import Chart
from lac_tui.widgets.table import Cell, Column, Line, Table
from lac_tui.widgets.words import Words

_VIEWS = ("curves", "sweep", "differences")
#: The thesis averages CartPole over 25 epochs.
_WINDOWS = (DEFAULT_WINDOW, 25, 5)
_MOST_CURVES, _LEADING_COLUMNS = 16, 2
_NONE_CHOSEN = "Space ticks a condition"


@lru_cache(1)
def _settings_of(*conditions: tuple[Run, ...]) -> list[Row]:
    return condition_columns(conditions)


class ComparePage(PlotPage):
    ABOUT = (
        "Space ticks the conditions to compare and export. The table counts finished seeds only, "
        f"as `lac table` does, and a click on a heading sorts by it.\n\n{ABOUT_STATISTICS}"
    )
    AUTO_FOCUS = "#conditions"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("v", "next_view", "Show the curves, the sweep or the settings that differ", "view"),
        key("s", "sort_by_next", "Sort by the next column", "sort"),
        key("S", "reverse", "Reverse the order"),
        key("x", "export", "Export the ticked conditions to a file or the clipboard", "export"),
        key("A", "tick_all", "Tick all conditions, or none", "all"),
        key("b", "next_setting", "Plot by the next swept setting", "by"),
        *PLOT_KEYS,
        key("w", "next_window", "Average the last 10, 25 or 5 epochs", "window"),
    ]

    def __init__(self) -> None:
        super().__init__()
        #: Ids of the ticked conditions, with the colour that each keeps.
        self._ticked: dict[str, int] = {}
        self._came_from: object = None
        self._view, self._setting, self._window = 0, 0, 0
        self._sorted_by: int | None = None
        self._descending = False

    def body(self) -> ComposeResult:
        with Container(id="tables"):
            yield Table("conditions")
            with VerticalScroll(id="differences"):
                yield Words("settings")
        with Container(id="curves"):
            yield Chart("first")
            yield Chart("second")
        with Container(id="sweep"):
            yield Chart("cost")
            yield Chart("lambda")

    def update(self) -> None:
        node, conditions = self.lac.selection, self.lac.overview.conditions
        if node and node.key != self._came_from:
            self._came_from = node.key
            self._ticked = {g.condition: i for i, g in enumerate(node.conditions)}
            self.call_after_refresh(
                self.query_one("#conditions", Table).go_to, next(iter(self._ticked))
            )
        groups = [group for name, group in conditions.items() if name in self._ticked]
        names = tree.labels(groups)
        entries = [
            Entry(n, g, self._ticked[g.condition]) for n, g in zip(names, groups, strict=True)
        ]
        settings = _settings_of(*(tuple(group.runs) for group in groups))
        for index, view in enumerate(_VIEWS):
            is_shown = index == self._view or (
                self._has_room and (index != 1 or bool(swept_settings(settings)))
            )
            self.query_one(f"#{view}").display = is_shown
        self.plot(entries[:_MOST_CURVES], "Nothing logged" if entries else _NONE_CHOSEN)
        self._show_table()
        self._show_sweep(groups, settings)
        differing = descriptions.differences(entries, settings, themes.look(self.app))
        self.query_one("#settings", Words).say(differing)

    @property
    def _has_room(self) -> bool:
        return self.has_class("-wide", "-tall")

    def _show_table(self) -> None:
        look, window = themes.look(self.app), _WINDOWS[self._window]
        groups = list(self.lac.overview.conditions.values())
        named = [(g.first.title, g, g.statistics(window)) for g in groups]
        if (column := self._sorted_by) is not None:
            named.sort(key=lambda item: self._rank(item[1], item[2], SORTED_BY[column]))
        elif self._descending:
            named.reverse()
        drawn = {entry.group: entry for entry in self.plotted}
        columns = list(self.reading_columns() if self.epoch else STATISTICS)
        if column is not None and not self.epoch:
            arrow = "▼" if self._descending else "▲"
            columns[column] = Column(columns[column].title + arrow, right=True)
        lines = []
        for name, group, row in named:
            mark = Cell("✓") if group.condition in self._ticked else Cell("·", "dim")
            cells = statistics_cells(group, row)
            if self.epoch:
                cells = self.reading_cells(drawn[group]) if group in drawn else ("",) * len(columns)
            mark = drawn[group].key(look) if group in drawn else mark
            lines.append(Line(group.condition, (mark, name, *cells)))
        title = f"epoch {self.epoch}" if self.epoch else f"last {window} epochs"
        head = [Column(""), Column(title, stretch=22, keep_end=True)]
        self.query_one("#conditions", Table).show([*head, *columns], lines)

    def _rank(self, group: Group, row: Row, name: str) -> float:
        """Conditions without the figure come last, in either order."""
        if name in ("cost_min", "cost_max") and row["test_failures"]:
            # An episode that fails early is cheap, and must not rank as a good one.
            name = "charged_mean"
        value = (group.thesis and group.thesis.cost.mean) if name == "thesis" else row[name]
        if value is None or math.isnan(value):
            return math.inf
        return float(-value if self._descending else value)

    def _show_sweep(self, groups: list[Group], settings: list[Row]) -> None:
        swept = swept_settings(settings)
        rows = [group.statistics(_WINDOWS[self._window]) for group in groups]
        for index, (figure, title) in enumerate((("charged", "final cost"), ("lambda", "final λ"))):
            plot = Lines(title, when_empty="Needs a swept number")
            if swept:
                setting = swept[self._setting % len(swept)]
                bands = against_setting(settings, rows, setting, figure)
                curves = [curve(b, i, name, True) for i, (name, b) in enumerate(bands.items())]
                least, most = (pick(pick(b.x) for b in bands.values()) for pick in (min, max))
                plot = Lines(
                    f"{title} by {setting.removeprefix('env_kwargs.')}",
                    curves=curves[:_MOST_CURVES],
                    when_empty="No seed has finished",
                    log=self.choices.logs[index],
                    log_x=bool(least > 0 and most >= 30 * least),
                )
            self.query_one(("#cost", "#lambda")[index], Chart).show(plot)

    @on(Table.Chosen, "#conditions")
    def _tick(self, event: Table.Chosen) -> None:
        name, taken = str(event.table.key), set(self._ticked.values())
        if self._ticked.pop(name, None) is None:
            self._ticked[name] = min(set(range(len(taken) + 1)) - taken)
        self.catch_up()

    @on(Table.HeaderClicked, "#conditions")
    def _sort_by_heading(self, event: Table.HeaderClicked) -> None:
        column = event.column - _LEADING_COLUMNS if event.column >= _LEADING_COLUMNS else None
        if not self.epoch:
            self._descending = column == self._sorted_by and not self._descending
            self._sorted_by = column
            self.update()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "next_view":
            return not self._has_room
        if action == "next_setting":
            return self._has_room or _VIEWS[self._view] == "sweep"
        return action != "export" or bool(self.plotted)

    def action_next_view(self) -> None:
        self._view = (self._view + 1) % len(_VIEWS)
        self.catch_up()

    def action_sort_by_next(self) -> None:
        following = 0 if self._sorted_by is None else self._sorted_by + 1
        self._sorted_by = following if following < len(SORTED_BY) else None
        self.update()

    def action_reverse(self) -> None:
        self._descending = not self._descending
        self.update()

    def action_tick_all(self) -> None:
        names = self.lac.overview.conditions
        is_full = names.keys() <= self._ticked.keys()
        self._ticked = {} if is_full else {name: index for index, name in enumerate(names)}
        self.catch_up()

    def action_next_setting(self) -> None:
        self._setting += 1
        self.update()

    def action_next_window(self) -> None:
        self._window = (self._window + 1) % len(_WINDOWS)
        self.update()

    def action_export(self) -> None:
        conditions = self.lac.overview.conditions
        groups = [conditions[name] for name in self._ticked if name in conditions]
        window = _WINDOWS[self._window]
        rows = TableRequest(window).rows([result for group in groups for result in group.results])
        self.app.push_screen(Export("table", partial(render_table, rows, window=window)))
