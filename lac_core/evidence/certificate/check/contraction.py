"""Checks a `Contraction`, by Banach's theorem."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from flint import arb, arb_mat

from lac_core.evidence.certificate.check.curves import ZERO, Curve, Undefined, chord, hull
from lac_core.evidence.certificate.check.flow import cholesky, inside
from lac_core.evidence.certificate.check.forms import Form, Space
from lac_core.evidence.certificate.check.network import ball_matrix, balls, diagonal
from lac_core.evidence.certificate.check.step import Step
from lac_core.evidence.certificate.proof import Contraction
from lac_envs.conventions import Float64

_MOST_PIECES, _MOST_HALVINGS = 2000, 6


class Differences(Space):
    """Each form also has a `change`: its value at one point of the set, less that at another.

    By the mean value theorem, a curve multiplies a change by one of its slopes.
    """

    def __init__(self, sphere: int, symbols: int, states: int) -> None:
        super().__init__(sphere, symbols)
        self.changes = Space(states, 1 + states)

    def constant(self, values: Sequence[arb]) -> Form:
        return replace(super().constant(values), change=self.changes.constant([ZERO] * len(values)))

    def jump(self, values: arb) -> Form:
        raise Undefined

    def add(self, a: Form, b: Form) -> Form:
        return replace(super().add(a, b), change=self.changes.add(_change(a), _change(b)))

    def scale(self, a: Form, factor: arb) -> Form:
        return replace(super().scale(a, factor), change=self.changes.scale(_change(a), factor))

    def dense(self, a: Form, weights: arb_mat) -> Form:
        return replace(super().dense(a, weights), change=self.changes.dense(_change(a), weights))

    def join(self, parts: Sequence[Form]) -> Form:
        return replace(super().join(parts), change=self.changes.join([*map(_change, parts)]))

    def bend(self, a: Form, curves: Sequence[Curve]) -> Form:
        slopes = [hull(chord(*pair).slopes) for pair in zip(curves, self.ranges(a), strict=True)]
        return replace(super().bend(a, curves), change=self._stretched(a, slopes))

    def multiply(self, a: Form, b: Form) -> Form:
        # ab − a′b′ = (a − a′) b + (b − b′) a′
        parts = self._stretched(a, self.ranges(b)), self._stretched(b, self.ranges(a))
        return replace(super().multiply(a, b), change=self.changes.add(*parts))

    def _stretched(self, a: Form, factors: list[arb]) -> Form:
        pairs = list(zip(factors, self.changes.ranges(_change(a)), strict=True))
        rests = [(factor - factor.mid()) * size for factor, size in pairs]
        ranges = [factor * size for factor, size in pairs]
        return self.changes.lines(_change(a), [factor.mid() for factor in factors], rests, ranges)


def _change(form: Form) -> Form:
    if form.change is None:
        raise Undefined
    return form.change


def _norm(entries: Sequence[arb]) -> arb:
    """An upper bound."""
    return sum((x * x for x in entries), ZERO).abs_upper().sqrt()


def contraction_problems(step: Step, core: Contraction, limits: Float64) -> Iterator[str]:
    # Vectors are rows: y = (x − centre) · to_ball.
    to_ball, centre = ball_matrix(core.metric.T), arb_mat([balls(core.centre)])
    from_ball = to_ball.inv(nonstop=True)
    try:
        space = Space(0, 1)
        after = space.ranges(step(space, space.variable(centre))[0])
    except Undefined:
        yield "The step is not defined at the core's centre."
        return
    # The equilibrium is this near to the centre.
    distance = _norm(((arb_mat([after]) - centre) * to_ball).entries()) / (1 - arb(core.rate))
    if not distance <= core.radius:
        yield "The core's centre moves too far for the ball to be mapped into itself."
    reaches = zip(from_ball.transpose().tolist(), balls(core.accuracy), strict=True)
    if not all(_norm(row) * distance <= accuracy for row, accuracy in reaches):
        yield "The equilibrium may be further from the core's centre than its accuracy."
    if not _holds_home(core, to_ball):
        yield "The core's home is not within its ball."
    if problem := _ball_problem(step, core, limits, to_ball, from_ball):
        yield problem


def _holds_home(core: Contraction, to_ball: arb_mat) -> bool:
    sides = zip(core.home.T, balls(core.centre), strict=True)
    ends = [[end - centre for end in balls(side)] for side, centre in sides]
    if len(ends) <= 14:
        corners = (arb_mat([list(corner)]) * to_ball for corner in product(*ends))
        return all(_norm(corner.entries()) <= core.radius for corner in corners)
    sides_in_ball = diagonal([hull(side).abs_upper() for side in ends]) * to_ball
    products = (sides_in_ball * sides_in_ball.transpose()).entries()
    return bool(sum(map(abs, products), ZERO).sqrt() <= core.radius)


def _ball_problem(
    step: Step, core: Contraction, limits: Float64, to_ball: arb_mat, from_ball: arb_mat
) -> str | None:
    """Tries the whole ball, and then boxes that cover it.

    A segment in the ball crosses finitely many closed boxes, so their common rate is the ball's.
    """
    n, centre, axes = len(core.centre), balls(core.centre), from_ball * arb(core.radius)
    bounds = [balls(ends) for ends in limits]
    ball = arb_mat([centre, *axes.tolist()])
    # The ball is mapped into itself, so then no step leaves the limits.
    is_within_limits = inside(Space(n, 1 + n).variable(ball).ranges, bounds)

    def problem_of(sphere: int, piece: arb_mat) -> str | None:
        try:
            space = Space(sphere, 1 + n)
            after, failed = step(space, space.variable(piece))
            if not (failed == 0 and (is_within_limits or inside(space.ranges(after), bounds))):
                return "A step may fail in the core's ball."
            pairs = Differences(sphere, 1 + n, n)
            change = pairs.changes.variable(arb_mat([[ZERO] * n, *from_ball.tolist()]))
            after, _ = step(pairs, replace(pairs.variable(piece), change=change))
        except Undefined:
            return "The step may be undefined, or jump, in the core's ball."
        rows = (pairs.changes.matrix(_change(after)) * to_ball).tolist()
        left = core.rate - sum(map(_norm, [rows[0], *rows[1 + n :]]), ZERO)
        linear = arb_mat(rows[1 : 1 + n])
        # ‖linear‖₂ < left, if this is positive definite.
        margin = diagonal([left * left] * n) - linear * linear.transpose()
        if left > 0 and cholesky(margin) is not None:
            return None
        return f"The core's rate of {core.rate:.6g} could not be confirmed."

    if (problem := problem_of(n, ball)) is None:
        return None
    # These floats are short binary fractions, so their arithmetic is exact.
    pending = [(np.zeros(n), np.ones(n))]
    for _ in range(_MOST_PIECES):
        middle, radii = pending.pop()
        if np.square(np.maximum(abs(middle) - radii, 0)).sum() <= 1:
            offset, *sides = (ball_matrix([middle, *np.diag(radii)]) * axes).tolist()
            start = [x + y for x, y in zip(centre, offset, strict=True)]
            if problem_of(0, arb_mat([start, *sides])):
                if radii.max() <= 2.0**-_MOST_HALVINGS:
                    break
                half = np.eye(n)[radii.argmax()] * radii / 2
                pending += [(middle - half, radii - half), (middle + half, radii - half)]
        if not pending:
            return None
    return problem
