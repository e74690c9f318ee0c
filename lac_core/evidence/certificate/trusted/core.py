"""The core: a ball on which Banach's theorem gives one equilibrium, and the rate towards it."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.linalg import norm

from lac_core.evidence.certificate.proof import Contraction, Recurrence
from lac_core.evidence.certificate.tree import PROVED, Tree
from lac_core.evidence.certificate.trusted.flow import one_step
from lac_core.evidence.certificate.trusted.step import FIRST, FIRST_SPREAD, SLOPES, TINY, Sets
from lac_core.evidence.certificate.trusted.tape import Op, Tape
from lac_envs.conventions import Float64

#: Covers the rounding in sums and products of positive numbers.
_UP = 1 + 2.0**-30
#: The stated rate gives away this share of its distance from 1, as room for `--check`.
_SPARE = 0.1


@np.errstate(all="ignore")
def contraction(
    tape: Tape, limits: Float64, centre: Float64, metric: Float64, radius: float
) -> Contraction | None:
    """The proof for the ball ‖`metric` (x − `centre`)‖₂ ≤ `radius`, if there is one."""
    assert tape.inputs == len(centre) and not np.tril(metric, -1).any()
    inverse = _inverse(metric)
    reach = _UP * radius * norm(inverse, axis=1)
    is_inside = (_UP * reach <= centre - limits[0]) & (_UP * reach <= limits[1] - centre)
    around, is_safe = one_step(tape, centre, reach, metric)
    if not (is_safe and is_inside.all()):
        return None
    lipschitz = _UP * _lipschitz(tape, around, metric, inverse)
    rate = lipschitz + _SPARE * (1 - lipschitz)

    image, _ = one_step(tape, centre, 0 * reach, metric)
    shift = np.abs(image.centre[:, 0] - centre) + image.radius[:, 0]
    distance = _UP * norm(np.abs(metric) @ shift) / (1 - rate)

    half = 1 / norm(metric, axis=0)
    half *= 0.99 * radius / norm(np.abs(metric) @ half)
    home = np.stack([centre - half, centre + half])
    corner = _UP * norm(np.abs(metric) @ np.abs(home - centre).max(0))
    if not (lipschitz <= rate < 1 and distance <= radius and corner <= radius):
        return None
    return Contraction(centre, metric, radius, rate, home, _UP * reach * distance / radius)


def recurrent(limits: Float64, home: Float64, ball: Float64, tree: Tree) -> Recurrence:
    """For a tree whose leaves were proved to come back to `home` within `ball`."""
    ends = np.stack([limits[0], ball[0], *home, ball[1], limits[1]])
    assert (ends[:-1] <= ends[1:]).all() and (tree.box == home).all() and tree.share(PROVED) == 1
    return Recurrence(home, ball, tree)


def _lipschitz(tape: Tape, sets: Sets, metric: Float64, inverse: Float64) -> float:
    """Between two starts a unit apart, each node differs by its line's share and a departure."""
    slopes, lines = sets.forms[:, SLOPES:, 0], sets.lines[..., 0]
    along = norm(slopes @ inverse, axis=1)
    # For each node: a crude bound on its difference, one on what its slopes miss of that, and its
    # own departure.
    crude, missed, departure = np.zeros((3, len(tape.ops)))
    crude[: tape.inputs] = norm(inverse, axis=1)
    missed[: tape.inputs] = tape.rounding * crude[: tape.inputs]
    for node in range(tape.inputs, len(tape.ops)):
        terms = slice(*tape.starts[node : node + 2])
        sources, weights = tape.sources[terms], np.abs(tape.weights[terms])
        spreads = 0 * weights
        if tape.ops[node] != Op.LINEAR:
            sources = sources[:2]
            weights = np.abs(lines[node, FIRST : FIRST + len(sources)])
            spreads = lines[node, FIRST_SPREAD : FIRST_SPREAD + len(sources)]
            counts = (weights != 0) | (spreads != 0)
            sources, weights, spreads = sources[counts], weights[counts], spreads[counts]
        crude[node] = (weights + spreads) @ crude[sources] + TINY
        departure[node] = spreads @ (along[sources] + missed[sources])
        missed[node] = weights @ missed[sources] + departure[node] + tape.rounding * crude[node]

    effects = sets.effects[..., 0]
    counts = effects.any(1)
    departures = norm(effects[counts] @ metric.T, axis=1) @ departure[counts]
    rounding = norm(np.abs(effects[counts]) @ np.abs(metric.T), axis=1) @ crude[counts]
    jacobian = metric @ effects[: tape.inputs].T @ inverse
    return float(_spectral_norm(jacobian) + departures + tape.rounding * rounding)


def _exact(matrix: Float64) -> Any:
    return np.vectorize(Fraction, otypes=[object])(matrix)


def _inverse(triangle: Float64) -> Float64:
    """Exact, and then rounded once."""
    upper, inverse = _exact(triangle), _exact(np.eye(len(triangle)))
    for row in reversed(range(len(upper))):
        inverse[row] = (inverse[row] - upper[row, row + 1 :] @ inverse[row + 1 :]) / upper[row, row]
    rounded: Float64 = inverse.astype(np.float64)
    return rounded


def _spectral_norm(matrix: Float64) -> float:
    """An upper bound q: in exact arithmetic, every pivot of q² − MᵀM is positive."""
    if not np.isfinite(matrix).all():
        return math.inf
    bound, exact = float(_UP * norm(matrix, 2) + TINY), _exact(matrix)
    gap = Fraction(bound) ** 2 * _exact(np.eye(len(matrix))) - exact.T @ exact
    while len(gap) and gap[0, 0] > 0:
        gap = gap[1:, 1:] - np.outer(gap[1:, 0], gap[0, 1:]) / gap[0, 0]
    return math.inf if len(gap) else bound
