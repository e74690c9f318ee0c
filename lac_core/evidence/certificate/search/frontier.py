"""Work through a tree's open pieces on all cores, the most promising first."""

import itertools
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

import numpy as np
from numpy.typing import NDArray

from lac_core.evidence.certificate.tree import FAILING, FINEST, OPEN, PROVED, Tree
from lac_core.evidence.certificate.trusted.cover import Cover, Judgement, Pieces
from lac_core.evidence.certificate.trusted.flow import LANDED, TOO_SLOW, Course
from lac_core.evidence.certificate.trusted.step import LANES
from lac_core.evidence.certificate.trusted.tape import Tape
from lac_envs.conventions import Float64

#: The parameters' box is halved at most so many times in a piece.
_MOST_CUTS = 12
_JOB_SECONDS, _LARGEST_JOB, _TRIAL = 0.1, 50_000, 96
#: What a piece is set back, in halvings, for each radius by which it crosses a limit: if it lands,
#: and if it does not. A piece that neither lands nor grows has most likely settled elsewhere.
_CROSSING, _CROSSING_AND_WIDE, _STUCK = 6, 8, 8


class Frontier:
    def __init__(
        self,
        tape: Tape,
        tree: Tree,
        uncertain: Float64,
        must_return: bool = False,
        bookmarks: NDArray[np.uint8] | None = None,
    ) -> None:
        self.cover = Cover(tape, tree, uncertain, must_return)
        self.proved, self.failing = float(tree.share(PROVED)), float(tree.share(FAILING))
        self.box_steps, self.seconds, self.was_too_slow = 0, 0.0, False
        #: Starts from which a step fails.
        self.failing_pieces: list[Pieces] = []
        self._by_rank: dict[int, list[Pieces]] = defaultdict(list)
        self._varies = np.hstack([tree.box[1] > tree.box[0], uncertain[1] > uncertain[0]])
        self._job_size, first = LANES, 0
        if bookmarks is None:
            bookmarks = np.zeros((2, np.count_nonzero(tree.codes == OPEN)), np.uint8)
        for depth, (codes, cells) in enumerate(tree.levels_with_cells()):
            pieces = self.cover.open_pieces(first, codes, cells)
            (ranks, horizons), bookmarks = np.hsplit(bookmarks, [len(pieces)])
            pieces["horizon"][horizons > 0] = horizons[horizons > 0]
            self._queue(pieces, np.where(ranks, ranks, np.int16(depth)))
            first += len(codes)

    def bookmarked(self) -> tuple[Tree, NDArray[np.uint8]]:
        """The tree so far, and what another frontier needs to go on where this one is."""
        (tree, open_nodes), marks = self.cover.tree(), np.zeros((2, self.cover.size), np.uint8)
        for rank, waiting in self._by_rank.items():
            for pieces in waiting:
                marks[0, pieces["node"]] = min(rank, 255)
                marks[1, pieces["node"]] = np.where(pieces["horizon"] < 256, pieces["horizon"], 0)
        return tree, marks[:, open_nodes]

    @property
    def is_exhausted(self) -> bool:
        return not self._by_rank

    def work(self, course: Course, pool: Executor, workers: int, seconds: float) -> None:
        """For about that long, or until no piece is left."""
        began = time.monotonic()
        running: set[Future[tuple[Judgement, NDArray[np.intp], Float64, float]]] = set()
        while True:
            while self._by_rank and len(running) <= workers and time.monotonic() < began + seconds:
                running.add(pool.submit(self._job, self._take(), course))
            if not running:
                break
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for job in done:
                self._record(*job.result())
        self.seconds += time.monotonic() - began

    def best_course(self, courses: Sequence[Course], pool: Executor) -> Course:
        """That on which the next pieces land most often, or else last longest."""
        waiting = (each for rank in sorted(self._by_rank) for each in self._by_rank[rank][::-1])
        pieces = np.concatenate([each[:_TRIAL] for each in itertools.islice(waiting, 8)])
        pieces = pieces[: max(1, _TRIAL >> int(pieces["cuts"].sum(1).max()))]

        def score(course: Course) -> tuple[int, int]:
            out = self.cover.judge(pieces, course).outcomes
            return int(np.sum(out.outcome == LANDED)), int(out.steps[out.outcome != LANDED].sum())

        scores = list(pool.map(score, courses))
        return courses[scores.index(max(scores))]

    def _take(self) -> Pieces:
        """Pieces of nearly the best rank."""
        taken: list[Pieces] = []
        room, best = self._job_size, min(self._by_rank)
        while self._by_rank and room > 0:
            rank = min(self._by_rank)
            if rank > best + 2 and self._job_size - room >= 4 * LANES:
                break
            pieces = self._by_rank[rank].pop()
            parts = np.cumsum(1 << pieces["cuts"][:room].sum(1, dtype=np.intp))
            count = max(1, int(np.searchsorted(parts, room, "right")))
            taken.append(pieces[:count])
            room -= int(parts[count - 1])
            if count < len(pieces):
                self._by_rank[rank].append(pieces[count:])
            elif not self._by_rank[rank]:
                del self._by_rank[rank]
        return np.concatenate(taken)

    def _job(
        self, pieces: Pieces, course: Course
    ) -> tuple[Judgement, NDArray[np.intp], Float64, float]:
        began = time.monotonic()
        judgement = self.cover.judge(pieces, course)
        return judgement, self._axes(judgement), _handicaps(judgement), time.monotonic() - began

    def _axes(self, judgement: Judgement) -> NDArray[np.intp]:
        pieces, out = judgement.pieces, judgement.outcomes
        blame = np.nan_to_num(out.blame, nan=0, posinf=0)
        blame = np.add.reduceat(blame / (blame.sum(1, keepdims=True) + 1e-300), judgement.firsts)
        levels = np.hstack([np.frexp(pieces["cells"])[1] - 1, pieces["cuts"]])
        is_free = self._varies & (levels < FINEST)
        is_free[pieces["cuts"].sum(1) >= _MOST_CUTS, pieces["cells"].shape[1] :] = False
        # Where nothing is to blame, the longest side is halved.
        scores = np.where(is_free, blame + 1e-3 * 0.5 ** (levels - levels.min(1)[:, None]), -1)
        return np.where(is_free.any(1), scores.argmax(1), -1)

    def _record(
        self, judgement: Judgement, axes: NDArray[np.intp], handicaps: Float64, seconds: float
    ) -> None:
        pieces, codes, out = judgement.pieces, judgement.codes, judgement.outcomes
        size = len(out.steps) * _JOB_SECONDS / max(seconds, 1e-4)
        self._job_size = int(np.clip(size, LANES, min(2 * self._job_size, _LARGEST_JOB)))
        self.box_steps += int(out.steps.sum())
        self.was_too_slow |= bool((out.outcome == TOO_SLOW).any())
        depths = (np.frexp(pieces["cells"])[1] - 1).sum(1)
        self.proved += float(np.sum(0.5 ** depths[codes == PROVED]))
        self.failing += float(np.sum(0.5 ** depths[codes == FAILING]))
        if not self.failing_pieces and (codes == FAILING).any():
            self.failing_pieces.append(pieces[codes == FAILING][:LANES])

        children = self.cover.record(judgement, axes)
        is_open, states = (codes == OPEN) & (axes >= 0), pieces["cells"].shape[1]
        ranks = np.rint(depths + pieces["cuts"].sum(1) + handicaps).astype(np.int16)
        halved, refined = ranks[is_open & (axes < states)], ranks[is_open & (axes >= states)]
        self._queue(children, np.concatenate([np.repeat(halved, 2), refined]))

    def _queue(self, pieces: Pieces, ranks: NDArray[np.integer]) -> None:
        for rank in np.unique(ranks).tolist():
            self._by_rank[rank].append(pieces[ranks == rank])


def _handicaps(judgement: Judgement) -> Float64:
    """In halvings: how much more work than usual a piece's volume is likely to cost."""
    out = judgement.outcomes
    outside = 1 - np.nan_to_num(out.margin).clip(-1, 1)
    handicaps = outside * np.where(out.outcome == LANDED, _CROSSING, _CROSSING_AND_WIDE)
    handicaps[out.outcome == TOO_SLOW] += _STUCK
    worst: Float64 = np.maximum.reduceat(handicaps, judgement.firsts)
    return worst
