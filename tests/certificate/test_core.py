"""A core's rate and accuracy are true, and there is none where the loop does not contract."""

import math
import operator

import numpy as np
import pytest
from flint import arb, ctx

from lac_core.evidence.certificate.search.prover import prepared_tape
from lac_core.evidence.certificate.trusted.core import contraction
from lac_core.networks.layers import Clip, Dense, Relu, Silu, Tanh
from support.proofs import BITS, FREE, exact, exact_step, loop_of

RADII = [*0.7 ** np.arange(-3, 16), 1e-4, 1e-6, 1e-9, 1e-12]
SKEW = np.array([[1.0, 0.3], [0.0, 1.2]])


def cores(loop, centre=0.0, metric=None):
    """From the largest down."""
    tape, n = prepared_tape(loop), loop.states
    metric = np.eye(n) if metric is None else metric
    found = (contraction(tape, loop.limits, np.zeros(n) + centre, metric, r) for r in RADII)
    return [core for core in found if core]


def assert_true(loop, core):
    def distance(a, b):
        gap = list(map(operator.sub, a, b, strict=True))
        rows = [sum(map(operator.mul, exact(row), gap, strict=True)) for row in core.metric]
        return sum(row * row for row in rows).nonnegative_part().sqrt()

    rng, centre = np.random.default_rng(0), exact(core.centre)
    ways = rng.normal(size=(40, loop.states))
    ways *= 0.999 * core.radius / np.linalg.norm(ways, axis=1, keepdims=True)
    ways[25:] *= rng.random((15, 1))
    offsets = np.linalg.solve(core.metric, ways.T).T
    # Near pairs find the steepest slope, and far ones cross the kinks.
    nearby = offsets - 1e-4 * (offsets + rng.permutation(offsets) / 2)
    for pair in [*zip(offsets, nearby, strict=True), *zip(offsets, offsets[::-1], strict=True)]:
        a, b = (list(map(operator.add, centre, exact(offset), strict=True)) for offset in pair)
        after = exact_step(loop, a)
        assert not distance(after, exact_step(loop, b)) > core.rate * distance(a, b)
        assert distance(after, centre) <= core.radius
    for corner in zip(*np.meshgrid(*core.home.T), strict=True):
        for point in np.reshape(corner, (loop.states, -1)).T:
            assert distance(exact(point), centre) <= core.radius
    rest = centre
    for _ in range(300):
        rest = [arb(entry.mid()) for entry in exact_step(loop, rest)]
    for entry, middle, accuracy in zip(rest, centre, core.accuracy, strict=True):
        assert abs(entry - middle) <= accuracy


def controlled(activation):
    hidden = Dense(np.array([[1.0, -0.5, 0.3], [0.4, 1.0, -1.0]]), np.zeros(3))
    network = hidden, activation, Dense(np.array([[-0.2], [0.1], [0.15]]), np.zeros(1))

    def step(x, u, p):
        return 0.5 * x[0] + 0.2 * np.sin(x[1]), 0.4 * x[1] + u + 0.3 * x[0] * x[1]

    return loop_of(step, [FREE] * 2, network=network)


def scalar(formula, **more):
    return loop_of(lambda x, u, p: (formula(x[0]),), **more)


CONTRACTING = {
    "square": lambda: scalar(lambda x: 0.5 * x + x**2),
    "cube": lambda: scalar(lambda x: 0.5 * x + x**3),
    "nested": lambda: scalar(lambda x: 0.2 * x + (x**2 + x**4) ** 2),
    "sine": lambda: scalar(lambda x: 1.5 * x - np.sin(x)),
    "offset": lambda: scalar(lambda x: 0.9 * x + 1e-3),
    "absolute": lambda: scalar(lambda x: 0.5 * x + 0.4 * abs(x)),
    "distant jump": lambda: scalar(lambda x: np.where(x < 0.3, 0.5 * x, 2 * x)),
    "unselected branch": lambda: scalar(lambda x: np.where(x < 0.3, 0.5 * x, np.log(x - 0.2))),
    "tanh": lambda: controlled(Tanh()),
    "silu": lambda: controlled(Silu()),
    "relu at the equilibrium": lambda: controlled(Relu()),
    "clip at the equilibrium": lambda: controlled(Clip(np.zeros(3), np.ones(3))),
}


@pytest.mark.parametrize("name", CONTRACTING)
@pytest.mark.parametrize("centre", [0.0, 0.003])
def test_the_rate_and_the_accuracy_hold(name, centre):
    loop = CONTRACTING[name]()
    found = cores(loop, centre, SKEW if loop.states == 2 else None)
    assert found
    with ctx.workprec(BITS):
        for core in (found[0], found[len(found) // 2], found[-1]):
            assert_true(loop, core)


def test_the_rate_holds_for_badly_scaled_states():
    scales = np.array([1e-12, 1e9])

    def step(x, u, p):
        a, b = x / scales
        return scales * np.array([0.5 * a + 0.3 * b + a * b, 0.6 * b - 0.2 * np.tanh(a)])

    loop = loop_of(step, [FREE] * 2)
    with ctx.workprec(BITS):
        assert_true(loop, cores(loop, 1e-3 * scales, SKEW / scales)[0])


REFUSED = {
    "sign": lambda x: 0.5 * x - 1e-30 * np.sign(x),
    "floor": lambda x: 0.5 * x + 1e-30 * np.floor(x),
    "choice": lambda x: 0.5 * x + np.where(x > 0, -1e-30, 1e-30),
    "one point": lambda x: np.where(x == 0, 1e-30, 0.5 * x),
    "tie": lambda x: 0.5 * x + (np.where(x <= 0, 1.0, 0.0) - np.where(x < 0, 1.0, 0.0)),
    "root": lambda x: 0.5 * x + 1e-30 * np.sqrt(abs(x)),
    "unstable": lambda x: (1 + 1e-12) * x,
    "unstable within a nanometre": lambda x: 0.5 * x + 1e-9 * np.tanh(1e9 * x),
    "unstable on one side": lambda x: 0.5 * x + 0.501 * np.maximum(x, 0),
    "marginal": lambda x: x,
    "alternating": lambda x: -x,
    "slower than exponential": lambda x: x - x**3,
    "tanh": np.tanh,
    "no equilibrium near": lambda x: 0.5 * x + 10,
}


@pytest.mark.parametrize("name", REFUSED)
def test_there_is_no_core_without_contraction(name):
    assert not cores(scalar(REFUSED[name]))


def test_a_rotation_does_not_contract():
    loop = loop_of(lambda x, u, p: (x[1], -x[0]), [FREE] * 2)
    assert not cores(loop) and not cores(loop, metric=SKEW)


def test_the_metric_must_suit_the_loop():
    loop = loop_of(lambda x, u, p: (0.5 * x[0] + 5 * x[1], 0.5 * x[1]), [FREE] * 2)
    assert not cores(loop) and cores(loop, metric=np.diag([1.0, 20.0]))


@pytest.mark.parametrize("limits", [(-0.1, math.inf), (-math.inf, 0.1)])
def test_the_core_keeps_the_limits(limits):
    assert 0.05 < cores(scalar(lambda x: 0.5 * x, limits=[limits]))[0].radius <= 0.1


def test_no_step_fails_in_the_core():
    assert 0.1 < cores(scalar(lambda x: 0.5 * x, fails=lambda x: x[0] > 0.1))[0].radius <= 0.2
    assert not cores(scalar(lambda x: 0.5 * x, fails=lambda x: x[0] == 0))
