"""One step of the closed loop, for `LANES` sets at once.

A set is {centre + generators · ε + e : ‖ε‖∞ ≤ 1, e in the ellipsoid of the matrix `error`}. Going
forwards, each node gets a line that encloses it there. Going backwards gives the share of each
line's error in the next state. docs/proofs.md has the argument, with the bounds on rounding.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lac_core.compiled.jit import merged, part
from lac_core.compiled.lanes import aligned_zeros, filled, in_lanes, sqrt, where
from lac_core.evidence.certificate.trusted.lines import line
from lac_core.evidence.certificate.trusted.tape import Op, Tape
from lac_envs.conventions import Float64

LANES = 16
#: A node that may be larger counts as undefined, and each errs by the smaller at least. Between
#: them nothing overflows or underflows unnoticed.
LARGEST, TINY = 1e60, 1e-100
#: The relative room for all rounding in the ellipsoid.
SLACK = 1e-9

#: A node is CENTRE + (its columns from SLOPES on) · (x − centre) ± REST, and at most SIZE.
REST, SIZE, CENTRE, SLOPES = range(4)
#: Given its sources, it errs by ERROR from its line and by ROUNDING. The line has the slopes
#: FIRST and SECOND, from which the true ones differ by FIRST_SPREAD and SECOND_SPREAD at most.
ERROR, ROUNDING, FIRST, SECOND, FIRST_SPREAD, SECOND_SPREAD, BLAME = range(7)


class Sets(NamedTuple):
    """Each array ends in the axis of lanes. Parameters have no error, and never change."""

    centre: Float64
    generators: Float64
    error: Float64
    #: Each set lies within its centre ± this.
    radius: Float64
    #: How much of the error is due to each generator. It only guides the search.
    blame: Float64
    #: For each node: its form, its line, and the slope of each next state by it.
    forms: Float64
    lines: Float64
    effects: Float64
    #: Room for matrices and for vectors.
    matrix: Float64
    added: Float64
    vectors: Float64
    #: With no lanes: each use of a node, as its user and the tape's term, in the nodes' order.
    first_uses: NDArray[np.intp]
    users: NDArray[np.intp]
    terms: NDArray[np.intp]


def blank_sets(tape: Tape) -> Sets:
    n, states, nodes = tape.inputs, len(tape.outputs), len(tape.ops)
    shapes = [(n,), (n, n), (n, n), (n,), (n,), (nodes, SLOPES + n), (nodes, BLAME + n)]
    shapes += [(nodes, states), (n, n), (n, n), (2, n)]
    terms = np.argsort(tape.sources, kind="stable")
    first_uses = np.searchsorted(tape.sources[terms], np.arange(nodes + 1))
    users = np.repeat(np.arange(nodes), np.diff(tape.starts))[terms]
    arrays = [aligned_zeros((*shape, LANES)) for shape in shapes]
    sets = Sets._make([*arrays, first_uses, users, terms])
    sets.forms[range(n), range(SLOPES, SLOPES + n)] = 1
    return sets


@part
def measure(sets: Sets) -> None:
    """Set `radius`."""
    generators, error = in_lanes(sets.generators, LANES), in_lanes(sets.error, LANES)
    radius = in_lanes(sets.radius, LANES)
    for i in range(len(sets.radius)):
        total = sqrt(error[i, i]) + TINY
        for j in range(len(sets.radius)):
            total += abs(generators[i, j])
        radius[i] = total * (1 + 2.0**-46)


@merged
def _radius(tape: Tape, sets: Sets, node: int, user: int) -> Any:
    """How far a node can be from its centre. The generators' parts go to its user's BLAME."""
    forms, lines = in_lanes(sets.forms, LANES), in_lanes(sets.lines, LANES)
    generators, error = in_lanes(sets.generators, LANES), in_lanes(sets.error, LANES)
    total, square = forms[node, REST] + tape.rounding * forms[node, SIZE], filled(forms, 0.0)
    for i in range(len(tape.outputs)):
        row = 0.5 * error[i, i] * forms[node, SLOPES + i]
        for j in range(i):
            row += error[i, j] * forms[node, SLOPES + j]
        square += row * forms[node, SLOPES + i]
    for j in range(tape.inputs):
        along = filled(forms, 0.0)
        for i in range(tape.inputs):
            along += forms[node, SLOPES + i] * generators[i, j]
        total += abs(along)
        lines[user, BLAME + j] = abs(along)
    return total + sqrt(2.0 * square)


@merged
def _linear(tape: Tape, sets: Sets, k: int) -> None:
    forms, terms = in_lanes(sets.forms, LANES), range(tape.starts[k], tape.starts[k + 1])
    rest, size = filled(forms, 0.0), filled(forms, abs(tape.biases[k]))
    for term in terms:
        source, weight = tape.sources[term], abs(tape.weights[term])
        rest += weight * forms[source, REST]
        size += weight * forms[source, SIZE]
    forms[k, REST], forms[k, SIZE] = rest, size
    # Two columns at a time keep the processor busier. If one is left over, another comes twice.
    for pair in range(CENTRE, SLOPES + tape.inputs, 2):
        column = min(pair, SLOPES + tape.inputs - 2)
        one, other = filled(forms, tape.biases[k] * (column == CENTRE)), filled(forms, 0.0)
        for term in terms:
            source, weight = tape.sources[term], tape.weights[term]
            one += weight * forms[source, column]
            other += weight * forms[source, column + 1]
        forms[k, column], forms[k, column + 1] = one, other


@part
def _joint(tape: Tape, sets: Sets, room: int, a: int, b: int, ratio: Any) -> Any:
    """At least (δa + ratio · δb)² ÷ 8|ratio|. It overwrites the form of the node `room`."""
    forms = in_lanes(sets.forms, LANES)
    for column in range(CENTRE):
        forms[room, column] = forms[a, column] + abs(ratio) * forms[b, column]
    for column in range(SLOPES, SLOPES + tape.inputs):
        forms[room, column] = forms[a, column] + ratio * forms[b, column]
    radius = _radius(tape, sets, room, 0)
    return 0.125 * radius * (radius / abs(ratio))


@merged
def _unary(tape: Tape, sets: Sets, k: int) -> None:
    forms, lines = in_lanes(sets.forms, LANES), in_lanes(sets.lines, LANES)
    a = tape.sources[tape.starts[k]]
    reach = _radius(tape, sets, a, k)
    value, slope, error, spread = line(tape.ops[k], forms[a, CENTRE], reach, tape.biases[k])
    share = error / reach
    for j in range(tape.inputs):
        forms[k, SLOPES + j] = slope * forms[a, SLOPES + j]
        lines[k, BLAME + j] = share * lines[k, BLAME + j]
    forms[k, CENTRE], forms[k, REST] = value, error + abs(slope) * forms[a, REST]
    # An unknown reach leaves the result undefined, even where the line is flat.
    forms[k, SIZE] = abs(value) + error + abs(slope) * forms[a, SIZE] + 0.0 * reach
    lines[k, ERROR], lines[k, FIRST], lines[k, FIRST_SPREAD] = error, slope, spread


@part
def _binary(tape: Tape, sets: Sets, k: int) -> None:
    forms, lines = in_lanes(sets.forms, LANES), in_lanes(sets.lines, LANES)
    start = tape.starts[k]
    a, b = tape.sources[start], tape.sources[start + 1]
    uses_a = uses_b = filled(forms, 0.0) == 0.0
    if tape.ops[k] == Op.MULTIPLY:
        spread_a, spread_b = _radius(tape, sets, b, 0), _radius(tape, sets, a, k)
        for j in range(BLAME, BLAME + tape.inputs):
            lines[k, j] = 0.5 * (lines[k, j] * spread_a + lines[0, j] * spread_b)
        # For any r > 0, 4r · δa · δb = (δa + r δb)² − (δa − r δb)².
        ratio = spread_b / spread_a
        above, below = _joint(tape, sets, k, a, b, ratio), _joint(tape, sets, k, a, b, -ratio)
        by_a, by_b = forms[b, CENTRE], forms[a, CENTRE]
        value, error = by_a * by_b + (above - below), above + below
    else:
        gap, test = tape.sources[start + 2], tape.sources[start + 3]
        widest = abs(forms[gap, CENTRE]) + _radius(tape, sets, gap, k)
        doubt = _radius(tape, sets, test, 0)
        by_a = where(forms[test, CENTRE] > doubt, 1.0, 0.5)
        by_a = where(forms[test, CENTRE] < -doubt, 0.0, by_a)
        by_b, is_open = 1.0 - by_a, by_a == 0.5
        uses_a, uses_b = by_a > 0.0, by_b > 0.0
        value = where(uses_a, by_a * forms[a, CENTRE], 0.0)
        value += where(uses_b, by_b * forms[b, CENTRE], 0.0)
        # An undefined test leaves the result undefined.
        error = where(is_open, 0.5 * widest, 0.0) + 0.0 * doubt
        spread_a = spread_b = where(is_open, math.inf, 0.0)
        for j in range(BLAME, BLAME + tape.inputs):
            lines[k, j] = where(is_open, lines[k, j], 0.0)

    for column in range(SLOPES, SLOPES + tape.inputs):
        slope = where(uses_a, by_a * forms[a, column], 0.0)
        forms[k, column] = slope + where(uses_b, by_b * forms[b, column], 0.0)
    for column in range(CENTRE):
        bound = error + where(uses_a, abs(by_a) * forms[a, column], 0.0)
        forms[k, column] = bound + where(uses_b, abs(by_b) * forms[b, column], 0.0)
    forms[k, CENTRE], forms[k, SIZE] = value, forms[k, SIZE] + abs(value)
    lines[k, ERROR], lines[k, FIRST], lines[k, SECOND] = error, by_a, by_b
    lines[k, FIRST_SPREAD], lines[k, SECOND_SPREAD] = spread_a, spread_b


@part
def forwards(tape: Tape, sets: Sets) -> None:
    forms, lines = in_lanes(sets.forms, LANES), in_lanes(sets.lines, LANES)
    centre, radius = in_lanes(sets.centre, LANES), in_lanes(sets.radius, LANES)
    for k in range(len(tape.ops)):
        if k < tape.inputs:
            forms[k, REST], forms[k, CENTRE] = 0.0, centre[k]
            forms[k, SIZE] = abs(centre[k]) + radius[k]
        elif tape.ops[k] == Op.LINEAR:
            _linear(tape, sets, k)
        elif tape.ops[k] <= Op.SELECT:
            _binary(tape, sets, k)
        else:
            _unary(tape, sets, k)
        # Only a branch that is not selected gets by with being undefined. It must have no effect.
        is_defined = forms[k, SIZE] < LARGEST
        if tape.ops[k] != Op.LINEAR:
            for column in (ERROR, FIRST, SECOND):
                lines[k, column] = where(is_defined, lines[k, column], 0.0)
        rounding = tape.rounding * forms[k, SIZE] + tape.doubts[k] + TINY
        lines[k, ROUNDING] = where(is_defined, rounding, 0.0)
        forms[k, REST] = forms[k, REST] + rounding
        forms[k, SIZE] = where(is_defined, forms[k, SIZE] + rounding, math.nan)


@part
def backwards(tape: Tape, sets: Sets) -> None:
    """Set `effects`."""
    effects, lines = in_lanes(sets.effects, LANES), in_lanes(sets.lines, LANES)
    last = len(tape.outputs) - 1
    for k in range(len(tape.ops) - 1, -1, -1):
        # Three states at a time, of which the last may come again.
        for g in range(0, last + 1, 3):
            h, i = min(g + 1, last), min(g + 2, last)
            one = filled(effects, tape.outputs[g] == k)
            two = filled(effects, tape.outputs[h] == k)
            three = filled(effects, tape.outputs[i] == k)
            for use in range(sets.first_uses[k], sets.first_uses[k + 1]):
                user, term = sets.users[use], sets.terms[use]
                weight = filled(effects, tape.weights[term])
                if tape.ops[user] != Op.LINEAR:
                    place = term - tape.starts[user]
                    weight = lines[user, FIRST + place] if place < 2 else weight
                one += weight * effects[user, g]
                two += weight * effects[user, h]
                three += weight * effects[user, i]
            effects[k, g], effects[k, h], effects[k, i] = one, two, three


@part
def _new_errors(tape: Tape, sets: Sets, metric: Float64) -> Any:
    """Set `added` to Σ v vᵀ ÷ w over this step's errors v, and return Σ w. Any w > 0 would do."""
    effects, lines = in_lanes(sets.effects, LANES), in_lanes(sets.lines, LANES)
    added, vectors = in_lanes(sets.added, LANES), in_lanes(sets.vectors, LANES)
    blame, states = in_lanes(sets.blame, LANES), len(tape.outputs)
    total = filled(lines, 0.0)
    for i in range(states):
        vectors[0, i] = TINY
        for j in range(i + 1):
            added[i, j] = 0.0
    for k in range(len(tape.ops)):
        for i in range(states):
            vectors[0, i] = vectors[0, i] + abs(effects[k, i]) * lines[k, ROUNDING]
        if tape.ops[k] == Op.LINEAR:
            continue
        square = filled(lines, TINY)
        for i in range(states):
            row = filled(lines, 0.0)
            for j in range(i, states):
                row += metric[i, j] * effects[k, j]
            square += row * row
        length = sqrt(square)
        total += length * lines[k, ERROR]
        factor = lines[k, ERROR] / length
        for i in range(states):
            scaled = factor * effects[k, i]
            for j in range(i + 1):
                added[i, j] = added[i, j] + scaled * effects[k, j]
        for j in range(tape.inputs):
            blame[j] = blame[j] + max(length * lines[k, BLAME + j], 0.0)
    # Rounding has no direction, so it is one error along each axis.
    for i in range(states):
        length = abs(metric[i, i])
        total += length * vectors[0, i]
        added[i, i] = added[i, i] + vectors[0, i] / length
    return total


@part
def move(tape: Tape, sets: Sets, metric: Float64) -> None:
    """Replace each set by one that holds its image. `metric` is an upper triangular hint."""
    forms, effects = in_lanes(sets.forms, LANES), in_lanes(sets.effects, LANES)
    generators, error = in_lanes(sets.generators, LANES), in_lanes(sets.error, LANES)
    matrix, added = in_lanes(sets.matrix, LANES), in_lanes(sets.added, LANES)
    centre, vectors = in_lanes(sets.centre, LANES), in_lanes(sets.vectors, LANES)
    n, states, zero = tape.inputs, len(tape.outputs), filled(forms, 0.0)
    new_weight = _new_errors(tape, sets, metric)

    # The Jacobian's entry (i, k) is effects[k, i].
    for j in range(n):
        for i in range(states):
            entry = zero
            for k in range(n):
                entry += effects[k, i] * generators[k, j]
            vectors[0, i] = entry
        for i in range(states):
            generators[i, j] = vectors[0, i]
    for i in range(states):
        centre[i] = forms[tape.outputs[i], CENTRE] + 0.0 * forms[tape.outputs[i], SIZE]
        vectors[0, i] = zero
        for j in range(states):
            entry = zero
            for k in range(states):
                entry += effects[k, i] * error[k, j]
            matrix[i, j] = entry
            vectors[0, i] = vectors[0, i] + effects[j, i] * effects[j, i] * error[j, j]
    for i in range(states):
        for j in range(i + 1):
            entry = (SLACK if i == j else 0.0) * vectors[0, i]
            for k in range(states):
                entry += matrix[i, k] * effects[k, j]
            error[i, j] = error[j, i] = entry

    trace = filled(forms, TINY * TINY)
    for i in range(states):
        for j in range(i, states):
            for k in range(i, states):
                trace += metric[i, j] * metric[i, k] * error[j, k]
    old_weight = sqrt(abs(trace))
    weight = (old_weight + new_weight) * (1 + SLACK)
    by_old = weight / old_weight
    for i in range(states):
        for j in range(i + 1):
            entry = by_old * error[i, j] + weight * added[i, j]
            error[i, j] = error[j, i] = entry * (1 + SLACK if i == j else 1.0)
    measure(sets)
