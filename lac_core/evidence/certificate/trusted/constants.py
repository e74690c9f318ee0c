"""Work out once what does not depend on the state, such as a network's value at its target."""

import numpy as np

from lac_core.evidence.certificate.trusted.flow import one_step
from lac_core.evidence.certificate.trusted.step import CENTRE, REST, SIZE
from lac_core.evidence.certificate.trusted.tape import Op, Tape


def with_constants_folded(tape: Tape) -> Tape:
    """Nodes that nothing needs any more are left out."""
    sources = np.split(tape.sources, tape.starts[1:-1])
    moves = np.arange(len(tape.ops)) < tape.inputs
    for node in range(tape.inputs, len(moves)):
        moves[node] = moves[sources[node]].any()
    is_needed = np.arange(len(moves)) < tape.inputs
    is_needed[[*tape.outputs, tape.failed]] = True
    for node in np.flatnonzero(moves)[::-1]:
        is_needed[sources[node]] |= is_needed[node]

    forms = one_step(tape, np.zeros(tape.inputs), np.zeros(tape.inputs))[0].forms[..., 0]
    # An undefined constant stays so.
    values = forms[:, CENTRE] + 0 * forms[:, SIZE]
    counts, places = np.diff(tape.starts), np.cumsum(is_needed) - 1
    is_kept = np.repeat(moves & is_needed, counts)
    return tape._replace(
        ops=np.where(moves, tape.ops, Op.LINEAR)[is_needed],
        starts=np.cumsum([0, *(counts * moves)[is_needed]]),
        sources=places[tape.sources[is_kept]],
        weights=tape.weights[is_kept],
        biases=np.where(moves, tape.biases, values)[is_needed],
        doubts=np.where(moves, 0, forms[:, REST] * (1 + 2.0**-20))[is_needed],
        outputs=places[tape.outputs],
        failed=int(places[tape.failed]),
    )
