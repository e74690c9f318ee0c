"""`lac tune`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from lac_core.cli import resources as where
from lac_core.cli.common import (
    DEFAULT_OUT,
    INTERRUPTED,
    FormatOption,
    OutOption,
    PresetOption,
    SetOption,
    say,
    show,
)
from lac_core.errors import RunError
from lac_core.reports.tables.formats import Format


def tune(
    preset: PresetOption,
    trials: Annotated[int, typer.Option(metavar="N", help="How many settings to try.")],
    changes: SetOption = None,
    space: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="What to search. Default: the thesis's Table B.1."),
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="1,2,3", help="Of each trial. Default: 101,102,103")
    ] = None,
    at_once: Annotated[
        int | None,
        typer.Option(metavar="N", help="Trials under way. Default: cores + 1; 8 with --slurm."),
    ] = None,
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
    form: FormatOption = Format.TEXT,
) -> None:
    """Search for better settings, and write the best as a preset.

    What --set fixes is not searched. The same command continues a study; more trials extend it.
    """
    from lac_core.config.values import split_pairs
    from lac_core.launch.dispatcher import interrupt_on_stop_signals
    from lac_core.tuning.api import conduct
    from lac_core.tuning.study import Study

    resources = where.resources_of(jobs, device, slurm, partition, time, cpus, gpus, memory, sbatch)
    study = Study(preset, split_pairs(changes or [], "--set"), space, seeds, out)
    for note in study.notes:
        say(f"Note: {note}")
    try:
        interrupt_on_stop_signals()
        winner, rows = conduct(study, trials, at_once, resources, say)
    except KeyboardInterrupt:
        jobs_go_on = " Submitted jobs go on until then, or until `lac stop`." if slurm else ""
        say(f"Stopped. The same command goes on from here.{jobs_go_on}")
        raise typer.Exit(INTERRUPTED) from None
    finalists = [row for row in rows if row["state"] in ("winner", "finalist")]
    show(finalists if form is Format.TEXT else rows, form, keys=1)
    if not winner:
        raise RunError(
            "No winner: no finalist got through all its test episodes. Train for more epochs, or "
            "try more trials or another space."
        )
    which = f"Trial {rows[0]['trial']} won" if rows[0]["trial"] else "No trial beat the start"
    say(f"{which}. Train it with: lac run --preset {shlex.quote(os.path.relpath(winner))}")
