"""A node whose range cannot be worked out is never taken for a constant."""

import numba
import numpy as np

from lac_core.evidence.certificate.search.prover import prepared_tape
from lac_core.evidence.certificate.trusted import step
from support.proofs import loop_of


@numba.njit
def forwards(tape, sets):
    step.forwards(tape, sets)


def test_the_floor_of_a_node_of_unknown_reach_is_undefined():
    tape = prepared_tape(loop_of(lambda x, u, p: [np.floor(x[0])]))
    sets = step.blank_sets(tape)
    sets.centre[...], sets.radius[...] = 0.5, 1
    # Underflow can make a square negative, as this does in the first lane.
    sets.error[..., 0] = -1e-300
    forwards(tape, sets)
    sizes = sets.forms[tape.outputs[0], step.SIZE]
    assert np.isnan(sizes[0]) and np.isfinite(sizes[1:]).all()
