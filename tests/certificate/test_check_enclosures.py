"""The checker's enclosures hold the values and the differences that points give."""

import math
from fractions import Fraction
from functools import reduce
from itertools import islice, product

import numpy as np
import pytest
from flint import arb, arb_mat, ctx

from lac_core.evidence.certificate.check.contraction import Differences
from lac_core.evidence.certificate.check.curves import SILU, UNIT, Undefined
from lac_core.evidence.certificate.check.flow import flow
from lac_core.evidence.certificate.check.forms import Space
from lac_core.evidence.certificate.check.network import ball_matrix, balls, network_rule
from lac_core.evidence.certificate.check.step import Step, tape_of
from lac_core.evidence.certificate.loop import Loop
from lac_core.networks import layers
from lac_core.networks.evaluate import RULES, evaluate
from lac_envs.modelling.autonomous import AutonomousGraph
from lac_envs.modelling.graph import CONDITIONS, NUMPY, Node, symbols, walk

X, Y, U = symbols(3)
#: On exact points. What is outside a domain is not finite.
EXACT = {
    **{name: getattr(arb, name) for name in "sqrt exp log sin cos tan sinh cosh tanh".split()},  # noqa: SIM905
    **{"arcsin": arb.asin, "arccos": arb.acos, "arctan": arb.atan, "arctan2": arb.atan2},
    **{"absolute": abs, "sign": arb.sgn, "floor": arb.floor},
    **{"minimum": arb.min, "maximum": arb.max},
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "power": lambda a, b: a**b,
    "negative": lambda a: -a,
    "square": lambda a: a * a,
    "where": lambda condition, a, b: a if condition else b,
    "less": lambda a, b: a < b,
    "less_equal": lambda a, b: a <= b,
    "equal": lambda a, b: a == b,
    "logical_and": lambda a, b: a and b,
    "logical_or": lambda a, b: a or b,
    "logical_not": lambda a: not a,
}
BINARY = ("add", "subtract", "multiply", "divide", "power", "arctan2", "minimum", "maximum")


def node(operation, *arguments):
    return Node(operation, arguments)


def terms_of(name):
    if name in BINARY:
        pairs = [(X, Y), (X, X), (0.7, X), *((X, k) for k in (-2.0, -1.0, 0.3, 1.5, 5.0))]
        return [node(name, *pair) for pair in pairs]
    if name.startswith("logical"):
        conditions = [node("less", X, 0.5), node("less", Y, X)][: 1 if "not" in name else 2]
        return [node("where", node(name, *conditions), X, 3.0)]
    if name in CONDITIONS:
        return [node("where", node(name, X, other), Y, X) for other in (Y, 0.0)]
    if name == "where":
        return [node(name, node("less", 0.0, X), node("sqrt", X), Y)]
    return [node(name, X)]


def step_of(*next_state, network=None):
    graph = AutonomousGraph((X, Y), (), (U,), next_state, (X, Y), 0.0)
    network = network or (layers.blank_dense(2, 1),)
    return Step(tape_of(Loop(graph, network, np.zeros((2, 2)), np.zeros((2, 0)), (False, False))))


def assert_encloses(function, exact, random, count):
    """Gives the number of sets on which `function` was defined."""
    defined = 0
    for _ in range(count):
        centre = random.choice([0, 1e-3, 0.5, 3, 40, 1e30], 2) * random.normal(size=2)
        sides = random.choice([0, 1e-12, 1e-4, 0.1, 1, 10, 1e40]) * random.normal(size=(2, 2))
        matrix = ball_matrix([centre, *sides])
        places = [*product((-1.0, 1.0), repeat=2), *random.uniform(-1, 1, (6, 2)).tolist()]
        try:
            with ctx.workprec(64):
                space = Space(0, 3)
                form = function(space, space.variable(matrix))
                ranges, rows = space.ranges(form), space.matrix(form)
        except Undefined:
            continue
        defined += 1
        with ctx.workprec(600):
            values = [exact((arb_mat([[1, *place]]) * matrix).entries()) for place in places]
            for place, value in zip(places, values, strict=True):
                affine = arb_mat([[1, *place, *[UNIT] * (rows.nrows() - 3)]]) * rows
                for truth, *enclosures in zip(value, ranges, affine.entries(), strict=True):
                    assert truth.is_finite()
                    assert all(truth.overlaps(ball) for ball in enclosures), (centre, sides)
            assert_encloses_changes(function, matrix, places, values)
    return defined


def assert_encloses_changes(function, matrix, places, values):
    with ctx.workprec(64):
        pairs = Differences(0, 3, 2)
        start = pairs.variable(matrix)
        start.change = pairs.changes.variable(arb_mat([[0, 0], *matrix.tolist()[1:]]) * 3)
        try:
            rows = pairs.changes.matrix(function(pairs, start).change)
        except Undefined:
            return
    for place, value in zip(places[1:], values[1:], strict=True):
        apart = [(arb(a) - b) / 3 for a, b in zip(place, places[0], strict=True)]
        size = (apart[0] * apart[0] + apart[1] * apart[1]).sqrt()
        affine = arb_mat([[size, *apart, *[UNIT * size] * (rows.nrows() - 3)]]) * rows
        for a, b, ball in zip(value, values[0], affine.entries(), strict=True):
            assert ball.overlaps(a - b)


@pytest.mark.parametrize("name", sorted(NUMPY.keys() - {"float32"}))
def test_an_operation_is_enclosed(name):
    random, terms, defined = np.random.default_rng(0), terms_of(name), 0
    for term in terms:
        step = step_of(term, Y)
        defined += assert_encloses(
            lambda space, x, step=step: step(space, x)[0],
            lambda x, term=term: walk([term, Y], {X: x[0], Y: x[1]}, EXACT, arb),
            random,
            240 // len(terms),
        )
    assert defined > 20


def exact_network(network, x):
    for layer in network:
        match layer:
            case layers.Relu():
                x = np.array([entry.max(0) for entry in x])
            case layers.Tanh():
                x = np.array([entry.tanh() for entry in x])
            case layers.Silu():
                x = np.array([entry / (1 + (-entry).exp()) for entry in x])
            case layers.Clip(low, high):
                x = np.array([e.max(a).min(b) for e, a, b in zip(x, low, high, strict=True)])
            case layers.Anchored(inner, target):
                x = exact_network(inner, x) - exact_network(inner, np.array(balls(target)))
            case layers.Branching(branches):
                merge = {layers.Sum: np.add, layers.Largest: np.frompyfunc(arb.max, 2, 1)}
                parts = [exact_network(branch, x) for branch in branches]
                x = reduce(merge.get(type(layer), np.append), parts)
            case _:
                x = RULES[type(layer)](layer, x)
    return x


def dense(inputs, outputs, seed=0):
    random = np.random.default_rng(seed)
    weights = random.normal(size=(inputs, outputs)).astype(np.float32)
    return layers.Dense(weights, random.normal(size=outputs))


DEEP = (dense(2, 4), layers.Tanh(), dense(4, 3, 1), layers.Silu(), dense(3, 2, 2))
A, B = np.array([-0.3, 0.1]), np.array([0.7, 3.0])
LAYERS = [
    *(dense(2, 3), layers.Relu(), layers.Tanh(), layers.Silu(), layers.SumOfSquares()),
    *(layers.Normalise(A, B), layers.Shift(A), layers.Stretch(A, B), layers.Anchored(DEEP, B)),
    layers.Clip(A, np.array([0.7, np.inf])),
    *(kind((DEEP, (), (layers.Relu(),))) for kind in (layers.Sum, layers.Largest, layers.Join)),
]


def test_every_layer_is_tested():
    assert set(map(type, LAYERS)) == set(RULES)


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: type(layer).__name__)
def test_a_layer_is_enclosed(layer):
    def exact(x):
        return exact_network((layer,), np.array(x))

    assert np.allclose(exact(balls(A)).astype(float), evaluate((layer,), A))
    assert assert_encloses(network_rule((layer,)), exact, np.random.default_rng(1), 80) == 80


def test_the_knots_of_silu_hold_its_minimum_and_inflections():
    def curvature(x):
        return 2 - x * (x / 2).tanh()

    first, minimum, last = SILU.knots
    with ctx.workprec(200):
        assert SILU.at(minimum.lower())[1] < 0 < SILU.at(minimum.upper())[1]
        assert curvature(first.lower()) < 0 < curvature(first.upper())
        assert curvature(last.lower()) > 0 > curvature(last.upper())


def after(term, low, high):
    box = [(Fraction(low), Fraction(high))] * 2
    return next(flow(step_of(term, Y), box, np.eye(2)))[0][0]


@pytest.mark.parametrize(
    ("term", "low", "high"),
    [
        (node("float32", X), 1, 2),
        (node("multiply", node("sqrt", X), 0.0), -1e-9, 1),
        (node("tanh", node("log", X)), 0, 1),
        (node("minimum", node("divide", 1.0, X), 1.0), -1, 2),
        (node("divide", X, 0.0), 1, 2),
        (node("tan", X), 1, 2),
        (node("arcsin", X), 0, 1.001),
        (node("power", X, 0.3), -1, 1),
        (node("power", X, -2.0), -1, 2),
        (node("tanh", node("exp", X)), 0, 710),
        (node("tanh", node("add", X, math.inf)), 0, 1),
        (node("tanh", node("maximum", X, math.inf)), 0, 1),
        (node("minimum", X, math.nan), 0, 1),
        (node("where", node("less", 0.0, X), node("sqrt", X), 0.0), -1, 1),
        (node("where", node("less", node("sqrt", X), math.inf), 1.0, 0.0), -2, -1),
    ],
)
def test_what_may_be_undefined_is_never_enclosed(term, low, high):
    with pytest.raises(Undefined):
        after(term, low, high)


def test_a_branch_that_is_left_aside_and_an_infinite_bound_do_no_harm():
    bounded = node("maximum", node("minimum", X, math.inf), -math.inf)
    assert -2.01 < after(node("where", node("less", 0.0, X), node("log", X), bounded), -2, -1) < 0


def test_a_flow_holds_its_points_and_does_not_wrap():
    turned = [
        node("add", node("multiply", X, a), node("multiply", node("sin", Y), b))
        for a, b in ((0.7, 0.7), (-0.7, 0.7))
    ]
    next_state = node("add", turned[0], node("multiply", U, 1e-3)), turned[1]
    network = (*DEEP, dense(2, 1))
    points = np.random.default_rng(2).uniform(0.25, 0.375, (200, 2))
    box = [(Fraction(1, 4), Fraction(3, 8))] * 2
    for ranges, _, _ in islice(flow(step_of(*next_state, network=network), box, np.eye(2)), 300):
        values = {X: points[:, 0], Y: points[:, 1], U: evaluate(network, points)[:, 0]}
        points = np.transpose(walk(next_state, values, NUMPY))
        for ball, column in zip(ranges, points.T, strict=True):
            assert ball.contains(column.min()) and ball.contains(column.max())
    assert all(ball.rad() < 0.01 for ball in ranges)


def test_a_flow_adds_up_its_errors():
    # Plain intervals cannot follow 2x − x.
    x = node("add", node("subtract", node("multiply", X, 2.0), X), node("sign", Y))
    box = [(Fraction(0), Fraction(0)), (Fraction(-1), Fraction(1))]
    for count, (ranges, _, _) in enumerate(islice(flow(step_of(x, Y), box, np.eye(2)), 50), 1):
        assert count <= ranges[0].rad() < 1.001 * count
