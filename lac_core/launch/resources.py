"""Where a launch trains: cores, a GPU, or a SLURM cluster."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from lac_core.config.nesting import plain
from lac_core.errors import UsageError, suggest
from lac_core.launch.cores import allowed_cores

#: lac's own use of SLURM rests on these.
_RESERVED = {"array", "error", "job-name", "no-requeue", "nodes", "ntasks", "output", "signal"}


@dataclass(frozen=True)
class Slurm:
    """What each job asks for. `time` and `memory` are in sbatch's own notation."""

    partition: str | None = None
    time: str | int = 60
    cpus: int = 1
    #: In all, one to a job.
    gpus: int = 0
    #: None asks for what the runs are estimated to need.
    memory: str | None = None
    #: Further options of sbatch, such as account.
    sbatch: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.cpus < 1 or self.gpus < 0:
            raise UsageError("--cpus must be at least 1, and --gpus cannot be negative.")
        for name in self.sbatch:
            if not re.fullmatch(r"[a-z][a-z_-]+", name) or name.replace("_", "-") in _RESERVED:
                raise UsageError(
                    f"--sbatch cannot set {name!r}. It takes sbatch's long options, such as "
                    f"account=lab, but for {', '.join(sorted(_RESERVED))}, which lac sets."
                )
        for value in (self.partition, self.time, self.memory, *self.sbatch.values()):
            if not str(value).isprintable():
                raise UsageError(f"{value!r} holds a control character. Type it again.")

    @classmethod
    def of(cls, request: Mapping[str, Any] | bool) -> Slurm | None:
        """From True, False, or values by name."""
        request = plain(request)
        if isinstance(request, bool):
            return cls() if request else None
        known = [each.name for each in fields(cls)]
        if unknown := request.keys() - known:
            name = min(unknown)
            raise UsageError(f"slurm takes {', '.join(known)}, not {name!r}.{suggest(name, known)}")
        return cls(**request)


@dataclass(frozen=True)
class Resources:
    #: Worker processes, or with `slurm` the most jobs.
    jobs: int | None = None
    device: str = "cpu"
    slurm: Slurm | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"--jobs must be at least 1, not {self.jobs}.")
        if self.device not in ("cpu", "cuda"):
            raise UsageError(f"--device must be cpu or cuda, not {self.device!r}.")

    @property
    def workers(self) -> int:
        """On this machine: one a core, or one for the whole GPU."""
        usual = 1 if self.device == "cuda" else sys.maxsize
        return min(self.jobs or usual, len(allowed_cores()))
