"""Which starts recover: a slice through the equilibrium, along two entries of the state."""

import itertools
from typing import Any

import numpy as np

from lac_core.errors import UsageError
from lac_core.evidence.options import Claim
from lac_core.evidence.rollout import rollout
from lac_core.evidence.scores import final_steps, window_mean
from lac_core.plants.batch import EnvBatch, Floats
from lac_core.plants.dynamics import Dynamics, NotLinearisableError
from lac_core.plants.episodes import Controller, episode_seeds
from lac_core.plants.setup import PlantSetup

SIDE = 21
FAILS, SURVIVES, RECOVERS = range(3)


def recovery_map(
    setup: PlantSetup,
    plant: Dynamics,
    controller: Controller,
    centre: Floats,
    claim: Claim,
    limit: float,
) -> dict[str, Any]:
    """A start recovers if its episode survives and its late cost is at most `limit`.

    "outcomes" is [y, x], and None where the plant refuses the start.
    """
    axes = _axes(plant, centre, claim)
    reach = claim.map_reach * np.linspace(-1, 1, SIDE)
    values = [centre[axis] + reach * plant.scale[axis] for axis in axes]
    points = np.tile(centre, (SIDE ** len(axes), 1))
    points[:, axes[::-1]] = list(itertools.product(*values[::-1]))
    refused: set[int] = set()

    def start(envs: EnvBatch, slot: int, seed: int, episode: int) -> Floats:
        obs = plant.start(envs, slot, seed, points[episode])
        refused.update([episode] if slot in envs.faults else [])
        return obs

    outcomes: list[int] = []
    for trace in rollout(setup, controller, episode_seeds(claim.seed, len(points)), start=start):
        late = window_mean(trace.cost, trace.length, final_steps(trace, claim))
        outcomes += np.select([trace.failed, late <= limit], [FAILS, RECOVERS], SURVIVES).tolist()
    cells = [None if episode in refused else outcome for episode, outcome in enumerate(outcomes)]
    return {
        "axes": axes,
        "values": [value.tolist() for value in values],
        "outcomes": [cells[first : first + SIDE] for first in range(0, len(cells), SIDE)],
    }


def _axes(plant: Dynamics, centre: Floats, claim: Claim) -> list[int]:
    """By default, the two entries whose usual deviation costs most."""
    if chosen := list(claim.map_axes):
        if max(chosen) >= plant.size or len(set(chosen)) < len(chosen):
            raise UsageError(
                f"map_axes = {chosen} is not allowed. Name different entries of the state, "
                f"from 0 to {plant.size - 1}."
            )
        return chosen

    def cost(axis: int) -> float:
        deviation = plant.scale * (np.arange(len(centre)) == axis)
        try:
            return max(plant(centre + deviation).cost, plant(centre - deviation).cost)
        except NotLinearisableError:
            return -np.inf

    return sorted(sorted(range(plant.size), key=cost, reverse=True)[:2])
