"""Weights & Biases: settings and metrics, and nothing about the machine or the code."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lac_core.config.presets import short_env
from lac_core.errors import UsageError
from lac_core.store.run import Run
from lac_core.store.status import State, read_status
from lac_core.trackers.feed import Epoch, RunRefusedError

_DISCREET: dict[str, Any] = {
    "console": "off",
    "silent": True,
    "host": "lac",
    "save_code": False,
    "disable_git": True,
    "disable_job_creation": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}
#: A deleted run can show as a mere timeout. This many in a row mean that W&B is out of reach.
_MOST_UNEXPLAINED = 3


class WeightsAndBiases:
    """`project` may be ENTITY/PROJECT. W&B's own variables, such as WANDB_MODE, apply."""

    def __init__(self, project: str) -> None:
        # Its telemetry reads this on import.
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        self._wandb = wandb
        self._entity, _, self._project = project.rpartition("/")
        self._open: dict[Path, wandb.Run] = {}
        self._unexplained = 0

    def send(self, run: Run, epochs: Sequence[Epoch]) -> None:
        if run.path not in self._open:
            self._open[run.path] = self._begin(run)
            self._unexplained = 0
        theirs = self._open[run.path]
        # W&B cannot go back, so it keeps the epochs that it has.
        known = theirs.step
        for epoch in epochs:
            if epoch["steps"] >= known:
                theirs.log(epoch, step=int(epoch["steps"]), commit=True)

    def finish(self, run: Run) -> None:
        if theirs := self._open.pop(run.path, None):
            theirs.finish(int(read_status(run.path).state in (State.FAILED, State.CRASHED)))

    def _begin(self, run: Run) -> Any:
        identity = f"{run.condition} {run.seed} {run.provenance.get('created')}"
        try:
            return self._wandb.init(
                entity=self._entity or None,
                project=self._project,
                id=hashlib.sha256(identity.encode()).hexdigest()[:16],
                name=run.name,
                group=run.title[:128],
                config=run.settings | {"env": short_env(run.settings["env"]), "seed": run.seed},
                resume="allow",
                reinit="create_new",
                settings=self._wandb.Settings(**_DISCREET),
            )
        except (self._wandb.Error, ValueError) as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> RunRefusedError | UsageError:
        errors, said = self._wandb.errors, f"Weights & Biases says: {error}"
        if "deleted" in str(error):
            return RunRefusedError(
                "It was deleted in Weights & Biases, which never takes a run's id again. Restore "
                "it there, or send it to another project."
            )
        self._unexplained += 1
        is_of_one_run = isinstance(error, errors.CommError) and not isinstance(
            error, errors.AuthenticationError
        )
        if is_of_one_run and self._unexplained < _MOST_UNEXPLAINED:
            return RunRefusedError(f"{said}\nThat can mean that the run was deleted there.")
        return UsageError(
            f"{said}\nCheck the network, run `wandb login`, or set WANDB_MODE=offline."
        )
