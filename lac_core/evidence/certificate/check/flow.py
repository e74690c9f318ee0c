"""Follows a box of starts and parameters, step after step."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat

from lac_core.evidence.certificate.check.curves import UNIT, ZERO, Undefined
from lac_core.evidence.certificate.check.forms import Form, Space
from lac_core.evidence.certificate.check.network import balls, diagonal
from lac_core.evidence.certificate.check.step import Step
from lac_envs.conventions import Float64

#: The exact ends of each axis.
Box = Sequence[tuple[Fraction, Fraction]]
#: [low and high][state]
Bounds = Sequence[Sequence[arb]]


def inside(ranges: Sequence[arb], bounds: Bounds) -> bool:
    return all(low <= x <= high for x, low, high in zip(ranges, *bounds, strict=True))


def cholesky(matrix: arb_mat) -> list[list[arb]] | None:
    """The rows of R, where RᵀR = `matrix`. None unless that is surely positive definite."""
    rows = matrix.tolist()
    for i, row in enumerate(rows):
        if not row[i] > 0:
            return None
        root = row[i].sqrt()
        rows[i] = row = [ZERO] * i + [root] + [x / root for x in row[i + 1 :]]
        for j in range(i + 1, len(rows)):
            for k in range(j, len(rows)):
                rows[j][k] -= row[j] * row[k]
    return list(rows)


def flow(step: Step, box: Box, metric: Float64) -> Iterator[tuple[list[arb], arb | None, Float64]]:
    """For each step: the states' ranges, `failed`, and as a hint the states' [axis, state] sides.

    The set is a centre, plus an ellipsoid that holds all errors so far, plus a side for each axis
    of the box. A linear map takes each of these to its like, so nothing is lost by wrapping.
    """
    n, axes = len(step.tape.next_state), len(box)
    height = 1 + n + axes
    start = arb_mat(height, axes)
    for axis, (low, high) in enumerate(box):
        start[0, axis], start[1 + n + axis, axis] = _ball((low + high) / 2), _ball((high - low) / 2)
    inputs = Space(n, height).variable(start)
    parameters, their_ranges = [row[n:] for row in start.tolist()], inputs.ranges[n:]
    while True:
        space = Space(n, height)
        after, failed = step(space, inputs)
        ranges, matrix = space.ranges(after), space.matrix(after)
        # Left in the matrix, the balls' radii would grow from step to step. They become errors.
        middle = matrix.mid()
        rounding = (arb_mat([[UNIT] * space.height]) * (matrix - middle)).entries()
        rounding = [x.abs_upper() + 1e-140 for x in rounding]
        entries = middle.entries()[: space.used * n] + diagonal(rounding).entries()
        hints = np.array(list(map(float, entries))).reshape(-1, n)
        yield ranges, failed, hints[1 + n : height]
        errors = entries[n : (1 + n) * n] + entries[height * n :]
        with np.errstate(all="ignore"):
            squares = np.square(hints @ metric.T).sum(1) + 1e-300
            sizes = np.sqrt([squares[1 : 1 + n].sum(), *squares[height:]])
        sides = [entries[row * n : (row + 1) * n] for row in range(1 + n, height)]
        rows = [entries[:n], *_ellipsoid(errors, balls(sizes), n), *sides]
        rows = [row + more for row, more in zip(rows, parameters, strict=True)]
        inputs = Form(arb_mat(rows), ranges + their_ranges)


def _ellipsoid(entries: list[arb], sizes: list[arb], n: int) -> list[list[arb]]:
    """The rows of one that holds the sum of an ellipsoid (n rows) and segments (a row each).

    For any positive sizes sᵢ, the sum of ellipsoids Qᵢ lies in (Σ sᵢ) Σ Qᵢ/sᵢ, by Cauchy–Schwarz.
    """
    total = sum(sizes, ZERO)
    factors = [total / size for size in sizes]
    factors = factors[:1] * (n * n) + [factor for factor in factors[1:] for _ in range(n)]
    weighted = [x * factor for x, factor in zip(entries, factors, strict=True)]
    height = len(entries) // n
    shape = arb_mat(height, n, entries).transpose() * arb_mat(height, n, weighted)
    for i in range(n):
        # A flat ellipsoid has no factor that balls can find.
        shape[i, i] *= 1 + 1e-10
    if (rows := cholesky(shape)) is None:
        raise Undefined
    return rows


def _ball(exact: Fraction) -> arb:
    return arb(exact.numerator) / exact.denominator
