"""A search that is stored and taken up again is where it was."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lac_core.evidence.certificate.search.frontier import Frontier
from lac_core.evidence.certificate.search.prover import prepared_tape
from lac_core.evidence.certificate.tree import Tree
from lac_core.evidence.certificate.trusted.flow import Course
from support.proofs import loop_of


def waiting(frontier):
    return sorted(
        (rank, *piece["cells"].tolist(), int(piece["horizon"]))
        for rank, arrays in frontier._by_rank.items()
        for piece in np.concatenate(arrays)
    )


def test_each_open_piece_keeps_its_rank_and_its_horizon():
    loop = loop_of(lambda x, u, p: (0.6 * x[0] + x[1], 0.6 * x[1]), [(-1, 1)] * 2)
    tape, box = prepared_tape(loop), loop.limits
    course = Course(box, box / 100, np.zeros(2), 100, np.ones(2), np.eye(2))
    frontier = Frontier(tape, Tree.whole(box), loop.uncertain)
    with ThreadPoolExecutor(1) as pool:
        while frontier.cover.size < 2000:
            frontier.work(course, pool, 1, 1e-3)
    tree, bookmarks = frontier.bookmarked()
    assert len(np.unique(bookmarks[0])) > 2 and len(np.unique(bookmarks[1])) > 1
    assert waiting(Frontier(tape, tree, loop.uncertain, False, bookmarks)) == waiting(frontier)
