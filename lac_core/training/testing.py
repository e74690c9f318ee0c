"""Deterministic test episodes, in environments of their own."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from lac_core.plants.batch import EnvBatch, Floats
from lac_core.plants.episodes import Controller, Episodes
from lac_core.plants.profile import PlantProfile
from lac_core.plants.source import PlantSource
from lac_core.training.active_members import ActiveMembers
from lac_core.training.streams import Purpose, episode_seed

UNTESTED = dict.fromkeys(("test_cost", "test_failures", "test_length", "test_failure_charge"))


class Tests:
    """The episodes depend on (seed, epoch) alone, so conditions that share a seed are paired."""

    def __init__(
        self, source: PlantSource, profile: PlantProfile, seeds: Sequence[int], episodes: int
    ) -> None:
        self._profile, self._seeds, self._episodes = profile, seeds, episodes
        #: Of each member's episodes. An instance that shares state takes a process.
        self._at_once = 1 if profile.shares_state else episodes
        self.envs = EnvBatch(source, profile, profile.episode_steps, len(seeds) * self._at_once)
        self._price = self.envs.highest_step_cost()

    def run(
        self, controller: Controller, epoch: int, members: ActiveMembers, when: str
    ) -> Generator[None, None, list[dict[str, Any]]]:
        """Yield after each step, and return each member's metrics. Slots go by member."""
        batches = []
        for first in range(0, self._episodes, self._at_once):
            seeds = [
                episode_seed(seed, Purpose.TEST_EPISODE, epoch, episode) if is_active else None
                for seed, is_active in zip(self._seeds, members.active, strict=True)
                for episode in range(first, first + self._at_once)
            ]
            batches.append(episodes := Episodes(self.envs, controller, seeds))
            self._fail_members(episodes, members, when)
            while episodes.running.any():
                episodes.step()
                self._fail_members(episodes, members, when)
                yield
        return self._metrics(batches)

    def _fail_members(self, episodes: Episodes, members: ActiveMembers, when: str) -> None:
        for slot in sorted(episodes.faults):
            members.fail(slot // self._at_once, when, episodes.faults.pop(slot))
            episodes.running &= np.repeat(members.active, self._at_once)

    def _metrics(self, batches: Sequence[Episodes]) -> list[dict[str, Any]]:
        def by_member(read: Callable[[Episodes], Any]) -> Floats:
            return np.hstack([read(batch).reshape(len(self._seeds), -1) for batch in batches])

        horizon = self._profile.horizon
        charges = by_member(lambda batch: batch.failure_charges(self._price, horizon)).mean(1)
        columns = {
            "test_cost": by_member(lambda batch: batch.cost).mean(1).tolist(),
            "test_failures": by_member(lambda batch: batch.failed).sum(1).tolist(),
            "test_length": by_member(lambda batch: batch.length).mean(1).tolist(),
            # JSON has no infinity.
            "test_failure_charge": [c if np.isfinite(c) else None for c in charges.tolist()],
        }
        if any(batch.violated is not None for batch in batches):
            none = np.zeros(self.envs.size, np.bool_)
            violated = by_member(lambda batch: none if batch.violated is None else batch.violated)
            columns["test_violations"] = violated.sum(1).tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
