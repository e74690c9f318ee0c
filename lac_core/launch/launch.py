"""One command's claim on some runs, wherever they train."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lac_core.errors import UsageError
from lac_core.launch.cluster import Cluster
from lac_core.launch.cores import QUEUE
from lac_core.launch.enqueue import needs_training
from lac_core.launch.machine import Machine
from lac_core.launch.prepare import Prepared
from lac_core.launch.resources import Resources
from lac_core.store.files import read_json
from lac_core.store.identity import check_revision
from lac_core.store.run import FORMAT_VERSION, RECORD, Run
from lac_core.store.status import State, read_status

_LOCAL_PAUSE, _CLUSTER_PAUSE = 0.2, 1.0
_ALL_CORES = Resources()


class Launch:
    """`add` runs, and then `wait` or `detach`; or call `advance` often and `close` at the end.

    Runs that are done, or that another launch has, are left alone; `queued` holds the rest.
    """

    def __init__(self, out: Path, resources: Resources) -> None:
        slurm = resources.slurm
        self.hands = Cluster(out, resources, slurm) if slurm else Machine(out, resources)
        self._pause = _CLUSTER_PAUSE if slurm else _LOCAL_PAUSE
        self.runs: list[Run] = []
        self.queued: list[Run] = []

    @classmethod
    def of(cls, prepared: Prepared, resources: Resources = _ALL_CORES) -> Launch:
        """Create the runs that are new, and queue all that are unfinished."""
        return cls(prepared.out, resources)._started(prepared.runs)

    @classmethod
    def resuming(cls, runs: Sequence[Run], resources: Resources) -> Launch:
        """Queue existing runs, in the queue of the folder that they were launched into."""
        if not runs:
            raise UsageError("There are no runs here to resume. `lac ls DIR` lists them.")
        runs = [Run.open(run.path.resolve()) for run in runs]
        for run in filter(needs_training, runs):
            check_revision(run)
            run.source()
        common = Path(os.path.commonpath([run.path for run in runs]))
        homes = (folder for folder in (common, *common.parents) if (folder / QUEUE).is_dir())
        return cls(next(homes, common), resources)._started(runs)

    def add(self, runs: Sequence[Run]) -> None:
        for run in runs:
            if read_json(run.path / RECORD).get("format", 0) not in range(FORMAT_VERSION + 1):
                # Let the reader refuse it by name, before anything is written.
                Run.open(run.path)
        if wanted := [run for run in runs if needs_training(run)]:
            self.queued += self.hands.take(wanted)
        self.runs += runs

    def advance(self) -> None:
        """Keep the workers busy for a moment, while more runs may be added."""
        if not self.hands.advance(more_to_come=True):
            time.sleep(self._pause)

    def close(self) -> None:
        """Checkpoint and stop what trains on this machine. Jobs on a cluster go on."""
        self.hands.close()

    def wait(self, watch: Callable[[], None] = lambda: None) -> None:
        """Train until no run is live, calling `watch` often."""
        with contextlib.closing(self):
            while self.hands.advance():
                watch()
        for run in self.runs:
            while read_status(run.path).state.live:
                watch()
                time.sleep(self._pause)

    def detach(self) -> None:
        self.hands.detach(self.queued)

    def problems(self) -> dict[Run, str]:
        """Why each run that should be done is not."""
        problems = {}
        for run in self.runs:
            status = read_status(run.path)
            if run.path in self.hands.failures:
                problems[run] = f"failed: {self.hands.failures[run.path]}"
            elif not run.path.exists():
                problems[run] = "was deleted."
            elif status.state not in (State.DONE, State.PRUNED):
                problems[run] = f"{status.state}: {status.cause or '`lac resume` continues it.'}"
        return problems

    def _started(self, runs: Sequence[Run]) -> Launch:
        try:
            self.add(runs)
        except BaseException:
            self.close()
            raise
        return self
