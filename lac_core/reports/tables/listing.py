"""The rows of `lac ls`: each run's state and progress."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from lac_core.reports.tables.formats import Row, duration
from lac_core.store.run import Run
from lac_core.store.status import State, read_progress, read_status


def run_row(run: Run) -> Row:
    status, progress = read_status(run.path), read_progress(run.path)
    steps = run.total_steps if status.state is State.DONE else progress.steps
    return {
        "run": run.title,
        "seed": run.seed,
        "state": status.state,
        "epoch": steps // max(1, run.settings["steps_per_epoch"]),
        "epochs": run.settings["epochs"],
        "progress": steps / max(1, run.total_steps),
        "seconds_left": progress.seconds_left if status.state is State.RUNNING else None,
        "test_cost": progress.test_cost,
        "lambda": progress.multiplier,
        "cause": status.cause,
        "path": str(run.path),
    }


def seconds_left(rows: Sequence[Row]) -> float | None:
    """Until all these runs are done, if the queued ones train at the pace of the running ones."""

    def epochs_left(row: Row) -> float:
        return float(row["epochs"] * max(0, 1 - row["progress"]))

    timed = [row for row in rows if row["seconds_left"]]
    pace = sum(epochs_left(row) / row["seconds_left"] for row in timed)
    if pace <= 0:
        return None
    work = sum(epochs_left(row) for row in rows if row["state"].live)
    return float(max(work / pace, *(row["seconds_left"] for row in timed)))


def tally(rows: Sequence[Row]) -> str:
    """How many runs are in each state, and the time until all are done."""
    states = ", ".join(f"{n:,} {state}" for state, n in Counter(r["state"] for r in rows).items())
    left = duration(seconds_left([row for row in rows if row["progress"] is not None]))
    return f"{states}; about {left} left" if left else states


def unreadable_rows(problems: Mapping[Path, str]) -> list[Row]:
    unknown = dict.fromkeys(("epoch", "epochs", "progress", "seconds_left", "test_cost", "lambda"))
    return [
        {"run": str(path), "seed": None, "state": "unreadable"}
        | unknown
        | {"cause": cause, "path": str(path)}
        for path, cause in problems.items()
    ]
