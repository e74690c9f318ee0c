"""Follow boxes of starts through the closed loop, until each lands or is given up."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lac_core.compiled.jit import kernel, part, sources_digest
from lac_core.compiled.lanes import filled, floor, in_lanes, sqrt, where
from lac_core.evidence.certificate.trusted import step
from lac_core.evidence.certificate.trusted.step import CENTRE, LANES, REST, Sets
from lac_core.evidence.certificate.trusted.tape import Tape
from lac_envs.conventions import Float64

#: Every start has landed; every start has failed a step; neither is known.
LANDED, FAILS, TOO_WIDE, TOO_SLOW = 1, 2, 3, 4
#: A horizon at which nothing is known.
NEVER = 2**30
_OUTCOME, _MARGIN, _DOUBT = range(3)


class Course(NamedTuple):
    """Boxes are [low and high, state]."""

    keep: Float64
    #: A set has landed when, after at least a step, it lies in here.
    goal: Float64
    #: 2π for a state that may land whole turns away, and else 0.
    turns: Float64
    #: The rest are hints. A set is given up after `steps`, or at an error of `widest` [state].
    steps: int
    widest: Float64
    metric: Float64


class Outcomes(NamedTuple):
    """For each box."""

    outcome: NDArray[np.int8]
    #: The last step that may have failed, or 0. Unless it is 0, landing proves nothing.
    doubtful: NDArray[np.int32]
    steps: NDArray[np.int32]
    #: Hints: the centre's least distance from failing, in radii; and the axes to halve.
    margin: Float64
    blame: Float64


@part
def _judge(tape: Tape, sets: Sets, course: Course, findings: Float64) -> None:
    centre, radius = in_lanes(sets.centre, LANES), in_lanes(sets.radius, LANES)
    forms, error = in_lanes(sets.forms, LANES), in_lanes(sets.error, LANES)
    failed, found = forms[tape.failed, CENTRE], in_lanes(findings, LANES)
    # It is 0 or 1, and decided only if it does not depend on x.
    doubt = forms[tape.failed, REST] + 0.0 * forms[tape.failed, step.SIZE]
    is_safe, fails = (failed == 0.0) & (doubt < 0.25), (failed == 1.0) & (doubt < 0.25)
    is_home = is_narrow = filled(centre, 0.0) == 0.0
    margin = where(is_safe, math.inf, where(fails, -1.0, 0.5))
    for i in range(len(tape.outputs)):
        x, reach = centre[i], radius[i] + 2.0**-48 * abs(centre[i])
        is_safe = is_safe & (x - reach >= course.keep[0, i]) & (x + reach <= course.keep[1, i])
        fails = fails | (x + reach < course.keep[0, i]) | (x - reach > course.keep[1, i])
        margin = min(min(x - course.keep[0, i], course.keep[1, i] - x) / reach, margin)
        is_narrow = is_narrow & (sqrt(error[i, i]) < course.widest[i]) & (x == x)
        turn = course.turns[i]
        if turn:
            whole = turn * floor((x - course.goal[0, i]) / turn)
            x, reach = x - whole, reach + 2.0**-48 * abs(whole)
        is_home = is_home & (x - reach >= course.goal[0, i]) & (x + reach <= course.goal[1, i])
    outcome = where(is_narrow, 0.0, float(TOO_WIDE))
    found[_OUTCOME] = where(fails, float(FAILS), where(is_home, float(LANDED), outcome))
    found[_MARGIN], found[_DOUBT] = margin, where(is_safe, 0.0, 1.0)


@part
def _place(sets: Sets, lane: int, centre: Float64, radius: Float64) -> None:
    for i in range(len(centre)):
        sets.centre[i, lane], sets.blame[i, lane] = centre[i], 0.0
        for j in range(len(centre)):
            sets.generators[i, j, lane] = radius[i] if i == j else 0.0
            sets.error[i, j, lane] = 0.0


@part
def _blame_the_limit(sets: Sets, course: Course, lane: int, blame: Float64) -> None:
    """A hint: each generator's part in the set's reach towards its nearest limit."""
    nearest, least, total = 0, math.inf, 1e-300
    for i in range(course.keep.shape[1]):
        x = sets.centre[i, lane]
        margin = min(x - course.keep[0, i], course.keep[1, i] - x) / sets.radius[i, lane]
        if margin < least:
            nearest, least = i, margin
    for j in range(len(blame)):
        total += sets.blame[j, lane]
    error = math.sqrt(sets.error[nearest, nearest, lane])
    for j in range(len(blame)):
        own = abs(sets.generators[nearest, j, lane]) if least < 1 else 0.0
        blame[j] = own + 2 * error * sets.blame[j, lane] / total


def _compiled(sources: str) -> Any:
    @kernel
    def follow(
        tape: Tape,
        sets: Sets,
        course: Course,
        centres: Float64,
        radii: Float64,
        horizons: NDArray[np.int32],
        out: Outcomes,
        boxes: NDArray[np.int64],
        findings: Float64,
    ) -> None:
        _ = sources
        waiting = running = 0
        while waiting < len(centres) or running:
            for lane in range(LANES):
                if boxes[lane] < 0 and waiting < len(centres):
                    _place(sets, lane, centres[waiting], radii[waiting])
                    boxes[lane], waiting, running = waiting, waiting + 1, running + 1
            step.measure(sets)
            step.forwards(tape, sets)
            step.backwards(tape, sets)
            step.move(tape, sets, course.metric)
            _judge(tape, sets, course, findings)
            for lane in range(LANES):
                box = boxes[lane]
                if box < 0:
                    continue
                out.steps[box] += 1
                steps, outcome = out.steps[box], int(findings[_OUTCOME, lane])
                if findings[_DOUBT, lane]:
                    out.doubtful[box] = steps
                    if outcome != TOO_WIDE and findings[_MARGIN, lane] < out.margin[box]:
                        out.margin[box] = findings[_MARGIN, lane]
                        _blame_the_limit(sets, course, lane, out.blame[box])
                if outcome != FAILS and steps >= horizons[box]:
                    outcome = LANDED
                if outcome or steps >= course.steps:
                    out.outcome[box], boxes[lane] = outcome or TOO_SLOW, -1
                    running -= 1
                    if outcome != LANDED and out.margin[box] > 0:
                        for j in range(tape.inputs):
                            out.blame[box, j] = sets.blame[j, lane]

    return follow


_follow = _compiled(sources_digest(__file__))


def follow(
    tape: Tape,
    course: Course,
    centres: Float64,
    radii: Float64,
    horizons: NDArray[np.int32] | None = None,
    sets: Sets | None = None,
) -> Outcomes:
    """The boxes are `centres` ± `radii`, both [box, state and then parameter].

    A box's horizon is a step after which it is known to land without a failure.
    """
    count = len(centres)
    out = Outcomes(
        np.zeros(count, np.int8),
        np.zeros(count, np.int32),
        np.zeros(count, np.int32),
        np.ones(count),
        np.zeros((count, tape.inputs)),
    )
    assert centres.shape == radii.shape == (count, tape.inputs)
    horizons = np.full(count, NEVER, np.int32) if horizons is None else horizons
    boxes = np.ascontiguousarray(centres, np.float64), np.ascontiguousarray(radii, np.float64)
    room = np.full(LANES, -1), np.zeros((3, LANES))
    _follow(tape, sets or step.blank_sets(tape), course, *boxes, horizons, out, *room)
    return out


def one_step(
    tape: Tape, centre: Float64, radius: Float64, metric: Float64 | None = None
) -> tuple[Sets, bool]:
    """One box's image and lines, in lane 0, and whether the step is defined and `failed` is 0."""
    states, sets = len(tape.outputs), step.blank_sets(tape)
    anywhere = np.full((2, states), math.inf) * [[-1], [1]]
    metric = np.eye(states) if metric is None else metric
    course = Course(anywhere, anywhere, np.zeros(states), 1, anywhere[1], metric)
    out = follow(tape, course, centre[None], radius[None], sets=sets)
    return sets, not out.doubtful[0]
