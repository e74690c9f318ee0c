"""Submit a launch's runs to SLURM, as a job array."""

import io
import math
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import Any

from lac_core.errors import UsageError
from lac_core.launch import slurm_task
from lac_core.launch.cores import QUEUE, unique_name
from lac_core.launch.dispatcher import batch_key
from lac_core.launch.enqueue import enqueue, needs_training
from lac_core.launch.estimate import job_bytes
from lac_core.launch.resources import Resources, Slurm
from lac_core.store import status
from lac_core.store.files import Lock, read_json, write_json, writing
from lac_core.store.remote_hosts import JOB_PREFIX, SUBMITTING, is_job
from lac_core.store.run import JOB_ORDERS, Run

#: SLURM's default MaxArraySize is one more.
_LARGEST_ARRAY = 1000
#: Before the time limit. SLURM may send the signal up to a minute sooner still.
_WARNING_SECONDS = 30
#: These name the cluster or the user's defaults, and no job sets them.
_USERS_VARIABLES = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_ACCOUNT", "SBATCH_")
#: An option's variable is SBATCH_ and its name. These have others too, or conflict with others.
_FURTHER_VARIABLES = {
    "account": ["SLURM_ACCOUNT"],
    "array": ["SBATCH_ARRAY_INX"],
    "bb": ["SBATCH_BURST_BUFFER"],
    "clusters": ["SLURM_CLUSTERS"],
    "cpu_freq": ["SBATCH_CPU_FREQ_REQ"],
    "cpus_per_task": ["SBATCH_CPUS_PER_GPU"],
    "gres": ["SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_TASK"],
    "mem": ["SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"],
    "requeue": ["SBATCH_NO_REQUEUE"],
    "switches": ["SBATCH_REQ_SWITCH"],
    "time": ["SBATCH_TIMELIMIT"],
}
#: Options that submitit sets or relies on. Every job asks for memory in one way or another.
_ALWAYS_SET = ("array", "error", "mem", "nodes", "open_mode", "output", "wait")


class Cluster:
    def __init__(self, out: Path, resources: Resources, slurm: Slurm) -> None:
        if not (shutil.which("sbatch") and shutil.which("srun")):
            raise UsageError("There is no sbatch here. Use --slurm on a cluster's login node.")
        self._home = out / QUEUE / "slurm"
        # SLURM reads these in a log's path as patterns or as the end of a line.
        if re.search(r"[%\\]", str(out)) or not str(out).isprintable():
            raise UsageError(
                f"SLURM cannot write logs below {str(out)!r}. Choose an --out with no %, "
                "backslash or control character."
            )
        self._slurm, self._most_jobs = slurm, min(resources.jobs or sys.maxsize, _LARGEST_ARRAY)
        self._gpus = slurm.gpus or int(resources.device == "cuda")
        self._device = "cuda" if self._gpus else "cpu"
        self._workers = 1 if self._gpus else slurm.cpus
        self.failures: dict[Path, str] = {}
        #: SLURM's number for the latest array.
        self.array = ""

    def take(self, runs: Sequence[Run]) -> list[Run]:
        """Submit the runs. If SLURM refuses, those that were new are gone again."""
        folder = self._home / unique_name(JOB_PREFIX)
        with writing(folder):
            folder.mkdir(parents=True)
        before = {run: status.last_launch(run.path) for run in runs if run.path.exists()}
        lock = Lock.acquire(folder / SUBMITTING, patience=1)
        assert lock, "the name is new"
        with lock:
            tasks: dict[Path, list[Run]] = {}
            for share in self._shares(runs):
                launch = folder / str(len(tasks)) / f"{folder.name}.{len(tasks)}"
                if ours := [run for run in share if enqueue(run, launch)]:
                    tasks[launch] = ours
            queued = [run for share in tasks.values() for run in share]
            try:
                self._submit(folder, tasks)
            except UsageError:
                _withdraw(queued, before)
                shutil.rmtree(folder, ignore_errors=True)
                raise
        return queued

    def advance(self, more_to_come: bool = False) -> bool:
        return False

    def close(self) -> None:
        """The jobs go on."""

    def detach(self, queued: Sequence[Run]) -> None:
        """They never depended on this process."""

    def _shares(self, runs: Sequence[Run]) -> list[list[Run]]:
        """A run for each core, or an equal share for each GPU. Like runs stay together."""
        jobs = min(self._gpus or math.ceil(len(runs) / self._workers), self._most_jobs, len(runs))
        ordered = sorted(runs, key=batch_key)
        return [ordered[k * len(runs) // jobs : (k + 1) * len(runs) // jobs] for k in range(jobs)]

    def _submit(self, folder: Path, tasks: dict[Path, list[Run]]) -> None:
        import submitit

        if not tasks:
            return
        for launch, runs in tasks.items():
            with writing(launch.parent):
                launch.parent.mkdir()
            orders = {
                "runs": [str(run.path) for run in runs],
                "jobs": self._workers,
                "device": self._device,
                "most_jobs": self._most_jobs,
                "slurm": replace(self._slurm, gpus=self._gpus, sbatch=dict(self._slurm.sbatch)),
            }
            write_json(launch.with_name(JOB_ORDERS), orders, durable=False)
        executor = submitit.SlurmExecutor(folder, python=shlex.join([sys.executable, "-P"]))
        parameters = self._parameters(folder.name, list(tasks.values()))
        executor.update_parameters(**parameters)
        own = _users_defaults(parameters | parameters["additional_parameters"])
        try:
            # From inside another job, its variables would be taken for requests.
            with submitit.helpers.clean_env(), redirect_stderr(io.StringIO()):
                os.environ.update(own)
                jobs = executor.map_array(slurm_task.serve, [str(launch) for launch in tasks])
        except submitit.core.utils.FailedJobError as error:
            reason = " ".join(re.sub(r"sbatch: (error: )?", "", str(error)).split())
            raise UsageError(f"SLURM refused the job: {reason}") from None
        self.array = jobs[0].job_id.partition("_")[0]

    def _parameters(self, name: str, shares: Sequence[Sequence[Run]]) -> dict[str, Any]:
        slurm = self._slurm
        extra = {key.replace("-", "_"): value for key, value in slurm.sbatch.items()}
        memory = slurm.memory
        if memory is None and not any(
            key in ("mem", "mem_per_cpu", "mem_per_gpu") for key in extra
        ):
            needed = max(job_bytes(runs, self._workers, self._device) for runs in shares)
            memory = f"{math.ceil(needed / 2**20)}M"
        return {
            "job_name": name,
            "partition": slurm.partition,
            "time": slurm.time,
            "ntasks_per_node": 1,
            "cpus_per_task": slurm.cpus,
            "gres": "gpu:1" if self._gpus else None,
            "mem": memory,
            "wckey": None,
            "stderr_to_stdout": True,
            "array_parallelism": _LARGEST_ARRAY,
            # Since SLURM 22.05, srun does not inherit it.
            "srun_args": [f"--cpus-per-task={slurm.cpus}"],
            "additional_parameters": extra
            | {"requeue": True, "signal": f"TERM@{_WARNING_SECONDS}"},
        }


def _users_defaults(options: Mapping[str, Any]) -> dict[str, str]:
    """The user's variables, but for those that sbatch would let override the script's `options`."""
    overriding = set()
    for option in (*_ALWAYS_SET, *(name for name, value in options.items() if value is not None)):
        overriding |= {f"SBATCH_{option.upper()}", *_FURTHER_VARIABLES.get(option, ())}
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_USERS_VARIABLES) and name not in overriding
    }


def earlier_request(runs: Sequence[Run]) -> Resources | None:
    """How the latest of the unfinished runs was submitted, so that none resumes on a login node."""
    if not shutil.which("sbatch"):
        return None
    launches = (status.last_launch(run.path) for run in runs if needs_training(run))
    latest = max(filter(is_job, launches), key=lambda launch: launch.name, default=None)
    orders = read_json(latest.with_name(JOB_ORDERS)) if latest else {}
    return Resources(orders["most_jobs"], slurm=Slurm.of(orders["slurm"])) if orders else None


def _withdraw(queued: Sequence[Run], before: dict[Run, Path]) -> None:
    for run in queued:
        if run not in before:
            shutil.rmtree(run.path, ignore_errors=True)
            for parent in run.path.parents[:2]:
                if not any(parent.iterdir()):
                    parent.rmdir()
        elif lock := status.lock_run(run.path):
            with lock:
                status.request_stop(run.path)
                status.write_status(run.path, status.State.STOPPED, launch=before[run])
