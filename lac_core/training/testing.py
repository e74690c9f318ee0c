"""Deterministic test episodes, in environments of their own."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from lac_core.config.schema import Settings
from lac_core.networks.layers import rounded_inwards
from lac_core.plants.batch import EnvBatch, Floats
from lac_core.plants.episodes import Controller, Episodes, Feedback, Function
from lac_core.plants.profile import PlantProfile
from lac_core.plants.source import PlantSource
from lac_core.training.active_members import ActiveMembers
from lac_core.training.falls import CountingFalls
from lac_core.training.streams import Purpose, episode_seed

#: Yields after each step, and returns each member's metrics.
Testing = Generator[None, None, list[dict[str, Any]]]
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

    def run(self, controller: Controller, epoch: int, members: ActiveMembers, when: str) -> Testing:
        """Slots go by member."""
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

    def after_epoch(
        self,
        controller: Controller,
        lyapunov: Function | None,
        settings: Settings,
        epoch: int,
        members: ActiveMembers,
        when: str,
    ) -> Testing:
        """What a learner logs. `lyapunov` maps observations [member, row, entry] to L."""
        count = len(self._seeds)
        if epoch % settings.test_every and epoch < settings.epochs:
            return [UNTESTED | ({"lyapunov_falls": None} if lyapunov else {})] * count
        watched = CountingFalls(controller, lyapunov, count) if lyapunov else None
        tests = yield from self.run(watched or controller, epoch, members, when)
        if watched:
            shares = zip(tests, watched.shares(), strict=True)
            tests = [test | {"lyapunov_falls": share} for test, share in shares]
        if epoch == settings.epochs:
            idle = yield from self._run_idle(epoch, members)
            tests = [test | more for test, more in zip(tests, idle, strict=True)]
        return tests

    def _run_idle(self, epoch: int, members: ActiveMembers) -> Testing:
        """The same episodes under the action nearest to 0. A fault there fails no member."""
        action = np.clip(0, *rounded_inwards(*self._profile.actions.limits(), np.float32))
        idle = Feedback(lambda obs: np.tile(action.astype(np.float32), (len(obs), 1)))
        spared = ActiveMembers(len(self._seeds))
        spared.active[:] = members.active
        tests = yield from self.run(idle, epoch, spared, "With no action")
        return [
            {"idle_cost": test["test_cost"], "idle_failures": test["test_failures"]}
            if sound
            else {}
            for test, sound in zip(tests, spared.active, strict=True)
        ]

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
