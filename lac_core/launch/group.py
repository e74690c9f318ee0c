"""What a session drives: runs that go through their epochs together."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from lac_core.config.algorithms import traits
from lac_core.config.schema import Settings, validate
from lac_core.plants.episodes import Controller
from lac_core.plants.setup import PlantSetup
from lac_core.plants.source import PlantSource
from lac_core.snapshot import Snapshot
from lac_core.store.run import Run
from lac_core.training.active_members import ActiveMembers
from lac_core.training.replay import Replay
from lac_core.training.through_model import ModelTrainer
from lac_core.training.trainer import Trainer
from lac_core.training.untrained import Untrained


class Group(Protocol):
    #: The first member's.
    settings: Settings
    active_members: ActiveMembers
    #: For each member, one row of metrics an epoch.
    history: list[list[dict[str, Any]]]

    @property
    def replay(self) -> Replay | None: ...

    @property
    def steps(self) -> int:
        """Of `settings.total_steps`."""

    @property
    def finished(self) -> bool: ...

    def work(self) -> Iterator[None]:
        """Yields at short intervals. A snapshot taken at any yield resumes exactly."""

    def policy(self, member: int) -> Controller: ...

    def snapshot(self, member: int) -> Snapshot:
        """Its data has a "position", which is equal for members that can go on together."""

    def restore(self, snapshots: Sequence[Snapshot]) -> None: ...

    def resume(self) -> list[int]:
        """After `restore`. Returns the members whose plant did not come back to its state."""

    def close(self) -> None: ...


def group_for(runs: Sequence[Run], source: PlantSource, device: str) -> Group:
    """For runs of one `batch_key`."""
    members, seeds = [validate(run.settings) for run in runs], [run.seed for run in runs]
    first = runs[0]
    algorithm = traits(members[0].algo)
    if algorithm.has_replay:
        return Trainer(members, seeds, source, first.plant, device)
    setup = PlantSetup.of(source, first.plant)
    if algorithm.trains:
        return ModelTrainer(members, seeds, setup)
    return Untrained(members[0], seeds, setup, first.imported_scope())
