"""A line that encloses a function over an interval: f(c + t) ∈ value + slope · t ± error, |t| ≤ d.

`spread` bounds how far f's own slope there is from the line's. Outside f's domain the error is NaN.
The caller allows for a few roundings relative to |value| + |slope| · (|c| + d) + error.
"""

import math
from typing import Any

from lac_core.compiled.jit import merged, part
from lac_core.compiled.lanes import arctan, cos, exp, floor, log, sin, sqrt, where
from lac_core.evidence.certificate.trusted.tape import Op

#: `tanh` below errs by less than this, and so, relatively, must the C library's functions.
NOISE = 2.0**-46
#: Slopes of shorter chords would be mostly rounding.
_SHORTEST = 2.0**-24

#: Lanes of the value, the slope, the error and the spread.
Line = Any


@merged
def tanh(x: Any) -> Any:
    """From a series for exp(y) − 1, doubled seven times. Unlike the C library's, it is one pass."""
    y = min(20.0, abs(x)) * (-1 / 64)
    tail = 1 / 120 + y * (1 / 720 + y * (1 / 5040 + y * (1 / 40320)))
    e = y + y * y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * tail)))
    for _ in range(7):
        e = e * (e + 2.0)
    return where(x < 0.0, e, -e) / (e + 2.0)


@merged
def _chord(left: Any, middle: Any, right: Any, d: Any, third: Any, noise: Any) -> Line:
    """From three values, each within `noise`, and a bound on the third derivative.

    f is within third · d³ ÷ (9√3) of the parabola through them, whose bulge the line halves.
    """
    bulge = middle - 0.5 * (left + right)
    error = 0.5 * abs(bulge) + 0.0642 * third * d * d * d + 3.0 * noise
    spread = (2.0 * abs(bulge) + 6.0 * noise) / d + third * d * d
    return middle - 0.5 * bulge, (right - left) / (2.0 * d), error, spread


@merged
def _or_flat(line: Line, low: Any, high: Any) -> Line:
    """f's range, if that is the narrower."""
    value, slope, error, spread = line
    half = 0.5 * (high - low)
    is_flat = half < error
    return (
        where(is_flat, low + half, value),
        where(is_flat, 0.0, slope),
        where(is_flat, half, error),
        where(is_flat, spread + abs(slope), spread),
    )


@merged
def _silu(x: Any) -> Any:
    return 0.5 * x * (1.0 + tanh(0.5 * x))


@part
def line(op: int, c: Any, d: Any, ceiling: float) -> Line:
    zero = 0.0 * d
    if op == Op.SQUARE:
        return c * c + 0.5 * d * d, 2.0 * c, 0.5 * d * d, 2.0 * d
    if op == Op.RELU:
        slope = where(c >= d, 1.0, where(c <= -d, 0.0, 0.5 + 0.5 * c / d))
        switches = abs(c) < d
        half_gap = where(switches, 0.5 * max(slope * (d - c), (1.0 - slope) * (d + c)), 0.0)
        rounding = where(switches, NOISE * d, 0.0)
        spread = where(switches, max(slope, 1.0 - slope), 0.0)
        result = slope * c + half_gap, slope, half_gap + rounding, spread
        return _or_flat(result, zero, zero + ceiling)
    if op == Op.SIGN:
        value = where(c > d, 1.0, where(c < -d, -1.0, 0.0))
        return value, zero, 1.0 - abs(value), where(value == 0.0, math.inf, 0.0)
    if op == Op.FLOOR:
        reach = d + NOISE * (abs(c) + d)
        jumps = floor(c - reach) < floor(c + reach)
        value, slope = where(jumps, c - 0.5, floor(c)), where(jumps, 1.0, 0.0)
        return value, slope, 0.5 * slope, where(jumps, math.inf, 0.0)

    has_pole = op == Op.LOG or op == Op.SQRT or op == Op.RECIPROCAL
    d = d + _SHORTEST * (abs(c) + (0.0 if has_pole else 1.0))
    a, b = c - d, c + d
    # Rounding a and b moves f by up to its slope times their size, which each noise includes.
    size = NOISE * (1.0 + abs(c) + d)
    if op == Op.TANH:
        left, right = tanh(a), tanh(b)
        nearest = max(max(left, -right) - NOISE, 0.0)
        third = min(4.0 * (1.0 - nearest * nearest) + NOISE, 2.0)
        result = _chord(left, tanh(c), right, d, third, zero + NOISE)
        return _or_flat(result, left - NOISE, right + NOISE)
    if op == Op.SILU:
        return _chord(_silu(a), _silu(c), _silu(b), d, zero + 0.31, size)
    if op == Op.SIN:
        return _or_flat(_chord(sin(a), sin(c), sin(b), d, zero + 1.0, size), zero - 1.0, zero + 1.0)
    if op == Op.COS:
        return _or_flat(_chord(cos(a), cos(c), cos(b), d, zero + 1.0, size), zero - 1.0, zero + 1.0)
    if op == Op.ARCTAN:
        left, right = arctan(a), arctan(b)
        nearest = max(abs(c) - d, 0.0)
        third = min(6.0 / (1.0 + nearest * nearest) / (1.0 + nearest * nearest), 2.0)
        result = _chord(left, arctan(c), right, d, third, zero + 2.0 * NOISE)
        return _or_flat(result, left - 2.0 * NOISE, right + 2.0 * NOISE)
    if op == Op.EXP:
        most = exp(b) * (1.0 + size) + 1e-300
        return _chord(exp(a), exp(c), exp(b), d, most, most * size)
    if op == Op.RECIPROCAL:
        most = where(abs(c) > d, 1.0 / (abs(c) - d), math.nan)
        third = 6.0 * (most * most) * (most * most)
        return _chord(1.0 / a, 1.0 / c, 1.0 / b, d, third, most * NOISE)
    a = where(a > 0.0, a, math.nan)
    if op == Op.LOG:
        left, right = log(a), log(b)
        noise = NOISE * (1.0 + abs(left) + abs(right))
        return _chord(left, log(c), right, d, 2.0 / a / a / a, noise)
    left, right = sqrt(a), sqrt(b)
    return _chord(left, sqrt(c), right, d, 0.375 / a / a / left, NOISE * right)
