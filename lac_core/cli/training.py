"""`lac run`, `lac import`, `lac stop` and `lac resume`."""

import os
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from lac_core.cli import resources as where
from lac_core.cli.common import (
    DEFAULT_OUT,
    INTERRUPTED,
    PRESET,
    FormatOption,
    OutOption,
    PathsArgument,
    SetOption,
    find_runs,
    say,
    show,
    show_table,
)
from lac_core.errors import UsageError
from lac_core.reports.tables.formats import Format, count, duration

if TYPE_CHECKING:
    from lac_core.launch.launch import Launch
    from lac_core.launch.prepare import Prepared
    from lac_core.launch.resources import Resources

SeedsOption = Annotated[
    str | None, typer.Option(metavar="1,2,3", help="A list, or a range such as 1:10.")
]
DetachOption = Annotated[
    bool, typer.Option("--detach", help="Return at once; training outlives the terminal.")
]


def run(
    plant: Annotated[
        str | None,
        typer.Argument(
            metavar="[PLANT]",
            help="A Gymnasium id or file.py:Class. Without --preset, it gets a suitable one.",
        ),
    ] = None,
    preset: Annotated[str | None, PRESET] = None,
    changes: SetOption = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="Train each value: 0.1,0.5 or the inclusive range 0.1:1.5:0.1. Repeat to cross.",
        ),
    ] = None,
    seeds: SeedsOption = None,
    out: OutOption = DEFAULT_OUT,
    jobs: where.JobsOption = None,
    device: where.DeviceOption = None,
    slurm: where.SlurmOption = False,
    partition: where.PartitionOption = None,
    time: where.TimeOption = None,
    cpus: where.CpusOption = None,
    gpus: where.GpusOption = None,
    memory: where.MemoryOption = None,
    sbatch: where.SbatchOption = None,
    detach: DetachOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs, and estimate time, memory and disk.")
    ] = False,
    form: FormatOption = Format.TEXT,
) -> None:
    """Train on a plant, or a preset, and print the table. Skips what is done, resumes the rest."""
    from lac_core.config.plan import make_plan
    from lac_core.config.values import split_pairs

    overrides, axes = split_pairs(changes or [], "--set"), split_pairs(sweep or [], "--sweep")
    if plant is None and preset is None:
        raise UsageError(
            "Name what to train: `lac run plant.py:Class`, or `lac run --preset demo`."
        )
    if plant is not None:
        if "env" in overrides | axes:
            raise UsageError(f"The plant is named twice: as {plant}, and by env. Leave one out.")
        overrides = {"env": plant} | overrides
    plan = None if preset is None else make_plan(preset, overrides, axes, seeds)

    from lac_core.launch.launch import Launch
    from lac_core.launch.prepare import prepare, prepare_plant

    resources = where.resources_of(jobs, device, slurm, partition, time, cpus, gpus, memory, sbatch)
    prepared = prepare(plan, out) if plan else prepare_plant(overrides, axes, seeds, out)
    for note in prepared.notes:
        say(f"Note: {note}")
    if dry_run:
        _preview(prepared, resources, form)
    else:
        _follow(Launch.of(prepared, resources), detach, form)


def import_(
    controller: Annotated[str, typer.Argument(metavar="FILE.onnx|file.py:function")],
    changes: SetOption = None,
    seeds: SeedsOption = None,
    out: OutOption = DEFAULT_OUT,
    form: FormatOption = Format.TEXT,
) -> None:
    """Make a run of a controller from elsewhere, on the plant of --set env=PLANT."""
    changes = [*(changes or []), f"controller={controller}"]
    run(preset="imported", changes=changes, seeds=seeds, out=out, form=form)


def resume(
    paths: PathsArgument = None,
    jobs: where.JobsOption = None,
    device: where.DeviceOption = None,
    slurm: Annotated[
        bool | None,
        typer.Option("--slurm/--no-slurm", help="Default: submit again what SLURM had before."),
    ] = None,
    partition: where.PartitionOption = None,
    time: where.TimeOption = None,
    cpus: where.CpusOption = None,
    gpus: where.GpusOption = None,
    memory: where.MemoryOption = None,
    sbatch: where.SbatchOption = None,
    detach: DetachOption = False,
    form: FormatOption = Format.TEXT,
) -> None:
    """Continue stopped, crashed and failed runs from their checkpoints."""
    from lac_core.launch.cluster import earlier_request
    from lac_core.launch.launch import Launch

    runs = find_runs(paths)
    earlier = None if slurm is False else earlier_request(runs)
    resources = where.resources_of(
        jobs, device, bool(slurm), partition, time, cpus, gpus, memory, sbatch, earlier
    )
    _follow(Launch.resuming(runs, resources), detach, form)


def stop(paths: PathsArgument = None) -> None:
    """Checkpoint and stop the runs that are queued or running."""
    from lac_core.launch.control import stop_runs

    stopped = stop_runs(find_runs(paths))
    say(
        f"Stopped {count(len(stopped), 'run')}. `lac resume` continues."
        if stopped
        else "No run is queued or running."
    )


def _preview(prepared: Prepared, resources: Resources, form: Format) -> None:
    from rich.filesize import decimal

    from lac_core.launch.enqueue import needs_training
    from lac_core.launch.estimate import estimate
    from lac_core.launch.gpu import gpu_bytes
    from lac_core.store.status import read_status

    wanted = [run for run in prepared.runs if needs_training(run)]
    if resources.device == "cuda" and not resources.slurm:
        gpu_bytes()
    needs = estimate(wanted, resources.workers, prepared.out)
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
        f"{count(len(rows), 'run')}, {len(wanted):,} to train on {count(needs.workers, 'core')} "
        f"here. Estimated time {duration(needs.seconds)}, memory {decimal(needs.memory_bytes)}, "
        f"disk {decimal(needs.disk_bytes)}."
    )
    if resources.slurm or resources.device == "cuda":
        say("That is for this machine's CPU. There is no estimate for a GPU or a cluster.")


def _follow(launch: Launch, detach: bool, form: Format) -> None:
    from lac_core.launch.cluster import Cluster
    from lac_core.launch.dispatcher import interrupt_on_stop_signals

    common = os.path.commonpath([run.path for run in launch.runs])
    folder = shlex.quote(min(common, os.path.relpath(common), key=len))
    others = len(launch.runs) - len(launch.queued)
    array = launch.hands.array if isinstance(launch.hands, Cluster) else ""
    say(
        f"{count(len(launch.queued), 'run')} to train in {folder}"
        + (f", as SLURM job {array}" if array else "")
        + (f"; {others:,} already done or under way." if others else ".")
    )
    if detach:
        launch.detach()
        say(f"Watch with `lac ls {folder}`; stop with `lac stop {folder}`.")
        return

    from lac_core.cli.progress import progress_display
    from lac_core.reports.learning import learning_notes
    from lac_core.reports.tables.request import TableRequest

    try:
        interrupt_on_stop_signals()
        with progress_display(launch.runs) as watch:
            launch.wait(watch)
    except KeyboardInterrupt:
        stopped = f"Stopped and checkpointed. `lac resume {folder}` continues."
        say(f"The jobs go on. `lac stop {folder}` stops them." if array else stopped)
        raise typer.Exit(INTERRUPTED) from None
    show_table(launch.runs, form, TableRequest())
    for note in learning_notes(launch.runs):
        say(note)
    problems = launch.problems()
    for failed, problem in problems.items():
        say(f"{failed.name} {problem}")
    raise typer.Exit(1 if problems else 0)
