"""The whole work of a run whose controller is not trained: its tests."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from lac_core.config.schema import Settings
from lac_core.config.workload import tested_epochs
from lac_core.controllers.build import build_controller
from lac_core.plants.episodes import Controller
from lac_core.plants.project.scope import Scope
from lac_core.plants.setup import PlantSetup
from lac_core.snapshot import Snapshot
from lac_core.training.active_members import ActiveMembers
from lac_core.training.testing import UNTESTED, Tests


class Untrained:
    """Plays the very episodes that test a learner of the same settings and seed at its end."""

    replay = None

    def __init__(
        self, settings: Settings, seeds: Sequence[int], setup: PlantSetup, imported: Scope
    ) -> None:
        self.settings, self._imported = settings, imported
        self._started_at = time.monotonic()
        self.active_members = ActiveMembers(len(seeds))
        self._controller = build_controller(settings.in_use(), setup, imported)
        self._tests = Tests(setup.source, setup.profile, seeds, settings.test_episodes)
        self._tested = tested_epochs(settings)
        self.history: list[list[dict[str, Any]]] = [[] for _ in seeds]
        self._epochs = 0
        while self._epochs + 1 not in self._tested:
            self._end_epoch([UNTESTED] * len(seeds))

    @property
    def steps(self) -> int:
        """Those of a learner that has come as far, which is how progress is told."""
        return self._epochs * self.settings.steps_per_epoch

    @property
    def finished(self) -> bool:
        return self._epochs == self.settings.epochs

    def work(self) -> Iterator[None]:
        members = self.active_members
        while not self.finished and members.active.any():
            tests: Sequence[dict[str, Any]] = [UNTESTED] * len(self.history)
            if (epoch := self._epochs + 1) in self._tested:
                tests = yield from self._tests.run(self._controller, epoch, members, "In a test")
            self._end_epoch(tests)

    def close(self) -> None:
        self._tests.envs.close()
        self._imported.close()

    def policy(self, member: int) -> Controller:
        return self._controller

    def snapshot(self, member: int) -> Snapshot:
        return {}, {"position": [self._epochs], "history": self.history[member]}

    def restore(self, snapshots: Sequence[Snapshot]) -> None:
        (self._epochs,) = snapshots[0][1]["position"]
        self.history = [data["history"] for _, data in snapshots]

    def resume(self) -> list[int]:
        return []

    def _end_epoch(self, tests: Sequence[dict[str, Any]]) -> None:
        self._epochs += 1
        seconds = round(time.monotonic() - self._started_at, 3)
        for member in self.active_members.present():
            row = {"epoch": self._epochs, "steps": 0, "seconds": seconds}
            self.history[member].append(row | tests[member])
