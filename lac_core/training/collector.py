"""Act in the training environments and fill the replay."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lac_core.config.algorithms import traits
from lac_core.config.schema import Settings
from lac_core.config.workload import plant_copies, training_episode_steps
from lac_core.learners.actor import Actor
from lac_core.networks.layers import Floats
from lac_core.plants.batch import EnvBatch, Fault
from lac_core.plants.check import negative_cost_remedy
from lac_core.plants.profile import PlantProfile
from lac_core.plants.source import PlantSource
from lac_core.training.active_members import ActiveMembers
from lac_core.training.copies import Copies
from lac_core.training.replay import Replay
from lac_core.training.scaling import FailureCharge, training_cost
from lac_core.training.streams import Purpose, generator


class Collector(ABC):
    def __init__(
        self,
        members: Sequence[Settings],
        seeds: Sequence[int],
        source: PlantSource,
        profile: PlantProfile,
        replay: Replay,
        active_members: ActiveMembers,
    ) -> None:
        self._members, self._settings = members, members[0]
        self._source, self._profile = source, profile
        self._replay, self._active_members = replay, active_members
        limit = training_episode_steps(self._settings, profile.episode_steps)
        slots = len(seeds) * plant_copies(self._settings, profile.shares_state)
        self.copies = Copies(EnvBatch(source, profile, limit, slots), seeds, profile.action_size)
        self.rngs = [generator(seed, Purpose.EXPLORATION) for seed in seeds]

    @abstractmethod
    def step(self, actor: Actor) -> Floats:
        """Add transitions. Returns each member's sum of their steps' own costs."""

    @abstractmethod
    def arrays(self) -> dict[str, Floats]:
        """Its state besides `copies` and `rngs`, with members on the first axis."""

    def begin(self, member: int) -> None:
        for slot in self.copies.slots(member):
            self.copies.begin(slot)

    def resume(self) -> list[int]:
        """Play the episodes again. Returns the members for which one did not repeat.

        Such an episode counts as truncated, and a new one begins.
        """
        slots = self.copies.replay_episodes()
        for slot in slots:
            self._replay.cut_episode(slot // self.copies.each)
            self._next_episode(slot)
        return sorted({slot // self.copies.each for slot in slots})

    def _next_episode(self, slot: int) -> None:
        self.copies.next_episode(slot)
        self._report_faults()

    def _report_faults(self) -> None:
        faults = self.copies.envs.faults
        for slot in sorted(faults):
            self._fail(slot // self.copies.each, faults.pop(slot))

    def _fail(self, member: int, fault: Fault) -> None:
        self._active_members.fail(member, f"At step {self._replay.steps:,}", fault)


class Sampler(Collector):
    """One copy for each member, under actions that are drawn from the actor's own distribution."""

    @cached_property
    def _failure_charge(self) -> FailureCharge | None:
        if self._settings.after_failure == "worst" and self._settings.is_discounted:
            return FailureCharge(self._members, self._profile.episode_steps)
        return None

    def arrays(self) -> dict[str, Floats]:
        charge = self._failure_charge
        return {"cost.worst": charge.worst[:, None]} if charge else {}

    def step(self, actor: Actor) -> Floats:
        replay, active, obs = self._replay, self._active_members.active, self.copies.obs
        noise = np.empty((len(obs), 1, self._profile.action_size), np.float32)
        for rng, own in zip(self.rngs, noise, strict=True):
            rng.standard_normal(dtype=np.float32, out=own)
        unit_action = actor.unit_action(obs[:, None], noise)[:, 0]

        rows = replay.next_rows()
        rows[:, replay.obs], rows[:, replay.action] = obs, unit_action
        step = self.copies.step(actor.in_env_units(unit_action), active)
        cost = training_cost(step.cost, self._settings)
        rows[:, replay.cost], rows[:, replay.next_obs] = cost, step.obs
        rows[:, replay.terminated], rows[:, replay.ended] = step.terminated, step.ended
        if self._failure_charge:
            rows[:, replay.cost] += self._failure_charge(cost, step.failed)

        self._report_faults()
        for member, (value, ended) in enumerate(
            zip(cost.tolist(), step.ended.tolist(), strict=True)
        ):
            if not active[member]:
                continue
            if value < 0 and traits(self._settings.algo).needs_nonnegative_cost:
                remedy = negative_cost_remedy(self._source)
                self._fail(
                    member, Fault(f"the cost is negative: {step.cost[member]:.4g}. {remedy}")
                )
            elif ended:
                self._next_episode(member)
        return step.cost
