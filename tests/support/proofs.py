"""Small closed loops, their steps in high precision, and the prover's sets and search for them."""

import math
import operator
import time
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
from flint import arb, arb_mat

from lac_core.evidence.certificate.certificate import Subject
from lac_core.evidence.certificate.loop import Loop
from lac_core.evidence.certificate.problem import Problem
from lac_core.evidence.certificate.search.prover import Prover, prepared_tape
from lac_core.evidence.certificate.trusted.flow import Course, follow
from lac_core.evidence.certificate.trusted.step import LANES, blank_sets
from lac_core.networks import layers
from lac_envs import Input, Model, State
from lac_envs.modelling.autonomous import autonomous_graph
from lac_envs.modelling.graph import walk

BITS = 700
FREE = (-math.inf, math.inf)


def loop_of(step, limits=(FREE,), *, network=None, uncertain=None, angle=False, fails=None):
    """x⁺ = step(x, u, p), with one pair of `limits` a state. Only the first may be an angle."""

    class Plant(Model):
        dt = 1.0
        states = tuple(
            State(f"x{i}", limits=ends, angle=angle and not i) for i, ends in enumerate(limits)
        )
        inputs = (Input("u", limits=(-2, 2), trim=0),)
        p: float = 0.0

        def next_state(self, x, u):
            return step(x, u[0], self.p)

        def cost(self, x, u):
            return u[0] ** 2

        if fails:

            def failed(self, x):
                return fails(x)

    graph = autonomous_graph(Plant(), ["p"] if uncertain else [])
    return Loop(
        graph,
        network or (layers.Dense(np.zeros((len(graph.observation), 1)), np.zeros(1)),),
        np.array(limits, float).T.copy(),
        np.array(uncertain or [], float).reshape(2, -1),
        tuple(state.angle for state in Plant.states),
    )


def larger(a, b):
    return a if a.mid() > b.mid() else b


def smaller(a, b):
    return a if a.mid() < b.mid() else b


_METHODS = ("sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor")
EXACT = {name: getattr(arb, name) for name in _METHODS} | {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "power": operator.pow,
    "square": lambda a: a * a,
    "arcsin": arb.asin,
    "arccos": arb.acos,
    "arctan": arb.atan,
    "arctan2": arb.atan2,
    "absolute": abs,
    "sign": arb.sgn,
    "minimum": smaller,
    "maximum": larger,
    "where": lambda test, yes, no: yes if test else no,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_not": operator.not_,
}


def exact(values):
    return [arb(float(value)) for value in np.ravel(values)]


def silu(x):
    return x / (1 + (-x).exp())


def exact_network(network, x):
    for layer in network:
        x = _exact_layer(layer, x)
    return x


def _exact_layer(layer, x):
    def each(rule, *arrays):
        return list(
            map(rule, x, *(exact(np.broadcast_to(array, len(x))) for array in arrays), strict=True)
        )

    def across(rule):
        results = (exact_network(branch, x) for branch in layer.branches)
        return [reduce(rule, column) for column in zip(*results, strict=True)]

    match layer:
        case layers.Dense(weights, biases):
            columns = zip(weights.T, exact(biases), strict=True)
            return [
                sum(map(operator.mul, exact(column), x, strict=True), bias)
                for column, bias in columns
            ]
        case layers.Relu():
            return each(larger, 0)
        case layers.Tanh():
            return each(arb.tanh)
        case layers.Silu():
            return each(silu)
        case layers.Normalise(offset, scale):
            return each(lambda a, offset, scale: (a - offset) / scale, offset, scale)
        case layers.Shift(offset):
            return each(operator.add, offset)
        case layers.Stretch(low, half_range):
            return each(lambda a, low, half: low + (a + 1) * half, low, half_range)
        case layers.Clip(low, high):
            return each(lambda a, low, high: smaller(larger(a, low), high), low, high)
        case layers.SumOfSquares():
            return [sum(a * a for a in x)]
        case layers.Anchored(inner, target):
            anchor = exact_network(inner, exact(target))
            return list(map(operator.sub, exact_network(inner, x), anchor, strict=True))
        case layers.Sum():
            return across(operator.add)
        case layers.Largest():
            return across(larger)
        case layers.Join(branches):
            return [a for branch in branches for a in exact_network(branch, x)]
    raise NotImplementedError(layer)


def exact_step(loop, point):
    """A point is the state and then the parameters."""
    graph = loop.graph
    known = dict(zip((*graph.state, *graph.parameters), point, strict=True))
    action = exact_network(loop.network, walk(graph.observation, known, EXACT, arb))
    known |= zip(graph.action, action, strict=True)
    return [*walk(graph.next_state, known, EXACT, arb), *point[loop.states :]]


def sets_after(tape, centres, radii, steps=1, metric=None, sets=None):
    """The sets of up to `LANES` boxes, and the lanes in which those are bounded."""
    assert len(centres) <= LANES
    n, sets = len(tape.outputs), sets or blank_sets(tape)
    anywhere = np.array([FREE] * n).T.copy()
    metric = np.eye(n) if metric is None else metric
    course = Course(anywhere, math.nan * anywhere, np.zeros(n), steps, anywhere[1], metric)
    out = follow(tape, course, centres, radii, sets=sets)
    is_bounded = np.isfinite(sets.centre + sets.radius).all(0)[: len(centres)]
    return sets, np.flatnonzero(is_bounded & (out.steps == steps))


def assert_holds(loop, sets, lane, centre, radius, places, steps):
    """The image of centre + radius · ε is within the ellipsoid round where the generators take ε.

    That is more than lying in the set, and it covers every direction at once.
    """
    n = loop.states
    ellipsoid = arb_mat([exact(row) for row in sets.error[:n, :n, lane]])
    assert all(arb_mat([row[:k] for row in ellipsoid.tolist()[:k]]).det() > 0 for k in (1, n))
    for place in map(exact, places):
        point = [c + r * e for c, r, e in zip(exact(centre), exact(radius), place, strict=True)]
        for _ in range(steps):
            point = exact_step(loop, point)
        away = list(map(operator.sub, point, exact(sets.centre[:, lane]), strict=True))
        assert all(map(operator.le, map(abs, away), exact(sets.radius[:, lane]), strict=True))
        moved = [
            sum(map(operator.mul, exact(row), place, strict=True))
            for row in sets.generators[..., lane]
        ]
        rest = arb_mat([[a - b] for a, b in zip(away[:n], moved[:n], strict=True)])
        assert (rest.transpose() * ellipsoid.solve(rest))[0, 0] <= 1, (centre, radius, place)


def searched(loop, region, seconds):
    """What the search proves of the region, which is a pair of ends for each state."""
    n, names = loop.states, [f"x{i}" for i in range(loop.states)]
    subject = Subject("Plant", names, [""] * n, loop.limits.tolist(), [0.0] * n, 1.0, True, "")
    problem = Problem(loop, np.array(region, float).T.copy(), subject, np.ones(n), 50)
    tape = prepared_tape(loop)
    with ThreadPoolExecutor(1) as pool:
        prover = Prover(problem, tape, (pool, 1), time.monotonic() + seconds)
        # The processor's time, so that a busy machine does not cut the search short.
        deadline = time.process_time() + seconds
        while not prover.ending and time.process_time() < deadline:
            prover.advance(0.1)
    return prover.proof()
