"""Give each method the same number of tries, and search the baseline's gains."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lac_core.reports.tables.formats import Row
from studies.bench import Bench, pick, where

from .design import (
    BASELINE,
    BASELINE_GRID,
    METHODS,
    TUNING_EPISODES,
    TUNING_SEED,
    TUNING_TASK,
    Task,
    points,
)
from .judge import judge


def tune(bench: Bench) -> None:
    rows = []
    for method in METHODS:
        runs = bench.train(
            TUNING_TASK.preset, seeds=TUNING_SEED, sweep=method.grid, **method.changes
        )
        # The runs come in the order of the grid's points.
        for run, settings in zip(runs, points(method.grid), strict=True):
            (scores,) = judge(TUNING_TASK, [run], **TUNING_EPISODES)
            rows.append({"method": method.name} | scores | settings)
    bench.save("tuning", [*rows, *_baseline_tries(bench)])


def chosen(bench: Bench, method: str, settings: Iterable[str]) -> Row:
    """Of the tries with the fewest limit violations, that with the least error.

    The baseline's error is near zero with any gains, so its cost decides.
    """
    tries = where(bench.load("tuning"), method=method)
    if not tries:
        raise SystemExit(f"{bench.results} has no tuning results. Add tuning to --parts.")
    measure = "cost" if method == BASELINE else "final_error"
    return pick(min(tries, key=lambda row: (row["violation_rate"], row[measure])), *settings)


def baseline_run(bench: Bench, task: Task, gains: Row) -> Path:
    pd_gains = [gains[name] for name in BASELINE_GRID]
    return bench.train(task.preset, seeds=1, epochs=1, algo="pd", pd_gains=pd_gains)[0]


def _baseline_tries(bench: Bench) -> Iterator[Row]:
    for gains in points(BASELINE_GRID):
        run = baseline_run(bench, TUNING_TASK, gains)
        (scores,) = judge(TUNING_TASK, [run], **TUNING_EPISODES)
        yield {"method": BASELINE} | scores | {"seed": None} | gains
