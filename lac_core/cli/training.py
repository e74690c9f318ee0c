"""`lac run`, `lac stop` and `lac resume`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lac_core.cli.common import (
    DEFAULT_OUT,
    FormatOption,
    PathsArgument,
    SetOption,
    count,
    find_runs,
    say,
    show,
    show_table,
)
from lac_core.reports.formats import Format, duration

if TYPE_CHECKING:
    from lac_core.experiments.launch import Launch
    from lac_core.experiments.prepare import Prepared

JobsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Cores to use. Default: all that are allowed.")
]
DeviceOption = Annotated[str, typer.Option(metavar="cpu|cuda", help="Where networks train.")]
DetachOption = Annotated[
    bool, typer.Option("--detach", help="Return at once; training outlives the terminal.")
]

_INTERRUPTED = 130


def run(
    preset: Annotated[
        str, typer.Option(metavar="NAME|FILE.toml", help="`lac presets` lists the names.")
    ],
    changes: SetOption = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="Train each value: 0.1,0.5 or the inclusive range 0.1:1.5:0.1. Repeat to cross.",
        ),
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="1,2,3", help="A list, or a range such as 1:10.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where runs are stored.")] = DEFAULT_OUT,
    jobs: JobsOption = None,
    device: DeviceOption = "cpu",
    detach: DetachOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs, and estimate time, memory and disk.")
    ] = False,
    form: FormatOption = Format.TEXT,
) -> None:
    """Train a preset and print its table. Skips finished runs and resumes the rest."""
    from lac_core.config.plan import make_plan
    from lac_core.config.values import split_pairs

    overrides, axes = split_pairs(changes or [], "--set"), split_pairs(sweep or [], "--sweep")
    plan = make_plan(preset, overrides, axes, seeds)

    from lac_core.experiments.launch import Launch
    from lac_core.experiments.prepare import prepare

    prepared = prepare(plan, out)
    for note in prepared.notes:
        say(f"Note: {note}")
    if dry_run:
        _preview(prepared, jobs, form)
    else:
        _follow(Launch.of(prepared, jobs, device), detach, form)


def resume(
    paths: PathsArgument = None,
    jobs: JobsOption = None,
    device: DeviceOption = "cpu",
    detach: DetachOption = False,
    form: FormatOption = Format.TEXT,
) -> None:
    """Continue stopped, crashed and failed runs from their checkpoints."""
    from lac_core.experiments.launch import Launch

    _follow(Launch.resuming(find_runs(paths), jobs, device), detach, form)


def stop(paths: PathsArgument = None) -> None:
    """Checkpoint and stop the runs that are queued or running."""
    from lac_core.experiments.control import stop_runs

    stopped = stop_runs(find_runs(paths))
    say(
        f"Stopped {count(len(stopped), 'run')}. `lac resume` continues."
        if stopped
        else "No run is queued or running."
    )


def _preview(prepared: "Prepared", jobs: int | None, form: Format) -> None:
    from rich.filesize import decimal

    from lac_core.experiments.estimate import estimate
    from lac_core.experiments.prepare import check_jobs, needs_training
    from lac_core.store.status import read_status

    wanted = [run for run in prepared.runs if needs_training(run)]
    needs = estimate(wanted, check_jobs(jobs), prepared.out)
    rows = [
        {
            "run": run.title,
            "seed": run.seed,
            "state": read_status(run.path).state if run.path.exists() else "new",
            "path": os.path.relpath(run.path),
        }
        for run in prepared.runs
    ]
    show(rows, form)
    say(
        f"{count(len(rows), 'run')}, {len(wanted):,} to train on {count(needs.workers, 'core')}. "
        f"Estimated time {duration(needs.seconds)}, memory {decimal(needs.memory_bytes)}, "
        f"disk {decimal(needs.disk_bytes)}."
    )


def _follow(launch: "Launch", detach: bool, form: Format) -> None:
    from lac_core.experiments.dispatcher import interrupt_on_stop_signals

    common = os.path.commonpath([run.path for run in launch.runs])
    folder = shlex.quote(min(common, os.path.relpath(common), key=len))
    others = len(launch.runs) - len(launch.queued)
    say(
        f"{count(len(launch.queued), 'run')} to train in {folder}"
        + (f"; {others:,} already done or under way." if others else ".")
    )
    if detach:
        launch.detach()
        say(f"Watch with `lac ls {folder}`; stop with `lac stop {folder}`.")
        return

    from lac_core.cli.progress import progress_display
    from lac_core.reports.tables import TableRequest

    try:
        interrupt_on_stop_signals()
        with progress_display(launch.runs) as watch:
            launch.wait(watch)
    except KeyboardInterrupt:
        say(f"Stopped and checkpointed. `lac resume {folder}` continues.")
        raise typer.Exit(_INTERRUPTED) from None
    show_table(launch.runs, form, TableRequest())
    problems = launch.problems()
    for failed, problem in problems.items():
        say(f"{failed.name} {problem}")
    raise typer.Exit(1 if problems else 0)
