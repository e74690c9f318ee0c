"""Lyapunov's indirect method: the closed loop's equilibrium, and its linearisation there."""

import contextlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from lac_core.plants.batch import Floats
from lac_core.plants.dynamics import STEP, Dynamics, NotLinearisableError, jacobian
from lac_core.plants.episodes import Function

#: Shares of each entry's usual size.
WIDER_STEP, TOLERANCE = 4 * STEP, 1e-5
_MOST_TRIES = 40


@dataclass(frozen=True)
class Equilibrium:
    #: The state, then the action.
    point: Floats
    cost: float
    spectral_radius: float
    #: The lower of two estimates, so that no verdict rests on a kink or on rounding.
    least_radius: float

    def as_data(self, state_size: int) -> dict[str, Any]:
        state, action = np.split(self.point, [state_size])
        return {"state": state.tolist(), "action": action.tolist(), "cost": self.cost}


def guesses(plant: Dynamics) -> list[Floats]:
    """Where the cheapest episodes ended, and then the cheapest points on their way."""
    runs = list(filter(None, plant.episodes))
    ends = [run[-1] for run in runs if not run[-1].outcome.terminated]
    cheapest = [min(run, key=lambda visit: visit.outcome.cost) for run in runs]
    return [
        visit.point
        for visits in (ends, cheapest)
        for visit in sorted(visits, key=lambda visit: visit.outcome.cost)
    ]


@np.errstate(all="ignore")
def find_equilibrium(plant: Dynamics, controller: Function) -> Equilibrium | None:
    """The first that lies near where the episodes went, in a state that the plant survives."""
    loop, size = partial(_closed_loop, plant, controller), plant.size
    visited = np.array([visit.point[:size] for run in plant.episodes for visit in run])
    for guess in guesses(plant):
        with contextlib.suppress(NotLinearisableError, ValueError):
            point = _fixed_point(loop, guess, plant.scale)
            if point is None or (outcome := plant(point)).terminated:
                continue
            nearest = point[:size].clip(visited.min(axis=0), visited.max(axis=0))
            if (np.abs(point[:size] - nearest) <= plant.scale[:size]).all():
                radii = [
                    float(np.abs(np.linalg.eigvals(jacobian(loop, point, h * plant.scale))).max())
                    for h in (STEP, WIDER_STEP)
                ]
                # What is left of a zero is rounding noise.
                point = np.where(np.abs(point) < 1e-7 * plant.scale, 0.0, point)
                return Equilibrium(point, outcome.cost, radii[0], min(radii))
    return None


def _closed_loop(plant: Dynamics, controller: Function, point: Floats) -> Floats:
    """(s, a) ↦ (s′, π(s′)), which needs no observation of s.

    Its Jacobian is [I; K] [A B], whose eigenvalues are those of A + BK, and zeros.
    """
    outcome = plant(point)
    return np.concatenate([outcome.state, np.ravel(controller(outcome.obs[None]))])


def _fixed_point(loop: Function, guess: Floats, scale: Floats) -> Floats | None:
    """The unknown is the move from `guess`, so that the search stays near it."""

    def gap(move: Floats) -> Floats:
        point = guess + move * scale
        return (loop(point) - point) / scale

    def slope(move: Floats) -> Floats:
        return jacobian(gap, move, np.full(len(move), STEP))

    found = least_squares(gap, np.zeros(len(guess)), slope, gtol=None, max_nfev=_MOST_TRIES)
    return guess + found.x * scale if np.abs(found.fun).max() < TOLERANCE else None
