"""Gather evidence with a progress bar, and print it."""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from lac_core.cli.common import find_runs, say
from lac_core.errors import UsageError
from lac_core.reports.tables.formats import Format, Row, count, printable

if TYPE_CHECKING:
    from rich.console import RenderableType

    from lac_core.evidence.gathering import Gathering
    from lac_core.evidence.results import Evidence, Kind
    from lac_core.reports.plots.charts import Chart
    from lac_core.reports.plots.terminal_plot import Look
    from lac_core.store.run import Run

#: Where there is no bar, progress is told this often.
_QUIET_SECONDS = 5.0


@dataclass(frozen=True)
class View:
    form: Format
    pool: bool
    figure: Path | None
    force: bool

    def __post_init__(self) -> None:
        from lac_core.plants.probe import SINGLE_THREADED

        # Before NumPy loads: on products this small, threads only wait for one another.
        os.environ.update(SINGLE_THREADED | dict(os.environ))
        if self.figure:
            from lac_core.reports.plots.figures import check_figure

            check_figure(self.figure, self.force)

    def show(self, groups: Sequence[Sequence[Evidence]], named: bool = False) -> None:
        """Each group answers one request. If `named`, its rows say which."""
        from lac_core.evidence import tables

        if self.form is Format.TEXT:
            self._read_out(groups)
        else:
            rows: list[Row] = []
            keys: Row = {}
            for group in groups:
                request = {"request": group[0].findings.title} if named else {}
                rows += [request | row for row in tables.table(group, self.pool)]
                # Each request has axes of its own, and all of them go before the figures.
                keys |= dict.fromkeys(list(rows[-1])[: tables.key_count(group, rows[-1])])
            blank = keys | {name: None for row in rows for name in row}
            sys.stdout.write(tables.render_rows([blank | r for r in rows], self.form, len(keys)))
        for note in dict.fromkeys(note for group in groups for note in tables.notes(group)):
            say(f"Note: {note}")
        if self.figure:
            from lac_core.reports.plots.figures import save_figure

            latest = groups[-1]
            save_figure(self.charts(latest), self.figure, self.force, self.title(latest))
            say(f"Wrote {self.figure}.")

    def title(self, group: Sequence[Evidence]) -> str:
        return group[0].findings.title

    def charts(self, group: Sequence[Evidence]) -> Sequence[Chart]:
        from lac_core.evidence.charts import charts

        return charts(group, self.pool)

    def text(self, group: Sequence[Evidence], width: int, look: Look) -> RenderableType:
        from lac_core.evidence.terminal_view import terminal_view

        return terminal_view(group, self.pool, width, look)

    def show_stored(
        self, paths: Sequence[Path] | None, kind: Kind, asked: bool, name: str | None = None
    ) -> None:
        from lac_core.evidence.results import by_request, stored

        if asked:
            raise UsageError("--stored runs nothing, so it takes no settings. Leave one out.")
        found = stored(find_runs(paths), kind)
        if name:
            found = [e for e in found if e.findings.request["protocol"] == Path(name).stem]
        if stale := sum(item.stale for item in found):
            say(f"Left out: {count(stale, 'result')} for a policy or plant that has since changed.")
        if not (groups := by_request(found)):
            raise UsageError(
                f"No current result is stored. `lac {kind}` without --stored runs one."
            )
        self.show(groups, named=True)

    def _read_out(self, groups: Sequence[Sequence[Evidence]]) -> None:
        from rich.console import Console

        from lac_core.reports.plots.terminal_plot import Look

        console = Console(width=shutil.get_terminal_size((100, 24)).columns, highlight=False)
        look = Look(monochrome=console.color_system is None or console.no_color)
        for index, group in enumerate(groups):
            if index:
                console.print()
            console.print(self.text(group, console.width, look))


@contextlib.contextmanager
def gathering(paths: Sequence[Path] | None, view: View, jobs: int | None) -> Iterator[Gathering]:
    """Yields a job to start, and then shows what it found."""
    runs = find_runs(paths)

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    from lac_core.evidence.gathering import Gathering

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[words]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task("", total=len(runs), words="")
        job, told = Gathering(runs, jobs=jobs), time.monotonic()

        def tell(run: Run, words: str) -> None:
            nonlocal told
            bar.update(task, words=words)
            if bar.disable and (time.monotonic() > told + _QUIET_SECONDS or "compil" in words):
                say(f"{run.name}: {words}")
                told = time.monotonic()

        job.tell = tell
        job.report = lambda run, done: bar.update(
            task, description=printable(run.name), completed=done
        )
        yield job
    view.show([job.evidence])
    for note in dict.fromkeys([*job.notes, *job.problems]):
        say(note)
    raise typer.Exit(1 if job.problems else 0)
