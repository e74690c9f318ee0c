"""The one closed loop: a controller acts on a batch of episodes, a step at a time.

Training's tests, evidence, linearising and Replay all step through `Episodes`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lac_core.plants.batch import EnvBatch, Fault, Flags, Floats, Step

#: Starts an episode, given the slot and the seed. Returns the observation.
Start = Callable[[EnvBatch, int, int], Floats]
Function = Callable[[Floats], Floats]
# Training draws its seeds under the keys of `training.streams.Purpose`, all below this.
_FRESH_EPISODES = 1000


def episode_seeds(seed: int, count: int) -> list[int]:
    """The same for every run and scenario, which pairs all comparisons."""
    sequence = np.random.SeedSequence(seed, spawn_key=(_FRESH_EPISODES,))
    seeds: list[int] = sequence.generate_state(count).tolist()
    return seeds


class Controller(Protocol):
    def reset(self, episodes: int) -> None:
        """That many episodes begin together."""

    def act(self, obs: Floats, running: Flags | None = None) -> Floats:
        """Actions [episode, entry] for observations [episode, entry], in the plant's units.

        The rows of episodes that are not `running` may hold anything, and are not used.
        """


class Feedback:
    """A function from observations [episode, entry] to actions, as a controller."""

    def __init__(self, function: Function) -> None:
        self._function = function

    def reset(self, episodes: int) -> None:
        """A function remembers nothing."""

    def act(self, obs: Floats, running: Flags | None = None) -> Floats:
        return np.reshape(self._function(obs), (len(obs), -1))


class Interference:
    """What comes between a controller and its plant: here, nothing. Steps count from zero."""

    def observed(self, obs: Floats, step: int) -> Floats:
        return obs

    def applied(self, action: Floats, obs: Floats, step: int) -> Floats:
        return action


class Moment(NamedTuple):
    action: Floats
    step: Step
    #: The slots whose episodes took this step soundly.
    took: Flags


class Episodes:
    """One episode a slot, or none where its seed is None. Call `step` while any is `running`.

    With `run_on`, a failure is counted and its episode goes on.
    """

    def __init__(
        self,
        envs: EnvBatch,
        controller: Controller,
        seeds: Sequence[int | None],
        *,
        start: Start = EnvBatch.reset,
        interference: Interference | None = None,
        run_on: bool = False,
    ) -> None:
        self._envs, self._controller, self._run_on = envs, controller, run_on
        self._interference, self._steps = interference or Interference(), 0
        self.running = np.array([seed is not None for seed in seeds])
        self.obs: Floats = np.zeros((envs.size, envs.obs_size), np.float32)
        self.length, self.cost = np.zeros(envs.size, np.int64), np.zeros(envs.size)
        #: `cut_short` means ended before its time by a failure.
        self.failed, self.cut_short = np.zeros((2, envs.size), np.bool_)
        #: By slot, why its episode broke down: by raising, or with values that are not finite.
        self.faults: dict[int, Fault] = {}
        #: None unless the plant reports info["limit_violation"].
        self.violated: Flags | None = None
        self._last_cost = np.zeros(envs.size)
        envs.faults.clear()
        for slot, seed in enumerate(seeds):
            if seed is not None:
                self.obs[slot] = start(envs, slot, seed)
        self._drop_faults()
        controller.reset(envs.size)

    # Slots whose episodes are over may hold anything.
    @np.errstate(all="ignore")
    def step(self) -> Moment:
        running, between = self.running, self._interference
        action = self._controller.act(between.observed(self.obs, self._steps), running)
        action = between.applied(action, self.obs, self._steps)
        step = self._envs.step(action, running)
        self._drop_faults()
        took = running.copy()
        self.obs, self._steps = step.obs, self._steps + 1
        self.length += took
        np.add(self.cost, step.cost, out=self.cost, where=took)
        self._note_violations()
        failing = took & step.failed
        self.failed |= failing
        if self._run_on:
            running &= ~(step.truncated | (step.terminated & ~failing))
        else:
            self.cut_short |= failing
            np.copyto(self._last_cost, step.cost, where=failing)
            running &= ~step.ended
        return Moment(action, step, took)

    @np.errstate(invalid="ignore")
    def failure_charges(self, price: Floats | float, horizon: int) -> Floats:
        """For each episode, `price` for every step of the `horizon` that a failure left out."""
        missed = np.maximum(horizon - self.length, 0)
        # A plant that charges for the missed steps itself is not charged twice.
        is_paid = self._last_cost >= price * (missed + 1)
        return np.where(self.cut_short & (missed > 0) & ~is_paid, price * missed, 0.0)

    def _drop_faults(self) -> None:
        while self._envs.faults:
            slot, self.faults[slot] = self._envs.faults.popitem()
            self.running[slot] = False
            self.failed[slot] = self.cut_short[slot] = True

    def _note_violations(self) -> None:
        for slot in () if self._envs.plants else np.flatnonzero(self.running).tolist():
            flag = self._envs.infos[slot].get("limit_violation")
            if flag is not None and self.violated is None:
                self.violated = np.zeros(self._envs.size, np.bool_)
            # NumPy takes microseconds over the usual answer.
            if self.violated is not None and flag is not False and np.any(flag):
                self.violated[slot] = True
