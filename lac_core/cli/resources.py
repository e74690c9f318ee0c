"""The options that say where training happens."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from lac_core.errors import UsageError

if TYPE_CHECKING:
    from lac_core.launch.resources import Resources

JobsOption = Annotated[
    int | None,
    typer.Option(metavar="N", help="Cores to use, by default all. With --slurm, the most jobs."),
]
DeviceOption = Annotated[
    str | None, typer.Option(metavar="cpu|cuda", help="Where networks train. Default: cpu")
]
SlurmOption = Annotated[bool, typer.Option("--slurm", help="Submit job arrays to SLURM.")]
PartitionOption = Annotated[str | None, typer.Option(metavar="NAME", help="SLURM: the partition.")]
TimeOption = Annotated[
    str | None,
    typer.Option(metavar="MIN|H:M:S", help="SLURM: a job requeues after this. Default: 60"),
]
CpusOption = Annotated[int | None, typer.Option(metavar="N", help="SLURM: cores a job. Default: 1")]
GpusOption = Annotated[
    int | None, typer.Option(metavar="N", help="SLURM: train on N GPUs, in a job each.")
]
MemoryOption = Annotated[
    str | None, typer.Option(metavar="SIZE", help="SLURM: as in 8G, a job. Default: an estimate.")
]
SbatchOption = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="SLURM: any other option, such as account=lab."),
]


def resources_of(
    jobs: int | None,
    device: str | None,
    slurm: bool,
    partition: str | None,
    time: str | None,
    cpus: int | None,
    gpus: int | None,
    memory: str | None,
    sbatch: list[str] | None,
    earlier: Resources | None = None,
) -> Resources:
    """What is not given is as it was in the `earlier` submission, if there was one."""
    from dataclasses import replace

    from lac_core.config.values import split_pairs
    from lac_core.launch.resources import Resources, Slurm

    asked = {"partition": partition, "time": time, "cpus": cpus, "gpus": gpus, "memory": memory}
    given: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    if sbatch:
        given["sbatch"] = split_pairs((pair.lstrip("-") for pair in sbatch), "--sbatch")
    usual = earlier or Resources(slurm=Slurm() if slurm else None)
    if not usual.slurm and given:
        raise UsageError(f"--{next(iter(given))} is for a cluster. Add --slurm, or leave it out.")
    if device == "cpu" and gpus:
        raise UsageError("--gpus and --device cpu contradict each other. Keep one of the two.")
    if device == "cpu" and usual.slurm:
        given["gpus"] = 0
    cluster = usual.slurm and replace(usual.slurm, **given)
    return Resources(usual.jobs if jobs is None else jobs, device or "cpu", cluster)
