"""Every enclosure holds the true values, which are worked out in high precision."""

import itertools
import math
from dataclasses import replace

import numba
import numpy as np
import pytest
from flint import arb, ctx

from lac_core.compiled import lanes
from lac_core.evidence.certificate.search.prover import prepared_tape
from lac_core.evidence.certificate.tree import OPEN, Tree
from lac_core.evidence.certificate.trusted import cover, lines, step
from lac_core.evidence.certificate.trusted.flow import Course
from lac_core.evidence.certificate.trusted.step import LANES
from lac_core.evidence.certificate.trusted.tape import Op, Tape, write_tape
from lac_core.networks import layers
from lac_core.networks.layers import Clip, Dense, Relu, Silu, Stretch, Tanh
from lac_envs.modelling.graph import CONDITIONS, NUMPY, apply
from support.proofs import BITS, FREE, assert_holds, exact, larger, loop_of, sets_after, silu


@pytest.fixture(autouse=True)
def precise():
    with ctx.workprec(BITS):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_functions_are_within_the_noise(rng):
    @numba.njit
    def evaluate(given, results):
        x, out = lanes.in_lanes(given, LANES), lanes.in_lanes(results, LANES)
        for i in range(len(given)):
            out[0, i], out[1, i], out[2, i] = lines.tanh(x[i]), lanes.sin(x[i]), lanes.cos(x[i])
            out[3, i], out[4, i] = lanes.arctan(x[i]), lanes.exp(x[i])
            out[5, i], out[6, i] = lanes.log(abs(x[i])), lanes.sqrt(abs(x[i]))

    spans = [rng.uniform(-25, 25, 2000), rng.uniform(-700, 700, 400), np.arange(1, 401) * np.pi / 2]
    x = np.concatenate([*spans, rng.choice([-1, 1], 800) * 10 ** rng.uniform(-100, 60, 800)])
    results = np.zeros((7, len(x) // LANES, LANES))
    evaluate(x.reshape(-1, LANES), results)
    for a, row in zip(exact(x), results.reshape(7, -1).T, strict=True):
        tanh, *others = exact(row)
        assert abs(tanh - a.tanh()) < lines.NOISE / 4
        truths = a.sin(), a.cos(), a.atan(), a.exp(), abs(a).log(), abs(a).sqrt()
        for index, (found, true) in enumerate(zip(others, truths, strict=True)):
            if index != 3 or abs(a) < 700:
                assert abs(found - true) < lines.NOISE / 4 * abs(true)


#: Each with its derivative, where it has one.
CURVES = {
    Op.SQUARE: (lambda x: x * x, lambda x: 2 * x),
    Op.RELU: (lambda x: larger(x, arb(0)), lambda x: arb(x > 0)),
    Op.SIGN: (arb.sgn, lambda x: arb(0)),
    Op.FLOOR: (arb.floor, lambda x: arb(0)),
    Op.TANH: (arb.tanh, lambda x: 1 - x.tanh() * x.tanh()),
    Op.SILU: (silu, lambda x: (1 + x - silu(x)) / (1 + (-x).exp())),
    Op.SIN: (arb.sin, arb.cos),
    Op.COS: (arb.cos, lambda x: -x.sin()),
    Op.EXP: (arb.exp, arb.exp),
    Op.LOG: (arb.log, lambda x: 1 / x),
    Op.SQRT: (arb.sqrt, lambda x: 0.5 / x.sqrt()),
    Op.RECIPROCAL: (lambda x: 1 / x, lambda x: -1 / (x * x)),
    Op.ARCTAN: (arb.atan, lambda x: 1 / (1 + x * x)),
}


def intervals(rng):
    """[centre and radius, interval]. The third derivatives peak at the listed centres."""
    peaks = itertools.product([0, 1, -1.03, np.pi / 2], [0, 1e-9, 1e-4, 1e-2, 0.1, 0.5, 1, 30])
    usual = rng.uniform(-6, 6, 160), 10 ** rng.uniform(-3, 1, 160)
    tiny = rng.uniform(-6, 6, 48), 10 ** rng.uniform(-18, -3, 48)
    far = rng.choice([-1, 1], 160) * 10 ** rng.uniform(-120, 70, 160)
    shares = np.append(10 ** rng.uniform(-17, 3, 128), 1 - 10 ** rng.uniform(-16, 0, 32))
    return np.hstack([np.transpose(list(peaks)), usual, tiny, (far, abs(far) * shares)])


@pytest.mark.parametrize("op", [op for op in Op if op > Op.SELECT], ids=lambda op: op.name)
def test_a_line_holds_its_curve_and_its_slopes(op, rng):
    numbers = [np.array(each, np.int64) for each in ([Op.LINEAR, op], [0, 0, 1], [0])]
    tape = Tape(
        1, *numbers, np.zeros(1), np.array([0, math.inf]), np.zeros(2), np.array([1]), 0, 2.0**-46
    )
    (curve, derivative), tried = CURVES[op], 0
    places = exact([*np.linspace(-1, 1, 9), -(3**-0.5), 3**-0.5])
    for batch in intervals(rng).T.reshape(-1, LANES, 2):
        sets, bounded = sets_after(tape, batch[:, :1], batch[:, 1:])
        for lane in bounded:
            (c, d), line = exact(batch[lane]), exact(sets.lines[1, :, lane])
            value, slope = arb(sets.forms[1, step.CENTRE, lane]), line[step.FIRST]
            error, spread = line[step.ERROR] + line[step.ROUNDING], line[step.FIRST_SPREAD]
            for t in [d * place for place in places] + ([-c] if abs(c) < d else []):
                assert abs(curve(c + t) - value - slope * t) <= error, (c, d, t)
                assert not abs(derivative(c + t) - slope) > spread * (1 + 1e-12), (c, d, t)
            if op in (Op.SIGN, Op.FLOOR) and curve(c - d) != curve(c + d):
                assert not spread.is_finite()
            tried += 1
    assert tried > 100


def assert_encloses(loop, centres, radii, rng, steps=1, metric=None, tape=None):
    """Returns the number of boxes that had a bounded set."""
    tape = tape or prepared_tape(loop)
    centres, radii = np.array(centres, float), np.array(radii, float)
    sets, bounded = sets_after(tape, centres, radii, steps, metric)
    corners = list(itertools.product([-1, 1], repeat=tape.inputs))
    for lane in bounded:
        places = [np.zeros(tape.inputs), *corners, *rng.uniform(-1, 1, (4, tape.inputs))]
        assert_holds(loop, sets, lane, centres[lane], radii[lane], places, steps)
    return len(bounded)


def boxes(rng, inputs, widest=0.5):
    """From points to wide boxes."""
    widths = np.array([0, 1e-15, 1e-9, *np.logspace(-4, widest, LANES - 3)])
    return rng.uniform(-1, 1, (LANES, inputs)), widths[:, None] * rng.uniform(0.3, 1, inputs)


def loop_with(*formulas):
    """Each gives a next state from the two states, as a graph that no tracing has rewritten."""
    loop = loop_of(lambda x, u, p: x, [FREE] * 2)
    terms = tuple(formula(*loop.graph.state) for formula in formulas)
    return replace(loop, graph=loop.graph._replace(next_state=terms))


def operation(name, a, b):
    if name.startswith("logical"):
        tests = apply("less", a, 0.25), apply("less_equal", b, a)
        return apply("where", apply(name, *tests[: NUMPY[name].nin]), a, apply("cos", b))
    if name in CONDITIONS:
        return apply("where", apply(name, a, b), apply("exp", a), b)
    if name == "where":
        return apply(name, apply("less", 0.0, a), apply("log", a), b)
    return apply(name, *(a, b)[: NUMPY[name].nin])


@pytest.mark.parametrize("name", [name for name in NUMPY if name != "float32"])
def test_an_operation_is_enclosed(name, rng):
    loop = loop_with(lambda a, b: operation(name, a, b), lambda a, b: operation(name, b, a))
    bounded = sum(assert_encloses(loop, *boxes(rng, 2), rng) for _ in range(4))
    ties = np.repeat(np.arange(-4, 4) / 4, 4).reshape(-1, 2)
    assert_encloses(loop, ties, np.tile([[0, 0], [0.25, 0.25]], (8, 1)), rng)
    assert bounded >= 5


@pytest.mark.parametrize("constant", [-7.0, -1.0, -0.3, 1 / 3, 2.5, 5.0, 6.0, 1e-30, 1e30])
@pytest.mark.parametrize("name", ["multiply", "divide", "power", "maximum", "minimum", "arctan2"])
def test_an_operation_with_a_constant_is_enclosed(name, constant, rng):
    first = loop_with(lambda a, b: apply(name, a, constant), lambda a, b: b)
    second = loop_with(lambda a, b: apply(name, constant, a), lambda a, b: b)
    bounded = sum(assert_encloses(loop, *boxes(rng, 2), rng) for loop in (first, second))
    assert bounded or constant in (1e-30, 1e30)


def test_less_and_less_equal_differ_at_a_tie(rng):
    def step(x, u, p):
        whole = np.floor(x[0])
        return (np.where(whole <= 1, 1.0, 0.0) - np.where(whole < 1, 1.0, 0.0),)

    assert assert_encloses(loop_of(step), [[1.5]], [[0.1]], rng)


def test_a_quotient_differs_from_the_product_with_a_rounded_reciprocal(rng):
    loop = loop_of(lambda x, u, p: (np.floor(x[0] / 3) - np.floor(x[0] * (1 / 3)),))
    assert assert_encloses(loop, [[3 + 2.0**-51]], [[2.0**-51 * 0.9]], rng)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: np.log(x - 1),
        lambda x: np.sqrt(x - 1),
        lambda x: 1 / (x - 1),
        lambda x: np.tan(1.5 * x),
        lambda x: np.arcsin(x),
        lambda x: np.exp(1000 * x),
    ],
)
@pytest.mark.parametrize(
    "outer", [np.tanh, np.sin, np.sign, np.floor, abs, lambda a: np.where(a > 0, 0.0, 0.1)]
)
def test_nothing_hides_an_undefined_value(formula, outer):
    tape = prepared_tape(loop_of(lambda x, u, p: (outer(formula(x[0])),)))
    assert not len(sets_after(tape, np.array([[1.05]]), np.array([[0.1]]))[1])


def test_cancellation_leaves_the_rounding(rng):
    loop = loop_of(lambda x, u, p: ((x[0] + 1e9) - 1e9, x[0] * 0.1 * 1e7 - x[0] * 1e6), [FREE] * 2)
    assert assert_encloses(loop, *boxes(rng, 2), rng, steps=2) == LANES


def dense(rng, inputs, outputs):
    weights = rng.normal(size=(inputs, outputs)) / inputs**0.5
    return Dense(weights.astype(np.float32), rng.normal(0, 0.3, outputs))


def networks(rng):
    """Each goes from two entries to one."""
    last, pair, one = dense(rng, 2, 1), np.array([0.3, -0.7]), np.ones(1)
    hidden = dense(rng, 2, 4), Tanh(), dense(rng, 4, 1)
    steep = Dense(np.array([[5.0], [-3.0]]), np.zeros(1)), Tanh()
    return {
        "dense": (last,),
        "relu": (Relu(), last),
        "tanh": hidden,
        "silu": (dense(rng, 2, 4), Silu(), dense(rng, 4, 1)),
        "normalise": (layers.Normalise(pair, np.array([3, -0.7])), last),
        "shift": (layers.Shift(pair), last),
        "clip": (Clip(pair - 0.2, pair + 0.5), last),
        "squares": (layers.SumOfSquares(),),
        "anchored": (layers.Anchored(hidden, pair),),
        "sum": (layers.Sum((hidden, (last,))),),
        "largest": (layers.Largest((steep, hidden, (last,))),),
        "join": (layers.Join(((), hidden)), dense(rng, 3, 1)),
        "box": (*steep, *layers.into_box(-0.1 * one, 0.7 * one)),
        "clip within the range": (*steep, Stretch(-one, 1.5 * one), Clip(-0.8 * one, 1.9 * one)),
        "reversed range": (*steep, Stretch(one, -1.5 * one), Clip(-1.9 * one, 0.5 * one)),
        "range past the input's limits": (*steep, Stretch(-2.1 * one, 2.2 * one)),
    }


def test_every_kind_of_layer_is_tried(rng):
    tried = {type(layer) for each in networks(rng).values() for layer in layers.walk(each)}
    kinds = [kind for kind in vars(layers).values() if isinstance(kind, type)]
    kinds = {kind for kind in kinds if issubclass(kind, layers.Layer)}
    assert tried == kinds - {layers.Layer, layers.Branching}


@pytest.mark.parametrize("name", networks(np.random.default_rng(0)))
@pytest.mark.parametrize("writer", [write_tape, prepared_tape])
def test_a_network_is_enclosed(name, writer, rng):
    loop = loop_of(lambda x, u, p: (u, x[0]), [FREE] * 2, network=networks(rng)[name])
    for _ in range(2):
        assert assert_encloses(loop, *boxes(rng, 2), rng, tape=writer(loop)) == LANES


def test_a_folded_constant_keeps_its_doubt(rng):
    # At the anchor, the large weights cancel only in floating point.
    first = Dense(np.ones((1, 2)), np.array([1e-17, 0]))
    inner = first, Dense(np.array([[1e17], [-1e17]]), np.zeros(1)), Tanh()
    network = (layers.Anchored(inner, np.ones(1)),)
    loop = loop_of(lambda x, u, p: (u,), network=network)
    assert assert_encloses(loop, [[0]], [[0]], rng)


TERMS = (
    lambda a, b: np.sin(2 * a) * b,
    lambda a, b: a * b,
    lambda a, b: a**2 - np.cos(b),
    lambda a, b: np.maximum(a, b),
    lambda a, b: a / (2 + b**2),
    lambda a, b: np.arctan(3 * a - b),
    lambda a, b: np.where(a > b, a, 0.9 * b),
    lambda a, b: np.exp(0.3 * a) * np.sqrt(2 + b**2),
)


def random_loop(rng, scales, uncertain):
    n = len(scales)
    turn = 0.85 * np.linalg.qr(rng.normal(size=(n, n)))[0]
    terms, others = rng.choice(TERMS, n), rng.integers(n, size=n)

    def step(x, u, p):
        z = x / scales
        bends = np.array([terms[i](z[i], z[others[i]] + p) for i in range(n)])
        return scales * (turn @ z + 0.1 * bends + 0.1 * (1 + p) * u)

    activation = rng.choice([Relu(), Tanh(), Silu()])
    network = layers.Normalise(np.zeros(n), scales), dense(rng, n, 4), activation, dense(rng, 4, 1)
    return loop_of(step, [FREE] * n, network=network, uncertain=(-1, 1) if uncertain else None)


@pytest.mark.parametrize("steps", [1, 3, 20])
@pytest.mark.parametrize("seed", range(12))
def test_steps_of_a_random_loop_are_enclosed(seed, steps):
    rng, n, uncertain = np.random.default_rng(seed), 1 + seed % 3, seed % 2
    scales = 10 ** rng.uniform(-20, 20, n) if seed >= 6 else np.ones(n)
    loop, units = random_loop(rng, scales, uncertain), np.append(scales, [1] * uncertain)
    # The metric is only a hint, so one that misjudges the scales must do too.
    metric = (np.eye(n) + np.triu(rng.normal(size=(n, n)), 1)) / scales * 10 ** rng.normal(size=n)
    centres, radii = (units * each[:: 1 + steps // 10] for each in boxes(rng, len(units), 0))
    assert assert_encloses(loop, centres, radii, rng, steps, metric) >= 2


def test_errors_that_add_up_fill_the_ellipsoid(rng):
    """Every square errs most, and the same way, at a corner. Too small a sum has no room here."""

    def step(x, u, p):
        return x[0] + 1e-3 * (x[1] ** 2 + 2 * x[2] ** 2 + x[1] * x[2]), x[1], x[2]

    for steps in (1, 2, 10):
        assert assert_encloses(loop_of(step, [FREE] * 3), [[0, 0, 0]], [[0, 1, 1]], rng, steps)


def test_a_lane_forgets_its_last_box(rng):
    loop = random_loop(rng, np.ones(2), uncertain=True)
    tape, (centres, radii) = prepared_tape(loop), boxes(rng, 3)
    fresh, _ = sets_after(tape, centres, radii, 3)
    used, _ = sets_after(tape, math.nan * centres, math.inf + radii, 1)
    sets_after(tape, centres, radii, 3, sets=used)
    for name in ("centre", "generators", "error", "radius"):
        np.testing.assert_array_equal(getattr(used, name), getattr(fresh, name))


def test_the_boxes_that_are_followed_hold_their_pieces(monkeypatch, rng):
    box, uncertain = np.array([[-0.1], [1e3 / 3]]), np.array([[0.1], [0.7]])
    tape = prepared_tape(loop_of(lambda x, u, p: (p * x[0],), uncertain=(0.1, 0.7)))
    covering, followed, follow = cover.Cover(tape, Tree.whole(box), uncertain), [], cover.follow
    monkeypatch.setattr(cover, "follow", lambda *given: followed.append(given) or follow(*given))
    cells = rng.integers(2**31, 2**32, (50, 1), np.uint32)
    pieces = covering.open_pieces(0, np.full(50, OPEN, np.uint8), cells)
    pieces["cuts"] = 2
    covering.judge(pieces, Course(box, box, np.zeros(1), 1, np.ones(1), np.eye(1)))

    def holds(ends, index, count, centre, radius):
        (low, high), (centre, radius) = exact(ends), exact([centre, radius])
        edges = (low + (high - low) * k / count for k in (index, index + 1))
        return all(abs(edge - centre) <= radius for edge in edges)

    [(_, _, centres, radii, _)] = followed
    assert len(centres) == 200
    for part, (centre, radius) in enumerate(zip(centres, radii, strict=True)):
        assert holds(box, int(cells[part // 4, 0]) - 2**31, 2**31, centre[0], radius[0])
        assert holds(uncertain, part % 4, 4, centre[1], radius[1])
