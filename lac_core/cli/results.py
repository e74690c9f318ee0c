"""`lac ls`, `lac table` and `lac plot`."""

from pathlib import Path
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
    terminal_width,
)
from lac_core.reports.tables.formats import Format, Row, duration

_SHARING_A_CAUSE = ("queued", "stopped", "crashed")


def ls(paths: PathsArgument = None, form: FormatOption = Format.TEXT) -> None:
    """List runs, with their state, progress and time left."""
    from lac_core.reports.tables.listing import run_row, tally, unreadable_rows
    from lac_core.store.run import open_runs

    runs, unreadable = open_runs(paths or ([DEFAULT_OUT] if DEFAULT_OUT.exists() else []))
    rows = [*map(run_row, runs), *unreadable_rows(unreadable)]
    show([_for_reading(row) for row in rows] if form is Format.TEXT else rows, form)
    if not rows:
        say("No runs yet. Try: lac run --preset demo")
    elif form is Format.TEXT:
        say(tally(rows))
    for cause in dict.fromkeys(row["cause"] for row in rows if row["state"] in _SHARING_A_CAUSE):
        if cause and form is Format.TEXT:
            say(cause)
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
        int | None,
        typer.Option(metavar="N", help="A seed's result is its mean over N epochs. Default: 10"),
    ] = None,
    by: Annotated[
        str, typer.Option(metavar="condition|seed|epoch", help="What each row stands for.")
    ] = "condition",
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Compare with this condition. Repeat to narrow."),
    ] = None,
    effect: Annotated[
        float,
        typer.Option(metavar="PERCENT", help="Count the seeds needed to see this change in cost."),
    ] = 10,
    vs_thesis: Annotated[
        bool, typer.Option("--vs-thesis", help="Set the thesis's figures beside ours.")
    ] = False,
    columns: Annotated[
        str, typer.Option(metavar="A,B,C", help="Print only these columns.", show_default=False)
    ] = "",
    form: FormatOption = Format.TEXT,
) -> None:
    """Print cost, λ and convergence across seeds, and compare conditions."""
    from lac_core.config.values import split_pairs
    from lac_core.reports.tables.request import TableRequest

    chosen = split_pairs(baseline or [], "--baseline")
    request = TableRequest(last, by.lower(), chosen, effect, vs_thesis)
    show_table(find_runs(paths), form, request, columns.replace(",", " ").split())


def plot(
    paths: PathsArgument = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric", metavar="NAME", help="Any logged metric. Default: test_cost and lambda."
        ),
    ] = None,
    smooth: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="Average over N epochs.")
    ] = 5,
    log: Annotated[
        bool | None,
        typer.Option("--log/--linear", help="The vertical scale. Default: as suits the values."),
    ] = None,
    per_seed: Annotated[
        bool, typer.Option("--per-seed", help="A curve for each seed, not their mean.")
    ] = False,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .pdf, .svg or .png instead.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Draw learning curves: means across seeds, with 95 % bands."""
    from rich.console import Console

    from lac_core.reports.plots.charts import in_terminal
    from lac_core.reports.plots.figures import check_figure, save_figure
    from lac_core.reports.plots.learning_curves import learning_curves
    from lac_core.reports.plots.terminal_plot import Look

    if figure:
        check_figure(figure, force)
    charts, notes = learning_curves(find_runs(paths), metrics or [], smooth, log, per_seed)
    for note in notes:
        say(note)
    if figure:
        save_figure(charts, figure, force)
        say(f"Wrote {figure}.")
        return
    console = Console(width=terminal_width())
    look = Look(monochrome=console.no_color or not console.color_system)
    height = min(20, max(8, console.height // len(charts) - 5))
    for chart in charts:
        console.print(in_terminal(chart, console.width, height, look), end="\n\n")
