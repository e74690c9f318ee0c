"""What a launch will need of this machine, and whether it fits."""

import math
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil
from rich.filesize import decimal

from lac_core.config.schema import validate
from lac_core.config.workload import Workload, updates_by
from lac_core.errors import UsageError
from lac_core.experiments.calibrate import Speed, machine_speed
from lac_core.store.run import Run

#: A worker with torch and a simulator loaded, before it has members.
WORKER_BYTES = 300_000_000
# Larger groups gain no speed, and delay the first results.
_GROUP_MEMBERS, _GROUP_FLOPS = 16, 2e9


def _workload(run: Run) -> Workload:
    return Workload(validate(run.settings), run.plant.obs_size, run.plant.action_size)


def _member_bytes(run: Run) -> int:
    instances = 0 if run.plant.batched else 1 + run.settings["test_episodes"]
    return int(_workload(run).memory_bytes + instances * run.plant.instance_bytes)


@cache
def _machine_bytes() -> int:
    """Physical memory, or the container's limit if that is lower."""
    total, limit = psutil.virtual_memory().total, Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.exists() else ""
    return min(total, int(text)) if text.isdigit() else total


def largest_group(run: Run, jobs: int) -> int:
    """How many runs like this one a worker should train together."""
    if not run.plant.reproducible:
        # It may keep state outside its instances, through which members would affect each other.
        return 1
    by_memory = (_machine_bytes() / 2 / jobs - WORKER_BYTES) / _member_bytes(run)
    return max(1, int(min(_GROUP_MEMBERS, _GROUP_FLOPS / _workload(run).update_flops, by_memory)))


def _conditions(runs: Sequence[Run]) -> dict[Run, int]:
    """One run of each condition, with the number of its seeds."""
    seeds: dict[str, list[Run]] = {}
    for run in runs:
        seeds.setdefault(run.condition, []).append(run)
    return {group[0]: len(group) for group in seeds.values()}


def workers_that_fit(runs: Sequence[Run], jobs: int) -> int:
    """At most `jobs`. Refuses a run that would not fit in memory even alone."""
    for run in _conditions(runs):
        needed, available = WORKER_BYTES + _member_bytes(run), _machine_bytes()
        if needed > available:
            raise UsageError(
                f"One run of {run.title} needs {decimal(needed)} of memory, and this machine has "
                f"{decimal(available)}. Lower buffer_size, batch_size or the layer widths."
            )
        jobs = min(jobs, available // needed)
    return jobs


def _group_size(run: Run, runs: int, jobs: int) -> int:
    return min(largest_group(run, jobs), math.ceil(runs / jobs))


def _peak_memory(runs: Sequence[Run], jobs: int) -> int:
    groups = (_group_size(run, len(runs), jobs) * _member_bytes(run) for run in _conditions(runs))
    return min(jobs, len(runs)) * (WORKER_BYTES + max(groups, default=0))


def _peak_disk(runs: Sequence[Run], jobs: int) -> int:
    """All finished runs, and the replay of those in training at one time."""
    kept = in_training = 0
    for run, seeds in _conditions(runs).items():
        sizes = _workload(run)
        kept += seeds * sizes.finished_bytes
        at_once = min(len(runs), jobs * largest_group(run, jobs))
        in_training = max(in_training, at_once * sizes.replay_bytes)
    return kept + in_training


def check_disk(runs: Sequence[Run], jobs: int, out: Path) -> None:
    existing = next(folder for folder in (out, *out.parents) if folder.exists())
    needed, free = _peak_disk(runs, jobs), shutil.disk_usage(existing).free
    if needed > free:
        raise UsageError(
            f"These runs need {decimal(needed)} of disk, and {existing} has {decimal(free)} free. "
            "Free some space, choose another --out, or launch fewer runs."
        )


class Estimate(NamedTuple):
    workers: int
    seconds: float
    memory_bytes: int
    disk_bytes: int


def estimate(runs: Sequence[Run], jobs: int, out: Path) -> Estimate:
    """What training `runs` from their first step takes. Refuses what cannot fit."""
    jobs = workers_that_fit(runs, jobs)
    check_disk(runs, jobs, out)
    seconds = _wall_seconds(runs, jobs, machine_speed())
    return Estimate(min(jobs, len(runs)), seconds, _peak_memory(runs, jobs), _peak_disk(runs, jobs))


def _wall_seconds(runs: Sequence[Run], jobs: int, speed: Speed) -> float:
    total = longest = 0.0
    for run, seeds in _conditions(runs).items():
        sizes = _workload(run)
        settings, plant, sharing = sizes.settings, run.plant, _group_size(run, len(runs), jobs)
        updates = updates_by(settings, settings.total_steps)
        tests = math.ceil(settings.epochs / settings.test_every)
        test_steps = tests * min(plant.episode_steps, 1000)
        steps = settings.total_steps + test_steps * (1 if plant.batched else settings.test_episodes)
        own = updates * speed.member(sizes.update_flops)
        shared = updates * speed.group
        if plant.batched:
            shared += steps * plant.step_seconds
        else:
            own += steps * plant.step_seconds
        total += seeds * (own + shared / sharing)
        longest = max(longest, own + shared)
    return max(longest, total / jobs)
