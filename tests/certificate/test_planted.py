"""The search never proves a start with a planted fault, and proves all without the fault."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from lac_core.evidence.certificate.search.simulation import Simulation
from lac_core.evidence.certificate.tree import PROVED
from support.proofs import FREE, loop_of, searched

SQUARE = [(-1, 1)] * 2
#: The farthest that `excursion` goes from the square, at its fourth step.
PEAK = 0.8**4 + 4 * 0.8**3


def plateau(x, at, width):
    return np.clip(2 - abs(x - at) / width, 0, 1)


def notch(p, at, width):
    """Unlike a plateau's, its enclosure stays small over the wide cells that a parameter has."""
    return 0.5 * (np.tanh((p - at) / width + 3) - np.tanh((p - at) / width - 3))


def trap(depth):
    return loop_of(lambda x, u, p: (x[0] * (0.75 + depth * plateau(x[0], 0.6, 5e-7)),))


def second_equilibrium(pull):
    def step(x, u, p):
        return 0.5 * x[0] + pull * (1 + np.tanh(20 * (x[0] - 0.6))), 0.5 * x[1] + 0.1 * x[0]

    return loop_of(step, [FREE] * 2)


def limit_cycle(gain):
    def step(x, u, p):
        factor = 0.7 + gain * np.exp(-((4 * (x[0] ** 2 + x[1] ** 2 - 1)) ** 2))
        return factor * (0.8 * x[0] - 0.6 * x[1]), factor * (0.6 * x[0] + 0.8 * x[1])

    return loop_of(step, [FREE] * 2)


def shear(x, u, p):
    return 0.8 * x[0] + x[1], 0.8 * x[1]


def excursion(room):
    return loop_of(shear, [(-5, PEAK + room), FREE])


def brief_failure(room):
    return loop_of(shear, [FREE] * 2, fails=lambda x: x[0] > PEAK + room)


def late_excursion(room):
    """Only starts near 0.3 touch the limit, at their third step, and no sample finds them."""

    def step(x, u, p):
        return 0.5 * x[0], plateau(x[0], 0.3 / 4, 1e-7)

    return loop_of(step, [FREE, (-5, 1 + room)])


def overflow(growth):
    def step(x, u, p):
        huge = np.exp(growth * x[0])
        return (0.5 * x[0] * np.tanh(huge - 0.5 * huge),)

    return loop_of(step)


def hole(depth):
    def step(x, u, p):
        return (0.5 * x[0] * np.tanh(np.sqrt(1 - depth * plateau(x[0], 0.6, 1e-6))),)

    return loop_of(step)


def false_angle(leak):
    return loop_of(lambda x, u, p: (x[0] - 0.5 * np.sin(x[0]) - leak * x[0],), angle=True)


def geared_angle(gear):
    return loop_of(lambda x, u, p: (x[0] - 0.5 * np.sin(gear * x[0]),), angle=True)


def band(gain):
    def step(x, u, p):
        return (0.5 * x[0] + gain * notch(p, 0.3137, 1e-6) * np.maximum(x[0] - 0.4, 0),)

    return loop_of(step, uncertain=(0, 1))


def band_at_rest(gain):
    def step(x, u, p):
        return (x[0] * (0.5 + gain * notch(p, 0.9137, 1e-6)),)

    return loop_of(step, uncertain=(0, 1))


def tie(push):
    def step(x, u, p):
        whole = np.floor(4 * x[0])
        at_two = np.where(whole <= 2, 1.0, 0.0) - np.where(whole < 2, 1.0, 0.0)
        return (0.5 * x[0] + np.where(x[0] > 0.3, push * at_two, 0),)

    return loop_of(step)


class Case(NamedTuple):
    loop: Callable
    faulty: float
    harmless: float
    region: list
    #: With the fault, none of these may be proved, and at least this share of the region must be.
    starts: list
    share: float = 0.0


LINE, TURN_AWAY = [(-1, 1)], [(math.tau - 1, math.tau + 1)]
CASES = [
    Case(trap, 0.25, 0.1, LINE, [[0.6], [0.6 - 4e-7], [0.8]], 0.99),
    Case(second_equilibrium, 0.25, 0.07, SQUARE, [[1, 0.2], [0.7, -1], [0.62, 0]], 0.5),
    Case(limit_cycle, 0.35, 0.1, SQUARE, [[1, 0], [0.6, -0.8], [-0.72, 0.72]], 0.3),
    Case(excursion, -1e-9, 1e-3, SQUARE, [[1, 1]], 0.99),
    Case(brief_failure, -1e-9, 1e-3, SQUARE, [[1, 1]], 0.99),
    Case(late_excursion, -1e-9, 1.0, [(-1, 1), (0, 0)], [[0.15, 0], [0.3, 0], [0.6, 0]], 0.99),
    Case(overflow, 1000.0, 2.0, LINE, [[0.72], [1]], 0.3),
    Case(hole, 1.001, 0.5, LINE, [[0.6]], 0.99),
    Case(false_angle, 1e-12, 0.0, TURN_AWAY, [[math.tau], [6], [7]]),
    Case(geared_angle, 1 + 1e-12, 1.0, TURN_AWAY, [[math.tau], [6], [7]]),
    Case(band, 1.0, 0.3, LINE, [[0.82], [1]], 0.5),
    Case(band_at_rest, 0.6, 0.1, LINE, [[-1], [1e-3], [1]]),
    Case(tie, 0.3, 0.01, LINE, [[0.5], [0.6], [0.7]], 0.5),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.loop.__name__)


@each_case
def test_a_fault_is_never_proved(case):
    loop = case.loop(case.faulty)
    proof = searched(loop, case.region, 1.0)
    assert (proof.region.at(np.array(case.starts, float)) != PROVED).all()
    assert case.share <= proof.region.share(PROVED) < 1
    if proof.witness is not None:
        fates = Simulation(loop, proof.wraps).fates(proof.witness[None], None, proof.steps)
        assert fates.fails.all()


@each_case
def test_all_is_proved_without_the_fault(case):
    proof = searched(case.loop(case.harmless), case.region, 10)
    assert proof.region.share(PROVED) == 1
    assert proof.witness is None
