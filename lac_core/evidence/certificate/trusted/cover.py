"""A tree under construction. Only `record` marks a leaf, and only by what `judge` has found."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lac_core.evidence.certificate.tree import (
    FAILING,
    FINEST,
    LARGEST_ANGLE,
    OPEN,
    PROVED,
    Cells,
    Tree,
    centres_and_radii,
    halves,
)
from lac_core.evidence.certificate.trusted.flow import (
    FAILS,
    LANDED,
    NEVER,
    Course,
    Outcomes,
    follow,
)
from lac_core.evidence.certificate.trusted.tape import Tape
from lac_envs.conventions import Float64

#: Open leaves: each one's `node`, `cells` and `horizon`, and the `cuts` of each parameter's
#: interval, which is halved so many times throughout the leaf.
Pieces = NDArray[np.void]


class Judgement(NamedTuple):
    pieces: Pieces
    #: What each has turned out to be, and its horizon from now on.
    codes: NDArray[np.uint8]
    horizons: NDArray[np.int32]
    #: Of all parts of the parameters' box, and where each piece's parts begin among them.
    outcomes: Outcomes
    firsts: NDArray[np.intp]


class Cover:
    """Unless it `must_return`, a piece within the course's goal needs no step."""

    def __init__(
        self, tape: Tape, tree: Tree, uncertain: Float64, must_return: bool = False
    ) -> None:
        self.tape, self.box, self.uncertain, self._must_return = (
            tape,
            tree.box,
            uncertain,
            must_return,
        )
        self.size, self._codes = len(tree.codes), tree.codes.copy()
        self._children = 2 * np.cumsum(tree.codes < OPEN, dtype=np.uint32) - 1
        #: The most that any piece has needed to land, or to fail.
        self.steps = 0
        fields: list[Any] = [("node", np.uint32), ("horizon", np.int32)]
        fields += [
            ("cells", np.uint32, self.box.shape[1:]),
            ("cuts", np.uint8, uncertain.shape[1:]),
        ]
        self._dtype = np.dtype(fields)

    def open_pieces(self, first: int, codes: NDArray[np.uint8], cells: Cells) -> Pieces:
        """Of one level of the tree that it was made from, which begins at the node `first`."""
        (places,) = np.nonzero(codes == OPEN)
        pieces = np.zeros(len(places), self._dtype)
        pieces["node"], pieces["cells"], pieces["horizon"] = first + places, cells[places], NEVER
        return pieces

    def judge(self, pieces: Pieces, course: Course) -> Judgement:
        """It changes nothing, so several threads may call it."""
        counts = 1 << pieces["cuts"].sum(1, dtype=np.intp)
        firsts, parts = np.cumsum(counts) - counts, np.repeat(pieces, counts)
        # The bits of a part's number among its piece's give its cell of each parameter.
        number = np.arange(len(parts)) - np.repeat(firsts, counts)
        cells = [parts["cells"]]
        for cuts in parts["cuts"].T.astype(np.intp):
            cells.append(((1 << cuts) + number % (1 << cuts))[:, None].astype(np.uint32))
            number >>= cuts
        box, states = np.hstack([self.box, self.uncertain]), self.box.shape[1]
        centres, radii = centres_and_radii(box, np.hstack(cells))
        radii += 2.0**-48 * np.abs(box).sum(0)
        radii[:, :states] += 2.0**-48 * LARGEST_ANGLE * (course.turns > 0)
        out = follow(self.tape, course, centres, radii, parts["horizon"].copy())

        lands = np.logical_and.reduceat(out.outcome == LANDED, firsts)
        doubtful = np.maximum.reduceat(out.doubtful, firsts)
        horizons = np.where(lands, doubtful, pieces["horizon"])
        if not self._must_return:
            x, reach = centres[firsts, :states], radii[firsts, :states]
            horizons[((x - reach > course.goal[0]) & (x + reach < course.goal[1])).all(1)] = 0
        codes = np.where(np.logical_or.reduceat(out.outcome == FAILS, firsts), FAILING, OPEN)
        return Judgement(
            pieces, np.where(horizons, codes, PROVED).astype(np.uint8), horizons, out, firsts
        )

    def record(self, judgement: Judgement, axes: NDArray[np.intp]) -> Pieces:
        """Halve each piece that is still open along its axis, and return what comes of that.

        The pieces whose axis is a state's come first, two from each. A negative axis gives none.
        """
        pieces, codes, out = judgement.pieces.copy(), judgement.codes, judgement.outcomes
        states, is_open = self.box.shape[1], (codes == OPEN) & (axes >= 0)
        # In this order the tree is whole after each line, whenever Ctrl-C comes.
        self.steps = max(self.steps, int(out.steps[out.outcome <= FAILS].max(initial=0)))
        self._codes[pieces["node"]], pieces["horizon"] = codes, judgement.horizons

        refined = pieces[is_open & (axes >= states)]
        refined["cuts"][np.arange(len(refined)), axes[is_open & (axes >= states)] - states] += 1
        parents, axes = pieces[is_open & (axes < states)], axes[is_open & (axes < states)]
        assert (parents["cells"][np.arange(len(parents)), axes] < 2**FINEST).all()
        children = np.repeat(parents, 2)
        children["cells"], children["node"] = (
            halves(parents["cells"], axes),
            self._new(len(children)),
        )
        self._children[parents["node"]] = children["node"][::2]
        self._codes[parents["node"]] = axes
        return np.concatenate([children, refined])

    def tree(self) -> tuple[Tree, NDArray[np.uint32]]:
        """With its open nodes, in its order."""
        levels, open_nodes, nodes = [], [], np.zeros(1, np.uint32)
        while len(nodes):
            levels.append(self._codes[nodes])
            open_nodes.append(nodes[levels[-1] == OPEN])
            nodes = np.repeat(self._children[nodes[levels[-1] < OPEN]], 2)
            nodes[1::2] += 1
        return Tree(self.box, np.concatenate(levels)), np.concatenate(open_nodes)

    def _new(self, count: int) -> NDArray[np.uint32]:
        first, self.size = self.size, self.size + count
        if self.size > len(self._codes):
            room = math.ceil(1.3 * self.size) - len(self._codes)
            self._codes = np.pad(self._codes, (0, room), constant_values=OPEN)
            self._children = np.pad(self._children, (0, room))
        return np.arange(first, self.size, dtype=np.uint32)
