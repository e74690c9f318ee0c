"""How curves and statistics across seeds are shown, on the dashboard and in Compare alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lac_core.config.algorithms import traits
from lac_core.reports.groups import Group
from lac_core.reports.plots.charts import Lines
from lac_core.reports.plots.terminal_plot import Curve, Look
from lac_core.reports.statistics.convergence import SMOOTHING_EPOCHS
from lac_core.reports.statistics.curves import Band
from lac_core.reports.tables.formats import Row, number
from lac_tui.widgets.table import Cell, Column

METRICS = {
    "test_cost": ("cost", "Cost of the deterministic test episodes"),
    "lambda": ("λ", "Lagrange multiplier of the Lyapunov condition"),
    "delta": ("ΔL", "Mean of L(s′) − L(s) + α₃ c; the condition holds below 0"),
    "beta": ("β", "Entropy temperature"),
    "entropy": ("entropy", "Entropy of the policy"),
    "critic_loss": ("critic loss", "Error of the critic"),
    "actor_loss": ("actor loss", "Objective of the actor"),
    "test_failures": ("failures", "Test episodes that terminated early"),
    "test_length": ("episode length", "Steps in a test episode"),
    "train_step_cost": ("training cost", "Cost of a step while exploring"),
}
STATISTICS = (
    Column("n", right=True),
    Column("mean", right=True),
    Column("SD", right=True),
    Column("min", right=True, spare=2),
    Column("max", right=True, spare=2),
    Column("fails", right=True, spare=1),
    Column("conv.", right=True, spare=1),
    Column("λ", right=True, spare=3),
    Column("thesis", right=True),
)
#: The key in a row of statistics that each of those columns is sorted by.
SORTED_BY = (
    *("seeds", "charged_mean", "cost_sd", "cost_min", "cost_max", "test_failures"),
    *("convergence_mean", "lambda_mean", "thesis"),
)
ABOUT_STATISTICS = (
    "A seed's result is its mean test cost over the last epochs. The table gives n, mean, SD, min "
    "and max across seeds, the test episodes that failed in those epochs, the mean epoch of "
    "convergence (with how many seeds converged, if not all), and the final λ. `thesis` is the "
    "mean ± SD in Staa (2024) for that task, algorithm and α₃; * means that other settings differ."
)
_SMOOTHINGS = (1, SMOOTHING_EPOCHS, 25)


class Entry(NamedTuple):
    """A curve, and its row in the table that serves as the legend."""

    name: str
    group: Group
    colour: int

    def key(self, look: Look) -> Cell:
        mark = look.key(self.colour)
        return Cell(mark.plain, f"bold {mark.style}")


@dataclass(frozen=True)
class Display:
    """The user's choices for the pair of plots."""

    metrics: tuple[str, str] = ("test_cost", "lambda")
    logs: tuple[bool, bool] = (True, False)
    smoothing: int = 1

    def with_log_toggled(self, index: int) -> Display:
        first, second = self.logs
        return replace(self, logs=(first, not second) if index else (not first, second))

    def with_next_smoothing(self) -> Display:
        index = (_SMOOTHINGS.index(self.smoothing) + 1) % len(_SMOOTHINGS)
        return replace(self, smoothing=_SMOOTHINGS[index])

    def metric(self, index: int, entries: Sequence[Entry]) -> str:
        """SAC has no λ, and shows its temperature instead."""
        shown = [traits(entry.group.first.settings["algo"]) for entry in entries]
        only_beta = any(t.has_temperature for t in shown) and not any(
            t.has_multiplier for t in shown
        )
        return "beta" if self.metrics[index] == "lambda" and only_beta else self.metrics[index]

    def band(self, entry: Entry, metric: str) -> Band:
        return entry.group.band(metric, self.smoothing)

    def plot(self, index: int, entries: Sequence[Entry], when_empty: str) -> Lines:
        metric = self.metric(index, entries)
        curves = [curve(self.band(entry, metric), entry.colour) for entry in entries]
        notes = ["mean, 95 %"] if any(len(e.group.results) > 1 for e in entries) else []
        notes += [f"smooth {self.smoothing}"] if self.smoothing > 1 else []
        title = f"{metric_name(metric)} by epoch"
        log = self.logs[index]
        # λ lies between 0 and 1, and a close-up of it at 1 would look like a change.
        limits = (0.0, 1.0) if metric == "lambda" and not log else None
        return Lines(
            title,
            curves=curves,
            y_limits=limits,
            log=log,
            note=" · ".join(notes),
            when_empty=when_empty,
        )


def metric_name(metric: str) -> str:
    return METRICS.get(metric, (metric,))[0]


def curve(band: Band, colour: int, label: str = "", points: bool = False) -> Curve:
    return Curve(band.x, band.mean, band.low, band.high, label, colour, points)


def statistics_cells(group: Group, row: Row) -> tuple[Cell | str, ...]:
    seeds, total = row["seeds"], len(group.results)
    count = f"{'~' if row.get('provisional') else ''}{seeds}{'' if seeds == total else f'/{total}'}"
    converged, epoch = str(row["converged"]).partition(" ")[0], row["convergence_mean"]
    share = "" if converged == str(seeds) else f" ({converged})"
    thesis = group.thesis
    return (
        Cell(count, "red" if row["failed"] else ""),
        Cell(number(row["cost_mean"], aligned=True), "bold"),
        *(number(row[name], aligned=True) for name in ("cost_sd", "cost_min", "cost_max")),
        Cell(str(row["test_failures"]) if seeds else "-", "red" if row["test_failures"] else ""),
        "-" if epoch is None else f"{epoch:.0f}{share}",
        number(row["lambda_mean"], aligned=True),
        Cell(thesis_figure(thesis.cost.mean, thesis.cost.sd, thesis.same_settings), "dim")
        if thesis
        else "",
    )


def thesis_figure(mean: float | None, sd: float | None, same_settings: bool = True) -> str:
    return f"{number(mean or 0)}±{number(sd or 0)}{'' if same_settings else '*'}"


def reading(band: Band, epoch: int) -> tuple[str, str, str]:
    """The number of seeds, their mean and its interval at the cursor."""
    if not 1 <= epoch <= len(band.x):
        return "0", "-", ""
    _, mean, low, high, seeds = (float(values[epoch - 1]) for values in band)
    interval = " to ".join(number(bound, aligned=True) for bound in (low, high))
    return f"{seeds:.0f}", number(mean, aligned=True), interval if seeds > 1 else ""
