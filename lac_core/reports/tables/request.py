"""What `lac table` prints: a row for each condition, each seed or each epoch."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from lac_core.config.nesting import plain
from lac_core.errors import StoreError, UsageError, suggest
from lac_core.reports.statistics.summary import (
    DEFAULT_WINDOW,
    Result,
    condition_statistics,
    named_conditions,
    read_results,
)
from lac_core.reports.tables.formats import Row
from lac_core.store.metrics import read_metrics
from lac_core.store.run import Run, open_runs

_UNITS = ("condition", "seed", "epoch")
_OF_A_SEED = {
    "cost": "cost_mean",
    "test_failures": "test_failures",
    "test_count": "test_count",
    "charged": "charged_mean",
    "convergence": "convergence_mean",
    "lambda": "lambda_mean",
    "lambda_convergence": "lambda_convergence_mean",
}


@dataclass(frozen=True)
class TableRequest:
    last: int | None = None
    by: str = "condition"
    #: Settings that pick the condition which the others are compared with.
    baseline: Mapping[str, Any] | None = None
    effect: float = 10
    vs_thesis: bool = False

    def __post_init__(self) -> None:
        if self.by not in _UNITS:
            raise UsageError(f"--by takes {', '.join(_UNITS)}.{suggest(self.by, _UNITS)}")
        if self.last is not None and self.last < 1:
            raise UsageError(f"--last must be at least 1 epoch, not {self.last}.")
        if self.vs_thesis and self.last:
            raise UsageError("--vs-thesis uses the window of the thesis's table. Leave out --last.")
        if self.by != "condition" and (self.baseline or self.vs_thesis):
            raise UsageError(f"Only conditions can be compared. Leave out --by {self.by}.")

    @property
    def window(self) -> int:
        return self.last or DEFAULT_WINDOW

    def rows(self, results: Sequence[Result]) -> list[Row]:
        if self.by == "condition":
            return self._condition_rows(named_conditions(results))
        if self.by == "epoch":
            return [row for rows in epoch_rows(results) for row in rows]
        return [name | _seed_figures(result, self.window) for name, result in _named_runs(results)]

    def read(self, runs: Iterable[Run]) -> tuple[list[Result], list[str]]:
        return read_results(runs, None) if self.by == "epoch" else read_results(runs)

    def _condition_rows(self, conditions: Sequence[tuple[Row, list[Result]]]) -> list[Row]:
        # These load SciPy, which a viewer should not wait for until it exports.
        from lac_core.reports.tables import comparisons

        usual = partial(condition_statistics, window=self.window)
        statistics = comparisons.statistics_against_thesis if self.vs_thesis else usual
        rows = [comparisons.with_intervals(name | statistics(group)) for name, group in conditions]
        if self.baseline and rows:
            return comparisons.against_baseline(rows, self.baseline, self.effect)
        return rows


def _seed_figures(result: Result, window: int) -> Row:
    alone = condition_statistics([result], window)
    return {name: alone[column] if alone["seeds"] else None for name, column in _OF_A_SEED.items()}


def _named_runs(results: Sequence[Result]) -> list[tuple[Row, Result]]:
    return [
        (name | {"seed": result.run.seed, "state": result.state or "unreadable"}, result)
        for name, group in named_conditions(results)
        for result in group
    ]


def epoch_rows(results: Sequence[Result]) -> Iterator[list[Row]]:
    """A run at a time, with the same columns for all. Millions of rows would not fit in memory."""
    runs = _named_runs(results)
    blank = dict.fromkeys(column for _, result in runs for column in result.series)
    for name, result in runs:
        # `read_results` has reported a damaged one.
        with contextlib.suppress(StoreError):
            # A live run may have gained epochs, and with them columns, since it was first read.
            start, epochs = name | blank, len(result.series.get("epoch", ()))
            if rows := [start | metrics for metrics in read_metrics(result.run.path)[:epochs]]:
                yield rows


def simulator_notes(rows: Sequence[Row]) -> list[str]:
    is_mixed = rows and "simulator" in rows[0]
    return (
        ["This table mixes simulator versions, whose trajectories can differ."] if is_mixed else []
    )


def make_table(runs: Iterable[Run], request: TableRequest) -> tuple[list[Row], list[str]]:
    """The rows, and what the user should know about them."""
    results, notes = request.read(runs)
    rows = request.rows(results)
    notes += simulator_notes(rows)
    if rows and "plant" in rows[0]:
        notes.append(
            "These are different plants under one name: their files or their revision changed in "
            "between. The column `plant` tells them apart."
        )
    if request.vs_thesis and not all(row["thesis_table"] for row in rows):
        notes.append("Only conditions with exactly the thesis's settings are set beside it.")
    return rows, notes


def table(
    *paths: str | os.PathLike[str],
    last: int | None = None,
    by: str = "condition",
    baseline: Mapping[str, Any] | None = None,
    effect: float = 10,
    vs_thesis: bool = False,
) -> list[Row]:
    """The rows of `lac table` for the runs under `paths` (./runs by default)."""
    request = TableRequest(plain(last), by, plain(baseline), plain(effect), vs_thesis)
    runs, unreadable = open_runs(paths or ["runs"])
    rows, notes = make_table(runs, request)
    for note in (*unreadable.values(), *notes):
        warnings.warn(note, stacklevel=2)
    return rows
