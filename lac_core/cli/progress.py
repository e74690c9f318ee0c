"""Progress on standard error: a live table on a terminal, and plain lines in a pipe."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from lac_core.cli.common import say
from lac_core.reports.tables.formats import Row, duration, number, printable
from lac_core.reports.tables.listing import run_row, tally
from lac_core.store.run import Run
from lac_core.store.status import State

_STYLES = {State.DONE: "green", State.FAILED: "red", State.CRASHED: "red", State.QUEUED: "dim"}
# Looking at thousands of runs must not take more than this share of a core from training.
_BUSY_SHARE, _SHORTEST_PAUSE = 0.01, 1.0


@contextlib.contextmanager
def progress_display(runs: Sequence[Run]) -> Iterator[Callable[[], None]]:
    """Yields a function to call often."""
    console, rows, due = Console(stderr=True), {run: run_row(run) for run in runs}, 0.0
    is_live = sys.stderr.isatty() and not console.is_dumb_terminal
    live = Live(console=console, auto_refresh=False, redirect_stdout=False)

    def refresh() -> None:
        for run, before in rows.items():
            if before["state"].live:
                row = rows[run] = run_row(run)
                if not is_live and any(row[key] != before[key] for key in _NEWS):
                    say(_line(run, row))
        if is_live:
            live.update(_board(list(rows.values()), console.height - 4), refresh=True)

    def watch() -> None:
        nonlocal due
        if time.monotonic() >= due:
            began = time.process_time()
            refresh()
            due = time.monotonic() + max(
                _SHORTEST_PAUSE, (time.process_time() - began) / _BUSY_SHARE
            )

    with live if is_live else contextlib.nullcontext():
        try:
            yield watch
        finally:
            # After a hang-up there is no terminal left to write to.
            with contextlib.suppress(OSError):
                refresh()


_NEWS = ("state", "test_cost", "lambda")


def _line(run: Run, row: Row) -> str:
    parts = [f"{run.name}: {row['state']}", f"epoch {row['epoch']}/{row['epochs']}"]
    figures = {"cost": row["test_cost"], "λ": row["lambda"]}
    parts += [f"{name} {number(value)}" for name, value in figures.items() if value is not None]
    if left := duration(row["seconds_left"]):
        parts.append(f"{left} left")
    return ", ".join(parts)


def _board(rows: Sequence[Row], height: int) -> RenderableType:
    shown = rows
    if len(rows) > height:
        urgency = [State.RUNNING, State.FAILED, State.CRASHED, State.QUEUED, *State]
        shown = sorted(rows, key=lambda row: urgency.index(row["state"]))[: max(1, height)]
    figures = (
        Column(name, justify="right", no_wrap=True) for name in ("epoch", "cost", "λ", "left")
    )
    table = Table(
        Column("run", overflow="fold"),
        Column("seed", justify="right", no_wrap=True),
        Column("state", no_wrap=True),
        "",
        *figures,
        box=None,
        pad_edge=False,
    )
    for row in shown:
        table.add_row(
            Text(printable(row["run"])),
            str(row["seed"]),
            Text(row["state"], _STYLES.get(row["state"], "")),
            ProgressBar(1, row["progress"], width=14),
            f"{row['epoch']}/{row['epochs']}",
            *("" if row[key] is None else number(row[key]) for key in ("test_cost", "lambda")),
            duration(row["seconds_left"]),
        )
    return Group(table, Text(tally(rows), "dim"))
