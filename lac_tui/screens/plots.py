"""A page with a pair of plots by epoch, and the keys that change them."""

from collections.abc import Sequence
from dataclasses import replace

from textual import work
from textual.binding import BindingType

from lac_tui.figures import METRICS, Display, Entry, metric_name, reading
from lac_tui.screens.page import Page, key
from lac_tui.widgets.chart import Chart
from lac_tui.widgets.table import Column

_CURSOR_STOPS = 60
PLOT_KEYS: list[BindingType] = [
    key("left,h", "point(-1)", "Move the cursor that reads values to the left", "cursor", "←→"),
    key("right,l", "point(1)", "Move the cursor to the right"),
    key("shift+left,H", "point(-1, True)", "Move the cursor one epoch back"),
    key("shift+right,L", "point(1, True)", "Move the cursor one epoch on"),
    key("y", "toggle_log(0)", "Log or linear scale in the first plot", "scale"),
    key("Y", "toggle_log(1)", "Log or linear scale in the second plot"),
    key("a", "smooth", "Smooth over 1, 5 or 25 epochs", "smooth"),
    key("m", "choose_metric(1)", "Plot another metric in the second plot", "metric"),
    key("M", "choose_metric(0)", "Plot another metric in the first plot"),
]


class PlotPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self.choices = Display()
        self.plotted: Sequence[Entry] = ()
        #: The epoch under the cursor.
        self.epoch: int | None = None

    def plot(self, entries: Sequence[Entry], when_empty: str) -> None:
        self.plotted = entries
        for index, name in enumerate(("#first", "#second")):
            plot = self.choices.plot(index, entries, when_empty)
            self.query_one(name, Chart).show(plot, self.epoch)

    def reading_columns(self) -> list[Column]:
        names = (metric_name(self.choices.metric(index, self.plotted)) for index in (0, 1))
        interval = Column("95 % interval", right=True, spare=1)
        pairs = (column for name in names for column in (Column(name, right=True), interval))
        return [Column("n", right=True), *pairs]

    def reading_cells(self, entry: Entry) -> tuple[str, ...]:
        first, second = (
            reading(self.choices.band(entry, self.choices.metric(i, self.plotted)), self.epoch or 0)
            for i in (0, 1)
        )
        return (*first, *second[1:])

    def action_point(self, direction: int, finely: bool = False) -> None:
        step = 1 if finely else max(1, self._last_epoch() // _CURSOR_STOPS)
        entry = 1 if direction > 0 else self._last_epoch()
        self._point_at(entry if self.epoch is None else self.epoch + direction * step)

    def on_chart_pointed(self, event: Chart.Pointed) -> None:
        if event.chart.id in ("first", "second"):
            self._point_at(round(event.x))

    async def action_back(self) -> None:
        if self.epoch is None:
            await super().action_back()
        else:
            self.epoch = None
            self.catch_up()

    def action_toggle_log(self, index: int) -> None:
        self.choices = self.choices.with_log_toggled(index)
        self.update()

    def action_smooth(self) -> None:
        self.choices = self.choices.with_next_smoothing()
        self.update()

    @work
    async def action_choose_metric(self, index: int) -> None:
        from lac_tui.screens.dialogs import Choose

        logged = {name for e in self.plotted for seed in e.group.members for name in seed.series}
        names = [
            *(name for name in METRICS if name in logged),
            *sorted(logged - {*METRICS, "epoch"}),
        ]
        options = {name: METRICS.get(name, ("", ""))[1] for name in names}
        dialog = Choose("Metric", options, self.choices.metrics[index])
        if options and (name := await self.app.push_screen_wait(dialog)):
            first, second = self.choices.metrics
            metrics = (first, name) if index else (name, second)
            self.choices = replace(self.choices, metrics=metrics)
            self.update()

    def _last_epoch(self) -> int:
        return max(
            (len(s) for entry in self.plotted for s in entry.group.series("epoch")), default=0
        )

    def _point_at(self, epoch: int) -> None:
        self.epoch = max(1, min(epoch, self._last_epoch())) if self._last_epoch() else None
        self.catch_up()
