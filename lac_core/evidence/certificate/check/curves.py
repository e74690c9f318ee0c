"""Functions of one number, and how far each strays from a line on an interval."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from flint import arb

ZERO, ONE, HALF, UNIT = arb(0), arb(1), arb(0.5), arb(0, 1)


class Undefined(ArithmeticError):
    """A value may be outside an operation's domain, or beyond float64's range."""


class Curve(NamedTuple):
    #: The value and the slope, within a tiny ball. Outside the domain, the value is not finite.
    at: Callable[[arb], tuple[arb, arb]]
    #: In rising order. Between them the curve has no pole, and both it and its slope are monotone.
    knots: Sequence[arb] = ()
    #: It repeats every 2π, and its knots are the multiples of π/2.
    is_periodic: bool = False
    #: Between its knots.
    is_straight: bool = False


class Chord(NamedTuple):
    """On an interval, f(x) is in `slope` · x + `rest` and in `values`, and f′(x) is in `slopes`."""

    slope: arb
    rest: arb
    values: arb
    slopes: Sequence[arb]


def hull(balls: Sequence[arb]) -> arb:
    return reduce(arb.union, balls)


def chord(curve: Curve, interval: arb) -> Chord:
    low, high, knots = interval.lower(), interval.upper(), curve.knots
    if curve.is_periodic:
        quarter = arb.pi() / 2
        first, last = floor((low / quarter).lower()), floor((high / quarter).upper())
        if last - first > 6:
            values = chord(curve, 4 * UNIT).values
            return Chord(ZERO, values, values, [UNIT])
        knots = [k * quarter for k in range(first, last + 1)]
    xs = [low, *(knot for knot in knots if not (knot <= low or knot >= high)), high]
    ys, slopes = zip(*map(curve.at, xs), strict=True)
    if not all(map(arb.is_finite, ys)):
        raise Undefined
    # Any slope is sound. The chord's is the best, unless rounding swamps it.
    slope = (ys[-1] - ys[0]) / (high - low)
    if not slope.rad() < 1e-6 * abs(slope):
        slope = slopes[0] if high - low < 1e-6 and slopes[0].is_finite() else ZERO
    slope = slope.mid()
    rest = hull([y - slope * x for x, y in zip(xs, ys, strict=True)])
    if not curve.is_straight:
        for (a, at_a), (b, at_b) in pairwise(zip(xs, slopes, strict=True)):
            rest = _with_bulge(rest, curve, slope, a, b, at_a - slope, at_b - slope)
    return Chord(slope, rest, hull(ys), slopes)


def _with_bulge(rest: arb, curve: Curve, slope: arb, a: arb, b: arb, da: arb, db: arb) -> arb:
    """g = f − slope · x is convex or concave on [a, b], where g′ goes from `da` to `db`.

    So g lies between its values at the ends, which `rest` holds, and any of its tangents.
    """
    share = 0.5
    for attempt in range(40):
        if da * db > 0:
            return rest
        t = a + (b - a) * share
        y, dt = curve.at(t)
        g, dt = y - slope * t, dt - slope
        rest = rest.union(g)
        # The extreme is on the side of t where g′ changes its sign.
        if dt * da > 0:
            a, da = t, dt
        elif dt * db > 0:
            b, db = t, dt
        else:
            break
        if abs(dt) * (b - a) < 0.02 * rest.rad():
            break
        share = float(da / (da - db))
        if attempt % 2 or not 0 < share < 1:
            share = 0.5
    return rest.union(g + dt * (a - t)).union(g + dt * (b - t))


def floor(exact: arb) -> int:
    mantissa, exponent = map(int, exact.man_exp())
    return mantissa << exponent if exponent >= 0 else mantissa >> -exponent


def clip(low: float, high: float) -> Curve:
    """min(max(x, low), high)"""
    if not low <= high:
        raise Undefined
    a, b = arb(low), arb(high)

    def at(x: arb) -> tuple[arb, arb]:
        if x < a or x > b:
            return a if x < a else b, ZERO
        return x, ONE if a < x < b else ZERO.union(ONE)

    return Curve(at, [arb(end) for end in (low, high) if math.isfinite(end)], is_straight=True)


def power(exponent: arb) -> Curve:
    return Curve(lambda x: (x**exponent, exponent * x ** (exponent - 1)), [ZERO])


def _tanh(x: arb) -> tuple[arb, arb]:
    y = x.tanh()
    return y, ONE - y * y


def _silu(x: arb) -> tuple[arb, arb]:
    gate = HALF + HALF * (HALF * x).tanh()
    y = x * gate
    return y, gate + y * (ONE - gate)


RELU = clip(0, math.inf)
#: Its two inflections, and its minimum between them.
SILU = Curve(
    _silu, [arb(x, 1e-14) for x in (-2.399357280515468, -1.278464542761074, 2.399357280515468)]
)
RECIPROCAL = Curve(lambda x: (1 / x, -1 / (x * x)), [ZERO])
CURVES = {
    "square": Curve(lambda x: (x * x, 2 * x), [ZERO]),
    "sqrt": Curve(lambda x: (x.sqrt(), HALF / x.sqrt())),
    "exp": Curve(lambda x: (x.exp(), x.exp())),
    "log": Curve(lambda x: (x.log(), 1 / x)),
    "sin": Curve(lambda x: (x.sin(), x.cos()), is_periodic=True),
    "cos": Curve(lambda x: (x.cos(), -x.sin()), is_periodic=True),
    "tan": Curve(lambda x: (x.tan(), 1 + x.tan() * x.tan()), is_periodic=True),
    "arcsin": Curve(lambda x: (x.asin(), 1 / (1 - x * x).sqrt()), [ZERO]),
    "arccos": Curve(lambda x: (x.acos(), -1 / (1 - x * x).sqrt()), [ZERO]),
    "arctan": Curve(lambda x: (x.atan(), 1 / (1 + x * x)), [ZERO]),
    "sinh": Curve(lambda x: (x.sinh(), x.cosh()), [ZERO]),
    "cosh": Curve(lambda x: (x.cosh(), x.sinh()), [ZERO]),
    "tanh": Curve(_tanh, [ZERO]),
    "absolute": Curve(lambda x: (abs(x), UNIT if x == 0 else x.sgn()), [ZERO], is_straight=True),
}
