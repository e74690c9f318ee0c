"""Affine arithmetic in balls: vectors that are affine in symbols, each of which lies in [−1, 1]."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from flint import arb, arb_mat

from lac_core.evidence.certificate.check.curves import (
    ONE,
    UNIT,
    ZERO,
    Curve,
    Undefined,
    chord,
    hull,
)

LARGEST = arb(sys.float_info.max)


@dataclass(slots=True, eq=False)
class Form:
    #: [symbol, entry]. Symbol 0 is the number 1, and rows left off at the end are zero.
    matrix: arb_mat
    #: Also hold the entries. Plain intervals know, say, that a tanh is at most 1.
    ranges: list[arb]
    #: Only in `Differences`.
    change: Form | None = None
    is_narrowed: bool = False

    def __post_init__(self) -> None:
        for ball in self.ranges:
            if not abs(ball) < LARGEST:
                raise Undefined


class Space:
    """Symbols 1 to `sphere` together have a 2-norm of at most 1. Each rest gets a new symbol."""

    def __init__(self, sphere: int, symbols: int) -> None:
        self.sphere, self.used = sphere, symbols
        self._make_room(symbols)

    def _make_room(self, height: int) -> None:
        self.height = height
        units = [ONE, *[ZERO] * self.sphere, *[UNIT] * (height - 1 - self.sphere)]
        self._units = arb_mat(1, height, units)

    def matrix(self, form: Form) -> arb_mat:
        """With a row for every symbol."""
        if missing := self.height - form.matrix.nrows():
            width = len(form.ranges)
            entries = form.matrix.entries() + [ZERO] * (missing * width)
            form.matrix = arb_mat(self.height, width, entries)
        return form.matrix

    def ranges(self, form: Form) -> list[arb]:
        """As narrow as both the matrix and the intervals allow."""
        if not form.is_narrowed:
            pairs = zip(self._spans(self.matrix(form)), form.ranges, strict=True)
            form.ranges = [a.intersection(b) if a.is_finite() else b for a, b in pairs]
            form.is_narrowed = True
        return form.ranges

    def _spans(self, matrix: arb_mat) -> list[arb]:
        spans = (self._units * matrix).entries()
        for entry in range(len(spans)):
            squares = ZERO
            for symbol in range(1, self.sphere + 1):
                squares += (x := matrix[symbol, entry]) * x
            spans[entry] += UNIT * squares.abs_upper().sqrt()
        return spans

    def variable(self, matrix: arb_mat) -> Form:
        return Form(matrix, self._spans(matrix), is_narrowed=True)

    def constant(self, values: Sequence[arb]) -> Form:
        matrix = arb_mat(self.height, len(values))
        for entry, value in enumerate(values):
            matrix[0, entry] = value
        return Form(matrix, list(values), is_narrowed=True)

    def jump(self, values: arb) -> Form:
        """Any of these values, and not continuous."""
        self._reserve(1)
        return self._with_rests(arb_mat(self.height, 1), [values], [values])

    def add(self, a: Form, b: Form) -> Form:
        ranges = [x + y for x, y in zip(a.ranges, b.ranges, strict=True)]
        return Form(self.matrix(a) + self.matrix(b), ranges)

    def scale(self, a: Form, factor: arb) -> Form:
        return Form(self.matrix(a) * factor, [x * factor for x in a.ranges])

    def dense(self, a: Form, weights: arb_mat) -> Form:
        return Form(a.matrix * weights, (arb_mat([a.ranges]) * weights).entries())

    def join(self, parts: Sequence[Form]) -> Form:
        entries = [x for part in parts for x in self.matrix(part).transpose().entries()]
        ranges = [x for part in parts for x in part.ranges]
        return Form(arb_mat(len(ranges), self.height, entries).transpose(), ranges)

    def bend(self, a: Form, curves: Sequence[Curve]) -> Form:
        """Each entry through its curve."""
        chords = [chord(*pair) for pair in zip(curves, self.ranges(a), strict=True)]
        slopes, rests, values, _ = zip(*chords, strict=True)
        return self.lines(a, slopes, rests, values)

    def lines(
        self, a: Form, slopes: Sequence[arb], rests: Sequence[arb], ranges: Sequence[arb]
    ) -> Form:
        """Each entry times its slope, plus something in its rest."""
        width = len(slopes)
        self._reserve(width)
        if width == 1:
            return self._with_rests(self.matrix(a) * slopes[0], rests, ranges)
        pairs = zip(a.matrix.entries(), [*slopes] * a.matrix.nrows(), strict=True)
        entries = [x * slope for x, slope in pairs]
        entries += [ZERO] * (self.height * width - len(entries))
        return self._with_rests(arb_mat(self.height, width, entries), rests, ranges)

    def multiply(self, a: Form, b: Form) -> Form:
        """Of single entries: ab = b₀a + a₀b − a₀b₀ + αβ, where α = a − a₀ and β = b − b₀."""
        self._reserve(1)
        (x,), (y,) = self.ranges(a), self.ranges(b)
        a0, b0, of_a, of_b = x.mid(), y.mid(), self.matrix(a), self.matrix(b)
        rest = (x - a0) * (y - b0)
        if rest.rad() > 0:
            # 4kαβ = (kα + β)² − (kα − β)², which is narrower where α and β move together.
            k = (y.rad() / x.rad()).mid()
            scaled = of_a * k
            plus = (self._spans(scaled + of_b)[0] - (k * a0 + b0)).abs_upper()
            minus = (self._spans(scaled - of_b)[0] - (k * a0 - b0)).abs_upper()
            rest = rest.intersection((plus * plus).union(-minus * minus) / (4 * k))
        values = hull([p * q for p in (x.lower(), x.upper()) for q in (y.lower(), y.upper())])
        return self._with_rests(of_a * b0 + of_b * a0, [rest - a0 * b0], [values])

    def _reserve(self, count: int) -> None:
        if self.used + count > self.height:
            self._make_room(self.used + (count if count > 1 else 24))

    def _with_rests(self, matrix: arb_mat, rests: Sequence[arb], ranges: Sequence[arb]) -> Form:
        for entry, rest in enumerate(rests):
            matrix[0, entry] += rest.mid()
            matrix[self.used, entry] = rest.rad()
            self.used += 1
        return Form(matrix, list(ranges))
