"""The whole work of `lac-model`: updates on the model's own rollouts, and a test each epoch."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from lac_core.config.schema import Settings
from lac_core.controllers.policy import Policy
from lac_core.learners.through_model.learner import ModelLac
from lac_core.learners.through_model.task import Task
from lac_core.networks.layers import Floats, Tanh, into_box, times
from lac_core.plants.episodes import Feedback
from lac_core.plants.setup import PlantSetup
from lac_core.snapshot import Snapshot
from lac_core.training.active_members import ActiveMembers
from lac_core.training.streams import Purpose, generator
from lac_core.training.testing import Tests


class ModelTrainer:
    """Its members take turns, on the CPU."""

    replay = None

    def __init__(
        self, members: Sequence[Settings], seeds: Sequence[int], setup: PlantSetup
    ) -> None:
        self.settings, self._profile = members[0], setup.profile
        self._started_at = np.full(len(seeds), time.monotonic())
        self._task = Task(setup)
        self.learners = [
            ModelLac(member, self._task, generator(seed, Purpose.EXPLORATION))
            for member, seed in zip(members, seeds, strict=True)
        ]
        self.active_members = ActiveMembers(len(seeds))
        self._tests = Tests(setup.source, setup.profile, seeds, self.settings.test_episodes)
        self._steps_per_update = self.settings.batch_size * self._task.rollout_steps(self.settings)
        self._per_epoch = max(1, round(self.settings.steps_per_epoch / self._steps_per_update))
        self._updates = self._epochs = 0
        self.history: list[list[dict[str, Any]]] = [[] for _ in seeds]
        #: For each member, the metrics of this epoch's updates.
        self._metrics: list[list[dict[str, float]]] = [[] for _ in seeds]

    @property
    def steps(self) -> int:
        return self._updates * self.settings.steps_per_epoch // self._per_epoch

    @property
    def finished(self) -> bool:
        return self._epochs == self.settings.epochs

    def work(self) -> Iterator[None]:
        while not self.finished and self.active_members.active.any():
            if self._updates == (self._epochs + 1) * self._per_epoch:
                yield from self._end_epoch()
            else:
                progress = self._updates / (self.settings.epochs * self._per_epoch)
                factor = 1 - progress * (1 - self.settings.lr_final_ratio)
                for member in self.active_members.present():
                    self._metrics[member].append(self.learners[member].update(factor))
                self._updates += 1
            yield

    def close(self) -> None:
        self._tests.envs.close()

    def policy(self, member: int) -> Policy:
        learner, actions = self.learners[member], self._profile.actions
        network = learner.scaling, *learner.actor.network(0), Tanh(), *into_box(*actions.limits())
        lyapunov = learner.scaling, *learner.critic.network(0), times(learner.usual)
        spaces = self._profile.observations, actions
        return Policy(network, *spaces, lyapunov if self._task.target else None)

    def snapshot(self, member: int) -> Snapshot:
        learner = self.learners[member]
        return learner.state(), {
            "position": [self._updates, self._epochs],
            "seconds": self._seconds(member),
            "stream": learner.rng.bit_generator.state,
            "metrics": self._metrics[member],
            "history": self.history[member],
        }

    def restore(self, snapshots: Sequence[Snapshot]) -> None:
        self._updates, self._epochs = snapshots[0][1]["position"]
        for member, (arrays, data) in enumerate(snapshots):
            self.learners[member].restore(arrays)
            self.learners[member].rng.bit_generator.state = data["stream"]
            self._started_at[member] = time.monotonic() - data["seconds"]
            self._metrics[member], self.history[member] = data["metrics"], data["history"]

    def resume(self) -> list[int]:
        return []

    def _end_epoch(self) -> Generator[None]:
        policies = [self.policy(member) for member in range(len(self.learners))]

        def act(obs: Floats) -> Floats:
            rows = np.split(obs, len(policies))
            return np.vstack([each.act(own) for each, own in zip(policies, rows, strict=True)])

        def lyapunov(obs: Floats) -> Floats:
            pairs = zip(policies, obs, strict=True)
            return np.array([each.lyapunov_of_rows(own) for each, own in pairs])

        epoch = self._epochs + 1
        steps = self._updates * self._steps_per_update
        tests = yield from self._tests.after_epoch(
            Feedback(act),
            lyapunov if self._task.target else None,
            self.settings,
            epoch,
            self.active_members,
            f"In the test after step {steps:,}",
        )
        for member in self.active_members.present():
            row: dict[str, Any] = {"epoch": epoch, "steps": steps, "updates": self._updates}
            row |= {"seconds": round(self._seconds(member), 3), **tests[member]}
            self.history[member].append(row | _means(self._metrics[member]))
        self._epochs, self._metrics = epoch, [[] for _ in self.learners]

    def _seconds(self, member: int) -> float:
        return float(time.monotonic() - self._started_at[member])


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {name: fmean(values) for name, values in sorted(columns.items())}
