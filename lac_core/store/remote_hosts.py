"""Signs of life from other hosts, whose locks many cluster filesystems do not share.

A launch touches its file every few seconds. A job that waits has no process, so SLURM is asked.
"""

import os
import platform
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from lac_core.store.files import is_held

HOST = platform.node()
HEARTBEAT_SECONDS, LEASE_SECONDS = 5, 60
#: The launch of task K of a job array is OUT/.lac/slurm/NAME/K/NAME.K, and SLURM knows NAME.
JOB_PREFIX, SUBMITTING = "lac-job", "submitting"
_ASK_EVERY_SECONDS, _SQUEUE_PATIENCE = 5, 10


class SlurmJob(NamedTuple):
    id: str = ""
    state: str = ""
    reason: str = ""


_answers: dict[str, tuple[float, dict[str, SlurmJob] | None]] = {}


def has_heartbeat(launch: Path) -> bool:
    try:
        # Opening a file makes NFS fetch its times afresh.
        with launch.open("rb") as file:
            return time.time() - os.fstat(file.fileno()).st_mtime < LEASE_SECONDS
    except OSError:
        return False


def is_job(launch: Path) -> bool:
    return bool(re.fullmatch(rf"{JOB_PREFIX}[\d-]+\.\d+", launch.name))


def find_job(launch: Path) -> SlurmJob | None:
    """None once it has left SLURM's queue, or where there is no SLURM. Blank if SLURM is silent."""
    if is_held(launch.parent.parent / SUBMITTING):
        return SlurmJob()
    name = launch.stem
    due, tasks = _answers.get(name, (0.0, None))
    # An array that has gone does not come back.
    if tasks != {} and time.monotonic() >= due:
        tasks = ask_slurm(name)
        _answers[name] = time.monotonic() + _ASK_EVERY_SECONDS, tasks
    return SlurmJob() if tasks is None else tasks.get(launch.suffix[1:])


def ask_slurm(name: str) -> dict[str, SlurmJob] | None:
    """An array's tasks that are still in the queue, by index. None if SLURM does not answer."""
    command = ["squeue", "--all", "--array", "--noheader", f"--name={name}", "--format=%K|%i|%T|%r"]
    # A user's own defaults for squeue could hide the job.
    plain = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    try:
        text = subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, env=plain, timeout=_SQUEUE_PATIENCE
        )
    except FileNotFoundError:
        return {}
    except OSError, subprocess.SubprocessError:
        return None
    rows = (line.split("|", 3) for line in text.splitlines())
    # A lone job is no array, and has no index.
    return {index.replace("N/A", "0"): SlurmJob(*details) for index, *details in rows}
