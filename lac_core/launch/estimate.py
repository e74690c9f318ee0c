"""What a launch will need of this machine, and whether it fits."""

import math
import os
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil
from rich.filesize import decimal

from lac_core.config.algorithms import traits
from lac_core.config.schema import validate
from lac_core.config.workload import Workload, held_steps, plant_copies, tested_epochs, updates_by
from lac_core.errors import UsageError
from lac_core.launch.calibrate import Speed, machine_speed
from lac_core.launch.cores import allowed_cores
from lac_core.launch.gpu import gpu_bytes
from lac_core.store.run import Run

#: A worker with torch and a simulator loaded, before it has members.
WORKER_BYTES = 300_000_000
# Larger groups gain no speed, and delay the first results.
_GROUP_MEMBERS, _GROUP_FLOPS = 16, 2e9
_GPU_MEMBERS = 512
#: A batch's step and its gradient take about as long as this many of the plant's single steps.
_STEPS_PER_GRADIENT = 10
#: A generous allowance for CUDA's context and libraries, on the host and on the GPU.
_CUDA_HOST_BYTES, _CUDA_DEVICE_BYTES = 3_000_000_000, 1_000_000_000
_USABLE_SHARE = {"memory": 0.5, "GPU memory": 0.8}


def _workload(run: Run) -> Workload:
    return Workload(validate(run.settings), run.plant.obs_size, run.plant.action_size)


def _member_bytes(run: Run) -> int:
    copies = plant_copies(validate(run.settings), run.plant.shares_state)
    instances = 0 if run.plant.batched else copies + run.settings["test_episodes"]
    return int(_workload(run).memory_bytes + instances * run.plant.instance_bytes)


@cache
def _machine_bytes() -> int:
    """Physical memory, or the limit of the container or the SLURM job if that is lower."""
    container = Path("/sys/fs/cgroup/memory.max")
    contained = _whole_number(container.read_text()) if container.exists() else 0
    # Zero stands for no limit.
    return min(filter(None, [psutil.virtual_memory().total, contained, _slurm_megabytes() * 2**20]))


def _slurm_megabytes() -> int:
    """A job asks for memory by the node, by the core or by the GPU."""

    def stated(name: str) -> int:
        return _whole_number(os.environ.get(f"SLURM_{name}", ""))

    return (
        stated("MEM_PER_NODE")
        or stated("MEM_PER_CPU") * (stated("CPUS_ON_NODE") or len(allowed_cores()))
        or stated("MEM_PER_GPU") * stated("GPUS_ON_NODE")
    )


def _whole_number(text: str) -> int:
    return int(text) if text.strip().isdecimal() else 0


def _room(run: Run, device: str) -> dict[str, tuple[int, int, int]]:
    """Of each kind of memory: the bytes that there are, a worker's need, and a run's."""
    if device == "cpu":
        return {"memory": (_machine_bytes(), WORKER_BYTES, _member_bytes(run))}
    return {
        "GPU memory": (gpu_bytes(), _CUDA_DEVICE_BYTES, _workload(run).gpu_bytes),
        "memory": (_machine_bytes(), _CUDA_HOST_BYTES, _member_bytes(run)),
    }


def largest_group(run: Run, jobs: int, device: str) -> int:
    """How many runs like this one a worker should train together."""
    if run.plant.shares_state or not run.plant.reproducible:
        # It may keep state outside its instances, through which members would affect each other.
        return 1
    fitting = [
        (available * _USABLE_SHARE[kind] / jobs - worker) / member
        for kind, (available, worker, member) in _room(run, device).items()
    ]
    return max(1, int(min(*fitting, _useful_group(run, device))))


def _useful_group(run: Run, device: str) -> int:
    if not traits(run.settings["algo"]).has_replay:
        # MPC and lac-model take one seed at a time, so theirs are best shared among the cores.
        return 1 if traits(run.settings["algo"]).needs_model else _GROUP_MEMBERS
    if device == "cuda":
        return _GPU_MEMBERS
    return max(1, int(min(_GROUP_MEMBERS, _GROUP_FLOPS / _workload(run).update_flops)))


def _conditions(runs: Sequence[Run]) -> dict[Run, int]:
    """One run of each condition, with the number of its seeds."""
    seeds: dict[str, list[Run]] = {}
    for run in runs:
        seeds.setdefault(run.condition, []).append(run)
    return {group[0]: len(group) for group in seeds.values()}


def workers_that_fit(runs: Sequence[Run], jobs: int, device: str) -> int:
    """At most `jobs`. Refuses a run that would not fit in memory even alone."""
    for run in _conditions(runs):
        for kind, (available, worker, member) in _room(run, device).items():
            if (needed := worker + member) > available:
                raise UsageError(
                    f"One run of {run.title} needs {decimal(needed)} of {kind}, and has "
                    f"{decimal(available)} here. Lower buffer_size, batch_size or the layer widths."
                )
            jobs = min(jobs, available // needed)
    return jobs


def job_bytes(runs: Sequence[Run], jobs: int, device: str) -> int:
    """The memory to ask of a cluster, so that no group has to be split for lack of it."""
    share = math.ceil(len(runs) / jobs)
    groups = (min(share, _useful_group(r, device)) * _member_bytes(r) for r in _conditions(runs))
    worker = _CUDA_HOST_BYTES if device == "cuda" else WORKER_BYTES
    return math.ceil(jobs * (worker + max(groups)) / _USABLE_SHARE["memory"]) + WORKER_BYTES


def _group_size(run: Run, runs: int, jobs: int) -> int:
    return min(largest_group(run, jobs, "cpu"), math.ceil(runs / jobs))


def _peak_memory(runs: Sequence[Run], jobs: int) -> int:
    groups = (_group_size(run, len(runs), jobs) * _member_bytes(run) for run in _conditions(runs))
    return min(jobs, len(runs)) * (WORKER_BYTES + max(groups, default=0))


def _peak_disk(runs: Sequence[Run], jobs: int, device: str) -> int:
    """All finished runs, and the replay of those in training at one time."""
    kept = in_training = 0
    for run, seeds in _conditions(runs).items():
        sizes = _workload(run)
        copies = [copy for manifest in run.manifests for copy in manifest.contents.values()]
        kept += seeds * (sizes.finished_bytes + sum(map(len, copies)))
        at_once = min(len(runs), jobs * largest_group(run, jobs, device))
        in_training = max(in_training, at_once * sizes.replay_bytes)
    return kept + in_training


def check_disk(runs: Sequence[Run], jobs: int, device: str, out: Path) -> None:
    existing = next(folder for folder in (out, *out.parents) if folder.exists())
    needed, free = _peak_disk(runs, jobs, device), shutil.disk_usage(existing).free
    if needed > free:
        raise UsageError(
            f"These runs need {decimal(needed)} of disk, and {existing} has {decimal(free)} free. "
            "Free some space, choose another --out, or launch fewer runs."
        )


class Needs(NamedTuple):
    workers: int
    seconds: float
    memory_bytes: int
    disk_bytes: int


def estimate(runs: Sequence[Run], jobs: int, out: Path) -> Needs:
    """What training `runs` on this CPU from their first step takes. Refuses what cannot fit."""
    jobs = workers_that_fit(runs, jobs, "cpu")
    check_disk(runs, jobs, "cpu", out)
    seconds = _wall_seconds(runs, jobs, machine_speed())
    memory, disk = _peak_memory(runs, jobs), _peak_disk(runs, jobs, "cpu")
    return Needs(min(jobs, len(runs)), seconds, memory, disk)


def _wall_seconds(runs: Sequence[Run], jobs: int, speed: Speed) -> float:
    total = longest = 0.0
    for run, seeds in _conditions(runs).items():
        sizes = _workload(run)
        settings, plant, sharing = sizes.settings, run.plant, _group_size(run, len(runs), jobs)
        algorithm = traits(settings.algo)
        trained_steps = settings.total_steps if algorithm.has_replay else 0
        updates, tests = updates_by(settings, trained_steps), len(tested_epochs(settings))
        test_steps = tests * min(plant.episode_steps, 1000)
        trained_steps *= held_steps(settings, plant.horizon)
        trained_steps //= plant_copies(settings, plant.shares_state) if plant.batched else 1
        steps = trained_steps + test_steps * (1 if plant.batched else settings.test_episodes)
        if algorithm.trains and algorithm.needs_model:
            steps += _STEPS_PER_GRADIENT * settings.total_steps // settings.batch_size
        own = updates * speed.member(sizes.update_flops)
        shared = updates * speed.group
        if plant.batched:
            shared += steps * plant.step_seconds
        else:
            own += steps * plant.step_seconds
        total += seeds * (own + shared / sharing)
        longest = max(longest, own + shared)
    return max(longest, total / jobs)
