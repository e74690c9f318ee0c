"""Options and output that the commands share."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lac_core.errors import UsageError
from lac_core.reports.tables.formats import Format, printable, render

if TYPE_CHECKING:
    from lac_core.reports.tables.request import TableRequest
    from lac_core.store.run import Run

DEFAULT_OUT = Path("runs")
#: The exit status after Ctrl-C.
INTERRUPTED = 130


def preset_names(incomplete: str) -> list[str]:
    """For shell completion: the built-in presets, and TOML files."""
    from lac_core.config.presets import catalogue

    folder, slash, _ = incomplete.rpartition("/")
    files = sorted(Path(folder + slash).glob("*.toml"))
    return [*catalogue(), *(folder + slash + file.name for file in files)]


PRESET = typer.Option(
    metavar="NAME|FILE.toml", help="`lac presets` lists the names.", autocompletion=preset_names
)
PresetOption = Annotated[str, PRESET]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="Where runs are stored.")]
FormatOption = Annotated[
    Format, typer.Option("--format", "-f", case_sensitive=False, help="How to print the rows.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeat for more."),
]
PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[PATH]...", help="A run's folder, or any folder above it. Default: ./runs"
    ),
]


def say(message: str) -> None:
    """Messages go to standard error, so that standard output holds only rows."""
    print("\n".join(map(printable, message.splitlines())), file=sys.stderr, flush=True)


def show(rows: Sequence[Mapping[str, Any]], form: Format, keys: int = 0) -> None:
    sys.stdout.write(render(rows, form, keys, terminal_width()))


def terminal_width() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def show_table(
    runs: Iterable[Run], form: Format, request: TableRequest, columns: Sequence[str] = ()
) -> None:
    from lac_core.reports.tables.layout import render_columns, render_table
    from lac_core.reports.tables.request import epoch_rows, make_table, simulator_notes

    if request.by == "epoch" and form is Format.CSV and not columns:
        results, notes = request.read(runs)
        for note in notes:
            say(note)
        for index, part in enumerate(epoch_rows(results)):
            for note in () if index else simulator_notes(part):
                say(note)
            sys.stdout.write(render(part, form, heading=not index))
        return
    rows, notes = make_table(runs, request)
    for note in notes:
        say(note)
    if not rows:
        show(rows, form)
    elif columns:
        sys.stdout.write(render_columns(rows, form, columns, terminal_width()))
    else:
        sys.stdout.write(render_table(rows, form, request.window, terminal_width()))


def find_runs(paths: Sequence[Path] | None) -> list[Run]:
    """The runs under `paths`. Says which cannot be opened, and refuses if that leaves none."""
    from lac_core.store.run import open_runs

    runs, unreadable = open_runs(paths or [DEFAULT_OUT])
    if not runs:
        where = ", ".join(map(str, paths or [DEFAULT_OUT]))
        raise UsageError(
            "\n".join(unreadable.values()) or f"There are no runs in {where}. `lac run` starts one."
        )
    for problem in unreadable.values():
        say(problem)
    return runs
