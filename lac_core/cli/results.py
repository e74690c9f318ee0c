"""`lac ls` and `lac table`."""

from typing import Annotated

import typer

from lac_core.cli.common import (
    DEFAULT_OUT,
    FormatOption,
    PathsArgument,
    find_runs,
    say,
    show,
    show_table,
)
from lac_core.reports.formats import Format, Row, duration


def ls(paths: PathsArgument = None, form: FormatOption = Format.TEXT) -> None:
    """List runs, with their state, progress and time left."""
    from lac_core.reports.listing import run_row, tally, unreadable_rows
    from lac_core.store.run import open_runs

    runs, unreadable = open_runs(paths or ([DEFAULT_OUT] if DEFAULT_OUT.exists() else []))
    rows = [*map(run_row, runs), *unreadable_rows(unreadable)]
    show([_for_reading(row) for row in rows] if form is Format.TEXT else rows, form)
    if not rows:
        say("No runs yet. Try: lac run --preset demo")
    elif form is Format.TEXT:
        say(tally(rows))
    for row in rows if form is Format.TEXT else ():
        if row["state"] in ("failed", "unreadable"):
            say(f"{row['path']}: {row['cause']}" if row["seed"] is not None else row["cause"])


def _for_reading(row: Row) -> Row:
    known = row["progress"] is not None
    return {
        **{name: row[name] for name in ("run", "seed", "state")},
        "epoch": f"{row['epoch']}/{row['epochs']}" if known else None,
        "progress": f"{int(row['progress'] * 100):3} %" if known else None,
        "left": duration(row["seconds_left"]),
        "cost": row["test_cost"],
        "λ": row["lambda"],
    }


def table(
    paths: PathsArgument = None,
    last: Annotated[
        int, typer.Option(metavar="N", help="A seed's result is its mean over the last N epochs.")
    ] = 10,
    form: FormatOption = Format.TEXT,
) -> None:
    """Print cost, λ and convergence across seeds, one row a condition."""
    show_table(find_runs(paths), form, last)
