"""The copies of the plant that a group trains in.

Every episode is reset with a seed of its own. So the state of any simulator is stored as the
episode's number and its actions so far, and is restored by playing them again.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lac_core.networks.layers import Floats
from lac_core.plants.batch import EnvBatch, Flags, Step
from lac_core.snapshot import Snapshot
from lac_core.training.streams import Purpose, episode_seed


class Copies:
    """Slots go by member, and each member has `each` of them."""

    def __init__(self, envs: EnvBatch, seeds: Sequence[int], action_size: int) -> None:
        self.envs, self._seeds, self.each = envs, seeds, envs.size // len(seeds)
        self.obs = np.zeros((envs.size, envs.obs_size), np.float32)
        #: Each slot's episode number, and the steps that it has taken in that episode.
        self.episodes = np.tile(np.arange(self.each), len(seeds))
        self.ages = np.zeros(envs.size, np.int64)
        self._actions = np.zeros((envs.size, envs.episode_steps, action_size), np.float32)

    def slots(self, member: int) -> range:
        return range(member * self.each, (member + 1) * self.each)

    def begin(self, slot: int) -> None:
        """Reset a slot for its current episode."""
        number = int(self.episodes[slot])
        seed = episode_seed(self._seeds[slot // self.each], Purpose.TRAINING_EPISODE, number)
        self.obs[slot], self.ages[slot] = self.envs.reset(slot, seed), 0

    def next_episode(self, slot: int) -> None:
        self.episodes[slot] += self.each
        self.begin(slot)

    def step(self, actions: Floats, active: Flags) -> Step:
        step, slots = self.envs.step(actions, active), active.nonzero()[0]
        self._actions[slots, self.ages[slots]] = actions[slots]
        self.ages += active
        np.copyto(self.obs, step.obs, where=active[:, None])
        return step

    def snapshot(self, member: int) -> Snapshot:
        slots = self.slots(member)
        actions = np.concatenate([self._actions[slot, : self.ages[slot]] for slot in slots])
        return (
            {"episode.obs": self.obs[slots], "episode.actions": actions},
            {"episode": self.episodes[slots].tolist(), "ages": self.ages[slots].tolist()},
        )

    def restore(self, member: int, arrays: Mapping[str, Floats], data: Mapping[str, Any]) -> None:
        slots, actions = self.slots(member), arrays["episode.actions"]
        self.obs[slots], self.episodes[slots] = arrays["episode.obs"], data["episode"]
        # Earlier checkpoints are of one copy, and hold no ages.
        self.ages[slots] = data.get("ages", len(actions))
        for slot, own in zip(slots, np.split(actions, self.ages[slots].cumsum()), strict=False):
            self._actions[slot, : len(own)] = own

    def replay_episodes(self) -> list[int]:
        """Play each restored episode again. Returns the slots that did not arrive at `obs`."""
        ages, expected, longest = self.ages.copy(), self.obs.copy(), int(self.ages.max())
        # Shorter episodes start later, so that all arrive together.
        starts, slots = longest - ages, np.arange(len(ages))
        broken = np.zeros(len(ages), np.bool_)
        for index in range(longest + 1):
            for slot in np.flatnonzero(starts == index).tolist():
                self.begin(slot)
            if index < longest:
                playing = (starts <= index) & ~broken
                actions = self._actions[slots, np.maximum(index - starts, 0)]
                broken |= playing & self.step(actions, playing).ended
        self.envs.faults.clear()
        lost: list[int] = np.flatnonzero(broken | (self.obs != expected).any(axis=1)).tolist()
        return lost
