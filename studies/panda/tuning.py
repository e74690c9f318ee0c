"""Give each method the same number of tries, and search the baseline's gains."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lac_core.reports.formats import Row

from .baseline import Gains, OperationalSpacePd
from .bench import Bench, judge, pick, where
from .design import (
    BASELINE,
    BASELINE_GRID,
    METHODS,
    PLANAR,
    TUNING_EPISODES,
    TUNING_SEED,
    Task,
    points,
)


def tune(bench: Bench) -> None:
    rows = []
    for task in PLANAR:
        for method in METHODS:
            # The runs come in the order of the grid's points.
            runs = bench.train(task.preset, seeds=TUNING_SEED, sweep=method.grid, **method.changes)
            for run, candidate in zip(runs, points(method.grid), strict=True):
                (scores,) = judge(task, [run], **TUNING_EPISODES)
                rows.append({"task": task.name, "method": method.name} | scores | candidate)
        rows += _baseline_tries(task, runs[0])
    bench.save("tuning", rows)


def chosen(bench: Bench, task: Task, method: str, settings: Iterable[str]) -> Row:
    """Of the tries with the fewest limit violations, that with the least error.

    The baseline's error is near zero with any gains, so its cost decides.
    """
    tries = where(bench.load("tuning"), task=task.name, method=method)
    if not tries:
        raise SystemExit(f"{bench.results} has no tuning results. Run the part `tuning` first.")
    measure = "cost" if method == BASELINE else "final_error"
    return pick(min(tries, key=lambda row: (row["violation_rate"], row[measure])), *settings)


def _baseline_tries(task: Task, run: Path) -> Iterator[Row]:
    for gains in points(BASELINE_GRID):
        controller = OperationalSpacePd.for_run(run, Gains(**gains))
        (scores,) = judge(task, [run], controller=controller, **TUNING_EPISODES)
        yield {"task": task.name, "method": BASELINE} | scores | {"seed": None} | gains
