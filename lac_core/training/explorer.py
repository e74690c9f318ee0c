"""Explore round a deterministic actor, in many copies of the plant.

No one kind of noise suits every plant, so each episode draws its own: weak or strong, fast or slow.
Its length is drawn too, because short episodes meet more starts, and long ones reach the target.
"""

import math
from functools import cached_property

import numpy as np

from lac_core.config.workload import held_steps
from lac_core.learners.actor import Actor
from lac_core.networks.evaluate import evaluate
from lac_core.networks.layers import Floats
from lac_core.plants.batch import Flags
from lac_core.training.collector import Collector
from lac_core.training.replay import FAILED
from lac_core.training.scaling import training_cost

#: Columns of an episode's plan: the noise's SD in half-ranges, how much of it lasts from one
#: transition to the next, the share of it that is left at an action's limits, and the episode's
#: length in steps. The noise itself follows.
_SIZE, _MEMORY, _ROOM, _LENGTH, _NOISE = 0, 1, 2, 3, slice(4, None)
#: Most episodes have white noise, which loses a share of its size in the course of training.
_SIZES, _FADING = (0.05, 0.5), 0.8
#: It shrinks near a limit, where clipped noise would keep pushing the plant one way.
_ROOM_AT_A_LIMIT = 0.05
#: On this share of steps it has this size wherever the action is, or the critic could not tell
#: what leaving a limit is worth.
_KICKED, _KICK = 0.04, 0.3
#: Episodes' lengths as shares of a whole episode's, and the fewest steps.
_LENGTHS, _SHORTEST = (0.3, 2.0), 10
#: At first this share of episodes roams, under strong noise that lasts for a share of an episode.
#: That finds a goal which no cost points to.
_ROAMING, _ROAMING_MEMORY = 0.04, (0.01, 0.05)
#: An episode is cut once a scaled observation is this large, long before it can overflow.
_FARTHEST = 100.0


class Explorer(Collector):
    """A transition lasts `_hold` steps. Its noise is held, while the actor goes on acting."""

    @cached_property
    def _hold(self) -> int:
        return held_steps(self._settings, self._profile.horizon)

    @cached_property
    def _plans(self) -> Floats:
        return np.zeros((self.copies.envs.size, _NOISE.start + self._profile.action_size))

    def arrays(self) -> dict[str, Floats]:
        return {"episode.plans": self._by_member(self._plans)}

    def begin(self, member: int) -> None:
        super().begin(member)
        for slot in self.copies.slots(member):
            self._plan(slot)

    # Slots that have ended or left may hold anything.
    @np.errstate(all="ignore")
    def step(self, actor: Actor) -> Floats:
        copies, replay, plans = self.copies, self._replay, self._plans
        active = np.repeat(self._active_members.active, copies.each)
        rows = np.zeros((len(active), replay.rows.shape[2]), np.float32)
        rows[:, replay.obs] = copies.obs
        noise, running = self._next_noise(), active.copy()
        is_kicked = np.concatenate([rng.random((copies.each, 1)) for rng in self.rngs]) < _KICKED
        kick = _KICK * self._settings.exploration
        own_cost, cost, steps = np.zeros((3, len(active)))
        for held in range(self._hold):
            action = actor.unit_action(self._by_member(copies.obs)).reshape(noise.shape)
            room = np.maximum(1 - action * action, plans[:, _ROOM, None])
            size = np.where(is_kicked, kick, room * plans[:, _SIZE, None])
            action = (action + size * noise).clip(-1, 1).astype(np.float32)
            if held == 0:
                rows[:, replay.action] = action
            step = copies.step(actor.in_env_units(action), running)
            np.add(own_cost, step.cost, out=own_cost, where=running)
            np.add(cost, training_cost(step.cost, self._settings), out=cost, where=running)
            steps += running
            rows[running & step.terminated, replay.terminated] = 1
            rows[running & step.failed, replay.ended] = FAILED
            running &= ~step.ended
            running[list(copies.envs.faults)] = False
        # A transition that ended early must not look cheap for that. An arrival's may be a prize.
        arrived = (rows[:, replay.terminated] == 1) & (rows[:, replay.ended] != FAILED)
        rows[:, replay.cost] = np.where(arrived, cost, cost * self._hold / steps)
        rows[:, replay.next_obs] = copies.obs

        # An epoch ends at its own step, so its last round may keep only some of the copies.
        epoch_steps = self._settings.steps_per_epoch
        kept = min(copies.each, epoch_steps - replay.steps % epoch_steps)
        replay.extend(self._by_member(rows)[:, :kept])
        self._report_faults()
        over = ~running | (copies.ages >= plans[:, _LENGTH]) | self._have_strayed(actor)
        over &= np.repeat(self._active_members.active, copies.each)
        for slot in np.flatnonzero(over).tolist():
            self._next_episode(slot)
        sums: Floats = self._by_member(own_cost / steps)[:, :kept].sum(axis=1)
        return sums

    def _by_member(self, values: Floats) -> Floats:
        return values.reshape(len(self.rngs), self.copies.each, *values.shape[1:])

    def _next_noise(self) -> Floats:
        plans, shape = self._plans, (self.copies.each, self._profile.action_size)
        fresh = np.concatenate([rng.standard_normal(shape) for rng in self.rngs])
        memory = plans[:, _MEMORY, None]
        plans[:, _NOISE] = memory * plans[:, _NOISE] + np.sqrt(1 - memory * memory) * fresh
        noise: Floats = plans[:, _NOISE]
        return noise

    def _have_strayed(self, actor: Actor) -> Flags:
        if self._replay.steps <= self._settings.update_after + self.copies.each:
            # The observations have no scale yet.
            return np.zeros(self.copies.envs.size, np.bool_)
        scaled = evaluate((actor.scaling,), self._by_member(self.copies.obs))
        strayed: Flags = (np.abs(scaled) > _FARTHEST).any(axis=2).ravel()
        return strayed

    def _next_episode(self, slot: int) -> None:
        super()._next_episode(slot)
        self._plan(slot)

    def _plan(self, slot: int) -> None:
        rng, horizon = self.rngs[slot // self.copies.each], self._profile.horizon
        progress = self._replay.steps / self._settings.total_steps
        roams, strength, span = rng.random(3)
        if roams < _ROAMING * (1 - 2 * progress):
            size, room, length = 1.0, 1.0, float(horizon)
            memory = math.exp(-self._hold / (horizon * _between(_ROAMING_MEMORY, span)))
        else:
            size = _between(_SIZES, strength) * (1 - _FADING * progress)
            memory, room = 0.0, _ROOM_AT_A_LIMIT
            # An untrained loop may be unstable, so the first episodes are short.
            length = horizon * _between(_LENGTHS, span) * min(1.0, 0.2 + 3 * progress)
        noise = rng.standard_normal(self._profile.action_size)
        size *= self._settings.exploration
        self._plans[slot] = size, memory, room, max(length, _SHORTEST), *noise


def _between(ends: tuple[float, float], share: float) -> float:
    """On a logarithmic scale."""
    low, high = ends
    return float(low * (high / low) ** share)
