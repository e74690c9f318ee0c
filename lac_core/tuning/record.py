"""study.json: the trials so far. Optuna's study is rebuilt from it.

Optuna's own storages need locks that a killed process leaves behind, or that NFS breaks.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lac_core.errors import StoreError
from lac_core.store.files import write_whole
from lac_core.tuning.scores import WORST, Score
from lac_core.tuning.space import Params


class Fate(StrEnum):
    RUNNING = "running"
    DONE = "done"
    PRUNED = "pruned"
    #: Training broke down, or the settings do not go together.
    FAILED = "failed"
    #: It has an earlier trial's settings.
    REPEAT = "repeat"


@dataclass
class Trial:
    """Number 0 is the untuned start."""

    number: int
    params: Params
    fate: Fate = Fate.RUNNING
    condition: str = ""
    cause: str = ""
    #: The latest.
    score: Score | None = None
    #: The score's value, by percent of training.
    reports: dict[int, float] = field(default_factory=dict)

    @property
    def value(self) -> float:
        return self.score.value if self.score and self.fate is not Fate.FAILED else WORST


_TRIALS = TypeAdapter(list[Trial])


def load_trials(path: Path) -> list[Trial]:
    try:
        return _TRIALS.validate_json(path.read_bytes()) if path.exists() else []
    except OSError, ValidationError:
        raise StoreError(
            f"{path} is damaged. Restore it, or delete it to search again from the first trial."
        ) from None


def save_trials(path: Path, trials: list[Trial]) -> None:
    write_whole(path, _TRIALS.dump_json(trials, indent=2))
