"""Act in the training environments and fill the replay.

Every episode is reset with a seed of its own. So the state of any simulator is stored as the
episode's number and its actions so far, and is restored by playing them again.
"""

from collections.abc import Sequence

import numpy as np

from lac_core.config.algorithms import traits
from lac_core.config.schema import Settings
from lac_core.learners.actor import Actor
from lac_core.networks.layers import Floats
from lac_core.plants.batch import EnvBatch, Fault
from lac_core.plants.check import negative_cost_remedy
from lac_core.plants.profile import PlantProfile
from lac_core.plants.source import PlantSource
from lac_core.training.active_members import ActiveMembers
from lac_core.training.replay import Replay
from lac_core.training.scaling import FailureCharge, training_cost
from lac_core.training.streams import Purpose, episode_seed, generator


class Collector:
    def __init__(
        self,
        members: Sequence[Settings],
        seeds: Sequence[int],
        source: PlantSource,
        profile: PlantProfile,
        replay: Replay,
        active_members: ActiveMembers,
    ) -> None:
        self._settings = settings = members[0]
        self._seeds, self._source = seeds, source
        self._replay, self._active_members = replay, active_members
        count = len(seeds)
        cut = settings.train_episode_steps
        limit = profile.episode_steps if cut == "auto" else min(cut, profile.episode_steps)
        self.envs = EnvBatch(source, profile, limit, count)
        self.rngs = [generator(seed, Purpose.EXPLORATION) for seed in seeds]
        self.obs = np.zeros((count, profile.obs_size), np.float32)
        #: Each member's episode number, and its actions in that episode.
        self.episodes = [0] * count
        self.actions: list[list[Floats]] = [[] for _ in seeds]
        self._noise = np.zeros((count, 1, profile.action_size), np.float32)
        self.failure_charge: FailureCharge | None = None
        if settings.after_failure == "worst" and settings.horizon == "inf":
            self.failure_charge = FailureCharge(members, profile.episode_steps)

    def begin(self, member: int) -> None:
        """Reset a member's environment for its current episode."""
        seed = episode_seed(self._seeds[member], Purpose.TRAINING_EPISODE, self.episodes[member])
        self.obs[member] = self.envs.reset(member, seed)
        self.actions[member] = []

    def step(self, actor: Actor) -> Floats:
        """Take one step with every member. Returns the environment's own costs."""
        replay, active = self._replay, self._active_members.active
        for rng, noise in zip(self.rngs, self._noise, strict=True):
            rng.standard_normal(dtype=np.float32, out=noise)
        unit_action = actor.unit_action(self.obs[:, None], self._noise)[:, 0]
        action = actor.in_env_units(unit_action)
        step = self.envs.step(action, active)
        cost = training_cost(step.cost, self._settings)

        rows = replay.next_rows()
        rows[:, replay.obs], rows[:, replay.action] = self.obs, unit_action
        rows[:, replay.cost], rows[:, replay.next_obs] = cost, step.obs
        rows[:, replay.terminated], rows[:, replay.ended] = step.terminated, step.ended
        self.obs[:] = step.obs
        if self.failure_charge:
            rows[:, replay.cost] += self.failure_charge(cost, step.failed)

        self._report_faults()
        for member, (value, ended) in enumerate(
            zip(cost.tolist(), step.ended.tolist(), strict=True)
        ):
            if not active[member]:
                continue
            self.actions[member].append(action[member])
            if value < 0 and traits(self._settings.algo).needs_nonnegative_cost:
                remedy = negative_cost_remedy(self._source)
                self._fail(
                    member, Fault(f"the cost is negative: {step.cost[member]:.4g}. {remedy}")
                )
            elif ended:
                self._next_episode(member)
        return step.cost

    def resume(self) -> list[int]:
        """Play each member's episode again. Returns those that did not arrive at `obs`.

        These go on with a new episode, and the broken one counts as truncated.
        """
        actions, expected = list(self.actions), self.obs.copy()
        longest = max(map(len, actions))
        # Shorter episodes start later, so that all arrive together.
        starts = np.array([longest - len(played) for played in actions])
        padded = np.zeros((len(actions), longest, self._noise.shape[2]), np.float32)
        for member in np.flatnonzero(starts < longest).tolist():
            padded[member, starts[member] :] = actions[member]
        broken = np.zeros(len(actions), np.bool_)
        for index in range(longest + 1):
            for member in np.flatnonzero(starts == index).tolist():
                self.begin(member)
            if index < longest:
                playing = (starts <= index) & ~broken
                step = self.envs.step(padded[:, index], playing)
                self.obs[playing] = step.obs[playing]
                broken |= playing & step.ended
        self.envs.faults.clear()
        self.actions = actions
        broken |= (self.obs != expected).any(axis=1)
        members: list[int] = np.flatnonzero(broken).tolist()
        for member in members:
            last = (self._replay.steps - 1) % self._replay.capacity
            self._replay.rows[member, last, self._replay.ended] = 1
            self._next_episode(member)
        return members

    def _next_episode(self, member: int) -> None:
        self.episodes[member] += 1
        self.begin(member)
        self._report_faults()

    def _report_faults(self) -> None:
        while self.envs.faults:
            self._fail(*self.envs.faults.popitem())

    def _fail(self, member: int, fault: Fault) -> None:
        self._active_members.fail(member, f"At step {self._replay.steps:,}", fault)
