"""Proves a leaf again, in smaller pieces if need be."""

import time
from contextlib import suppress
from enum import Enum
from fractions import Fraction
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from flint import arb

from lac_core.evidence.certificate.check.curves import Undefined
from lac_core.evidence.certificate.check.flow import Bounds, Box, flow, inside
from lac_core.evidence.certificate.check.forms import Space
from lac_core.evidence.certificate.check.network import ball_matrix, balls
from lac_core.evidence.certificate.check.step import Step
from lac_envs.conventions import Float64

_MOST_PIECES, _MOST_HALVINGS, _MOST_CORNERS = 5000, 40, 16


class Verdict(Enum):
    PROVED = "is proved"
    DISPROVED = "is disproved: a point of it fails"
    UNCONFIRMED = "could not be confirmed"
    CUT_SHORT = "was cut short"


class Goal(NamedTuple):
    """What the leaves of one tree must do: reach one of `landings`, and keep within `limits`."""

    landings: list[Float64]
    limits: Float64
    wraps: tuple[bool, ...]
    needs_a_step: bool
    steps: int
    uncertain: Float64
    #: Hints: the norm in which errors are weighed, and a size that no useful enclosure reaches.
    metric: Float64
    too_large: float


def exact(box: Float64) -> list[tuple[Fraction, Fraction]]:
    return [(Fraction(low), Fraction(high)) for low, high in box.T.tolist()]


def reprove(step: Step, goal: Goal, leaf: Box, deadline: float) -> Verdict:
    whole = [*leaf, *exact(goal.uncertain)]
    pending = [(whole, 0)]
    try:
        for _ in range(_MOST_PIECES):
            piece, halvings = pending.pop()
            if (axis := _axis_to_halve(step, goal, piece, deadline)) is not None:
                # Now and then, see whether halving can help at all.
                if halvings % 5 == 4:
                    centre = [(low + high) / 2 for low, high in piece]
                    if fails(step, goal, centre, deadline):
                        return Verdict.DISPROVED
                if halvings == _MOST_HALVINGS:
                    break
                low, high = piece[axis]
                for half in (low, (low + high) / 2), ((low + high) / 2, high):
                    pending.append(([*piece[:axis], half, *piece[axis + 1 :]], halvings + 1))
            if not pending:
                return Verdict.PROVED
    except TimeoutError:
        return Verdict.CUT_SHORT
    with suppress(TimeoutError):
        for corner in islice(product(*whole), _MOST_CORNERS):
            if fails(step, goal, list(corner), deadline):
                return Verdict.DISPROVED
    return Verdict.UNCONFIRMED


def _axis_to_halve(step: Step, goal: Goal, piece: Box, deadline: float) -> int | None:
    """None if the piece is proved."""
    n = len(goal.wraps)
    if not goal.needs_a_step:
        for landing in goal.landings:
            pairs = zip(piece[:n], exact(landing), strict=True)
            if all(a <= low and high <= b for (low, high), (a, b) in pairs):
                return None
    limits = [balls(ends) for ends in goal.limits]
    landings = [[balls(ends) for ends in landing] for landing in goal.landings]
    scales = np.linalg.norm(goal.metric, axis=0)
    widths = np.array([float(high - low) for low, high in piece])
    blame = np.zeros(len(piece))
    with suppress(Undefined), np.errstate(all="ignore"):
        for ranges, failed, sides in islice(flow(step, piece, goal.metric), 2 * goal.steps + 10):
            if time.monotonic() > deadline:
                raise TimeoutError
            blame += np.square(sides @ goal.metric.T).sum(1)
            if not (failed == 0 and inside(ranges, limits)):
                break
            if any(_has_landed(ranges, landing, goal.wraps) for landing in landings):
                return None
            if scales @ [float(x.rad()) for x in ranges] > goal.too_large:
                break
    return int(np.argmax(blame if blame.any() else widths))


def _has_landed(ranges: list[arb], landing: Bounds, wraps: tuple[bool, ...]) -> bool:
    for x, low, high, does_wrap in zip(ranges, *landing, wraps, strict=True):
        if does_wrap:
            turn = 2 * arb.pi()
            x -= round(float((x - (low + high) / 2) / turn)) * turn
        if not low <= x <= high:
            return False
    return True


def fails(step: Step, goal: Goal, point: list[Fraction], deadline: float) -> bool:
    """Whether a step from this start, with these parameters, surely fails within `goal.steps`."""
    low, high = (balls(ends) for ends in goal.limits)
    with suppress(Undefined):
        steps = flow(step, [(x, x) for x in point], goal.metric)
        for ranges, failed, _ in islice(steps, goal.steps):
            if time.monotonic() > deadline:
                raise TimeoutError
            if failed == 1 or any(
                x < a or x > b for x, a, b in zip(ranges, low, high, strict=True)
            ):
                return True
    return False


def metric_at(step: Step, home: Float64, uncertain: Float64) -> Float64:
    """A norm that weighs an error by all that becomes of it near `home`. It is only a hint."""
    n, widths = home.shape[1], home[1] - home[0]
    widths = np.where(widths > 0, widths, 1)
    centre = np.hstack([home, uncertain]).mean(0)
    space = Space(0, 1 + n)
    with suppress(Undefined, np.linalg.LinAlgError), np.errstate(all="ignore"):
        start = ball_matrix([centre, *np.eye(n, len(centre)) * widths[:, None] * 1e-3])
        rows = space.matrix(step(space, space.variable(start))[0]).tolist()[1 : 1 + n]
        power = (np.array(rows, float) * 1e3 / widths).T
        power /= max(1, 1.001 * abs(np.linalg.eigvals(power)).max())
        gramian = np.eye(n)
        for _ in range(12):
            gramian, power = gramian + power.T @ gramian @ power, power @ power
        metric: Float64 = np.linalg.cholesky(gramian).T / widths
        if np.isfinite(metric).all():
            return metric
    return np.diag(1 / widths)
