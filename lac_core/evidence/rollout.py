"""Play episodes, many at a time, and keep their steps for every kind of evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lac_core.errors import UsageError
from lac_core.evidence.disturbances import Disturbance
from lac_core.evidence.options import Scenario
from lac_core.plants.batch import EnvBatch, Flags, Floats
from lac_core.plants.episodes import Controller, Episodes
from lac_core.plants.setup import PlantSetup

#: Starts an episode, given the slot, the seed and the episode's number. Returns the observation.
Start = Callable[[EnvBatch, int, int, int], Floats]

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
    #: From each episode's price of a step to its charge for the steps that a failure left out.
    charges: Callable[[Floats], Floats]
    #: From info["reference_error"] and info["limit_violation"], if the plant gives them.
    error: Floats | None
    violated: Flags | None
    #: If recorded. `obs` has one more row than `action`, which includes the disturbance.
    obs: Floats
    action: Floats

    def taken(self) -> Flags:
        """Which steps of which episodes took place."""
        return np.arange(len(self.cost))[:, None] < self.length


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
    size = min(len(seeds), setup.slots)
    with setup.batch(size) as envs:
        limits = envs.instances[0].action_bounds
        for first in range(0, len(seeds), size):
            batch = seeds[first : first + size]
            unused = [None] * (size - len(batch))

            def begin(envs: EnvBatch, slot: int, seed: int, first: int = first) -> Floats:
                return start(envs, slot, seed, first + slot) if start else envs.reset(slot, seed)

            episodes = Episodes(
                envs,
                controller,
                [*batch, *unused],
                start=begin,
                interference=Disturbance(scenario, setup, limits, [*batch, *unused]),
                run_on=scenario.run_on,
            )
            if episodes.faults and not start:
                cause = episodes.faults.popitem()[1].cause
                raise UsageError(f"Cannot start {setup.name}: {cause}.")
            yield _trace(episodes, envs, len(batch), setup, record)


def _trace(
    episodes: Episodes, envs: EnvBatch, count: int, setup: PlantSetup, record: bool
) -> Trace:
    """Play the episodes, which are in the first `count` slots, to their ends."""
    observations, actions, errors = [episodes.obs], [], []
    costs: list[Floats] = []
    while not costs or episodes.running.any():
        action, step, took = episodes.step()
        costs.append(step.cost)
        errors.append(envs.reference_errors(took))
        if record:
            observations.append(step.obs)
            actions.append(action)
    length = episodes.length[:count]

    def series(rows: Sequence[Floats], extra: int = 0) -> Floats:
        stacked = np.array(rows)[:, :count]
        stacked[np.arange(len(rows))[:, None] >= length + extra] = 0
        return stacked

    known = next((error for error in errors if error is not None), None)
    return Trace(
        length,
        episodes.failed[:count],
        episodes.cut_short[:count],
        {slot: fault.cause for slot, fault in episodes.faults.items()},
        series(costs),
        lambda price: episodes.failure_charges(np.resize(price, envs.size), setup.horizon)[:count],
        None if known is None else series([known * np.nan if e is None else e for e in errors]),
        None if episodes.violated is None else episodes.violated[:count],
        series(observations, 1),
        series(actions) if record else np.empty(0),
    )
