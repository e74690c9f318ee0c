"""The one routine that plays episodes, many at a time, for every kind of evidence."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lac_core.errors import UsageError
from lac_core.evidence.disturbances import Disturbance
from lac_core.evidence.options import Scenario
from lac_core.evidence.plant_setup import PlantSetup
from lac_core.plants.batch import EnvBatch, Flags, Floats

#: From observations [episode, entry] to actions [episode, entry], in environment units.
Controller = Callable[[Floats], Floats]
#: Starts an episode, given the slot, the seed and the episode's number. Returns the observation.
Start = Callable[[EnvBatch, int, int, int], Floats]

_ARRAY_SLOTS, _SEPARATE_SLOTS, _STEPS_IN_MEMORY = 1000, 20, 2_000_000
# Training draws its seeds under the keys of `training.streams.Purpose`, all below this.
_FRESH_EPISODES = 1000
_UNDISTURBED = Scenario()


@dataclass(frozen=True)
class Trace:
    """A batch of episodes. Series are [step, episode, …], and zero past an episode's `length`."""

    length: NDArray[np.int64]
    failed: Flags
    #: Ended before its time by a failure.
    cut_short: Flags
    #: By episode, why it broke down: by raising, or with values that are not finite.
    faults: dict[int, str]
    cost: Floats
    #: From info["reference_error"] and info["limit_violation"], if the plant gives them.
    error: Floats | None
    violated: Flags | None
    #: If recorded. `obs` has one more row than `action`, which includes the disturbance.
    obs: Floats
    action: Floats

    def taken(self) -> Flags:
        """Which steps of which episodes took place."""
        return np.arange(len(self.cost))[:, None] < self.length


def episode_seeds(seed: int, count: int) -> list[int]:
    """The same for every run and scenario, which pairs all comparisons."""
    sequence = np.random.SeedSequence(seed, spawn_key=(_FRESH_EPISODES,))
    seeds: list[int] = sequence.generate_state(count).tolist()
    return seeds


def rollout(
    setup: PlantSetup,
    controller: Controller,
    seeds: Sequence[int],
    scenario: Scenario = _UNDISTURBED,
    *,
    record: bool = False,
    start: Start | None = None,
) -> Iterator[Trace]:
    """Play one episode a seed, and yield them in order, a batch at a time."""
    fitting = min(_ARRAY_SLOTS, _STEPS_IN_MEMORY // setup.horizon)
    size = min(len(seeds), fitting if setup.profile.batched else _SEPARATE_SLOTS)
    with contextlib.closing(EnvBatch(setup.source, setup.limit, size)) as envs:
        for first in range(0, len(seeds), size):
            batch = seeds[first : first + size]
            envs.faults.clear()
            obs = np.zeros((size, setup.profile.obs_size), np.float32)
            for slot, seed in enumerate(batch):
                obs[slot] = (
                    start(envs, slot, seed, first + slot) if start else envs.reset(slot, seed)
                )
            if envs.faults and not start:
                raise UsageError(f"Cannot start {setup.name}: {envs.faults.popitem()[1].cause}.")
            padded = [*batch, *[0] * (size - len(batch))]
            disturbance = Disturbance(scenario, setup.profile, setup.horizon, padded)
            yield _Batch(envs, len(batch), obs, scenario, record).play(controller, disturbance)


class _Batch:
    """Episodes under way in the first `count` slots."""

    def __init__(
        self, envs: EnvBatch, count: int, obs: Floats, scenario: Scenario, record: bool
    ) -> None:
        self._envs, self._count, self._scenario, self._record = envs, count, scenario, record
        self._running = np.arange(len(obs)) < count
        self._length = np.zeros(len(obs), np.int64)
        self._failed, self._cut_short, self._violated = np.zeros((3, len(obs)), np.bool_)
        self._has_limits = False
        self._faults: dict[int, str] = {}
        self._obs = [obs]
        self._actions: list[Floats] = []
        self._costs: list[Floats] = []
        self._errors: list[Floats | None] = []

    # Slots whose episodes are over may hold anything.
    @np.errstate(all="ignore")
    def play(self, controller: Controller, disturbance: Disturbance) -> Trace:
        obs, box = self._obs[0], self._envs.envs[0].action_space
        low, high = (np.ravel(getattr(box, edge)) for edge in ("low", "high"))
        self._drop_faults()
        while True:
            number = len(self._costs)
            action = np.reshape(controller(disturbance.observed(obs, number)), (len(obs), -1))
            action = disturbance.applied(action, obs, number)
            if self._scenario.clip:
                action = np.minimum(np.maximum(action, low), high)
            obs = self._step(action)
            if self._record:
                self._obs.append(obs)
                self._actions.append(action)
            if not self._running.any():
                return self._trace()

    def _step(self, action: Floats) -> Floats:
        running = self._running
        step = self._envs.step(action, running)
        self._drop_faults()
        self._length += running
        self._costs.append(step.cost)
        failing = running & self._envs.failed(step)
        if plants := self._envs.plants:
            reference, state_of_interest = plants.tracked()
            self._errors.append(state_of_interest - reference)
        else:
            self._read_infos()
        self._failed |= failing
        if self._scenario.run_on:
            running &= ~(step.truncated | (step.terminated & ~failing))
        else:
            self._cut_short |= failing
            running &= ~step.ended
        return step.obs

    def _read_infos(self) -> None:
        errors = None
        for slot in np.flatnonzero(self._running).tolist():
            if (error := self._envs.infos[slot].get("reference_error")) is not None:
                errors = (
                    np.zeros((len(self._running), np.size(error))) if errors is None else errors
                )
                errors[slot] = np.ravel(error)
            if (violation := self._envs.violated(slot)) is not None:
                self._has_limits = True
                if violation:
                    self._violated[slot] = True
        self._errors.append(errors)

    def _drop_faults(self) -> None:
        while self._envs.faults:
            slot, fault = self._envs.faults.popitem()
            self._faults[slot] = fault.cause
            self._running[slot] = False
            self._failed[slot] = self._cut_short[slot] = True

    def _trace(self) -> Trace:
        count = self._count
        length = self._length[:count]

        def series(rows: Sequence[Floats], extra: int = 0) -> Floats:
            stacked = np.array(rows)[:, :count]
            stacked[np.arange(len(rows))[:, None] >= length + extra] = 0
            return stacked

        known = next((error for error in self._errors if error is not None), None)
        errors = None
        if known is not None:
            errors = series([known * np.nan if e is None else e for e in self._errors])
        return Trace(
            length,
            self._failed[:count],
            self._cut_short[:count],
            self._faults,
            series(self._costs),
            errors,
            self._violated[:count] if self._has_limits else None,
            series(self._obs, 1),
            series(self._actions) if self._record else np.empty(0),
        )
