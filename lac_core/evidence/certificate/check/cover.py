"""Checks that a proof is well formed and that its trees cover their boxes, and finds leaves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lac_core.evidence.certificate.check.flow import Box
from lac_core.evidence.certificate.check.leaves import exact
from lac_core.evidence.certificate.loop import Loop
from lac_core.evidence.certificate.proof import Contraction, Proof, Recurrence
from lac_core.evidence.certificate.tree import FINEST, OPEN, PROVED, Tree
from lac_envs.conventions import Float64


def named_trees(proof: Proof) -> list[tuple[str, Tree]]:
    """From the inside out."""
    home = [("the core's home", proof.core.tree)] if isinstance(proof.core, Recurrence) else []
    zones = [(f"zone {number}", zone) for number, zone in enumerate(proof.zones, 1)]
    return [*home, *zones, ("the region", proof.region)]


def form_problems(loop: Loop, proof: Proof) -> Iterator[str]:
    """If there are any, nothing else can be checked."""
    n, core, parameters = loop.states, proof.core, len(loop.graph.parameters)
    if not _is_box(loop.uncertain, parameters):
        yield "The parameters' intervals are malformed."
    if not (isinstance(proof.steps, int | np.integer) and 0 <= proof.steps < 2**31):
        yield "The number of steps is malformed."
    if len(proof.wraps) != n:
        yield "The list of states that wrap is malformed."
    if proof.witness is not None and not _is_finite(proof.witness, n + parameters):
        yield "The witness is malformed."
    if core is not None and not _is_core(core, n):
        yield "The core is malformed."
    for name, tree in named_trees(proof):
        if not _is_box(tree.box, n):
            yield f"The box of {name} is malformed."
        elif not _is_partition(tree.codes, n):
            yield f"The pieces of {name} do not cover its box exactly."


def cover_problems(loop: Loop, proof: Proof) -> Iterator[str]:
    core, trees = proof.core, named_trees(proof)
    for name, tree in trees:
        if not holds(loop.limits, tree.box):
            yield f"The box of {name} is not within the limits."
        if core is None and (tree.codes == PROVED).any():
            yield f"There is no core, yet {name} has proved leaves."
    for name, tree in trees[:-1]:
        if ((tree.codes >= OPEN) & (tree.codes != PROVED)).any():
            yield f"A leaf of {name} is not proved."
    if isinstance(core, Contraction) and loop.graph.parameters:
        yield "A contraction cannot be the core where parameters are uncertain."
    if isinstance(core, Recurrence):
        if not holds(core.ball, core.home):
            yield "The core's home is not within its ball."
        if not holds(core.tree.box, core.home):
            yield "The core's tree does not cover its home."


def holds(outer: Float64, inner: Float64) -> bool:
    return bool(((outer[0] <= inner[0]) & (inner[1] <= outer[1])).all())


def _is_finite(array: Any, *shape: int) -> bool:
    is_array = isinstance(array, np.ndarray) and array.dtype == np.float64
    return is_array and array.shape == shape and bool(np.isfinite(array).all())


def _is_box(box: Any, n: int) -> bool:
    return _is_finite(box, 2, n) and bool((box[0] <= box[1]).all())


def _is_core(core: Contraction | Recurrence, n: int) -> bool:
    if isinstance(core, Recurrence):
        return _is_box(core.home, n) and _is_box(core.ball, n)
    return (
        _is_box(core.home, n)
        and _is_finite(core.centre, n)
        and _is_finite(core.accuracy, n)
        and _is_finite(core.metric, n, n)
        and bool(np.diag(core.metric).all() and not np.tril(core.metric, -1).any())
        and 0 < core.radius < np.inf
        and 0 <= core.rate < 1
    )


def _is_partition(codes: Any, n: int) -> bool:
    if not (isinstance(codes, np.ndarray) and codes.dtype == np.uint8 and codes.ndim == 1):
        return False
    is_split = codes < OPEN
    if (is_split & (codes >= n)).any():
        return False
    start, end = 0, 1
    for _ in range(FINEST * n + 1):
        start, end = end, end + 2 * int(np.count_nonzero(is_split[start:end]))
        if start == end:
            return end == len(codes)
    return False


def proved_leaves(tree: Tree, random: np.random.Generator) -> Iterator[Box]:
    """In a random order. The halves of the k-th piece to be split are pieces 2k + 1 and 2k + 2."""
    splits, pieces = np.flatnonzero(tree.codes < OPEN), np.flatnonzero(tree.codes == PROVED)
    random.shuffle(pieces)
    for piece in map(int, pieces):
        cuts = []
        while piece:
            k, is_upper = divmod(piece - 1, 2)
            piece = int(splits[k])
            cuts.append((int(tree.codes[piece]), is_upper))
        box = exact(tree.box)
        for axis, is_upper in reversed(cuts):
            low, high = box[axis]
            box[axis] = ((low + high) / 2, high) if is_upper else (low, (low + high) / 2)
        yield box
