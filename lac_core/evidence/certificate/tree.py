"""A box cut into halves, again and again, stored as one byte for each piece.

The pieces come level by level. A byte below `OPEN` is the axis along which its piece is halved; the
lower half and then the upper are on the next level. Any other byte says what is known of a leaf.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lac_envs.conventions import Float64

OPEN, FAILING, PROVED = 253, 254, 255
#: No axis is halved more often.
FINEST = 31
#: A tree of this many pieces is stored in under 50 MB.
MOST_PIECES = 48_000_000
#: An angle up to this size may be wrapped into a box. Each piece is proved with room for that.
LARGEST_ANGLE = 1024.0

Codes = NDArray[np.uint8]
#: [piece, axis]. The whole axis is cell 1, and the halves of cell k are 2k and 2k + 1.
Cells = NDArray[np.uint32]


class Tree(NamedTuple):
    #: [low and high, axis]. Its pieces are closed, and halved in exact arithmetic.
    box: Float64
    codes: Codes

    @classmethod
    def whole(cls, box: Float64) -> Tree:
        return cls(box, np.array([OPEN], np.uint8))

    def levels(self) -> Iterator[Codes]:
        """Raises ValueError unless the leaves cover the box."""
        first, count = 0, 1
        while count:
            level = self.codes[first : first + count]
            splits = level[level < OPEN]
            if len(level) < count or (splits >= self.box.shape[1]).any():
                raise ValueError("the pieces do not cover the box")
            yield level
            first, count = first + count, 2 * len(splits)
        if first != len(self.codes):
            raise ValueError("there are pieces outside the box")

    def levels_with_cells(self) -> Iterator[tuple[Codes, Cells]]:
        cells = np.ones((1, self.box.shape[1]), np.uint32)
        for level in self.levels():
            yield level, cells
            cells = halves(cells[level < OPEN], level[level < OPEN])

    def share(self, code: int) -> Fraction:
        """Of the box's volume, exactly."""
        counts = (int(np.count_nonzero(level == code)) for level in self.levels())
        return sum((Fraction(count, 2**depth) for depth, count in enumerate(counts)), Fraction())

    def at(self, points: Float64) -> Codes:
        """The code of the leaf that holds each of `points` [point, axis]. Outside, it is `OPEN`."""
        low, high = self.box
        found = np.full(len(points), OPEN, np.uint8)
        (rows,) = np.nonzero(((points >= low) & (points <= high)).all(1))
        places = (points[rows] - low) / np.where(high > low, high - low, 1)
        pieces = np.zeros(len(rows), np.intp)
        for level in self.levels():
            codes = level[pieces]
            found[rows], goes_on = codes, codes < OPEN
            rows, places, axes = rows[goes_on], places[goes_on], codes[goes_on]
            if not len(rows):
                break
            each = np.arange(len(rows)), axes
            is_upper = places[each] >= 0.5
            places[each] = 2 * places[each] - is_upper
            pieces = 2 * np.searchsorted(np.flatnonzero(level < OPEN), pieces[goes_on]) + is_upper
        return found


def halves(cells: Cells, axes: NDArray[np.integer]) -> Cells:
    """Each piece's lower half, and then its upper."""
    both, rows = np.repeat(cells, 2, axis=0), 2 * np.arange(len(cells))
    both[rows, axes] *= 2
    both[rows + 1, axes] = both[rows, axes] + 1
    return both


def centres_and_radii(box: Float64, cells: Cells) -> tuple[Float64, Float64]:
    """Both are [piece, axis], and within a few roundings of the box's ends."""
    # The cell 2^level + index is (½ + index ÷ 2^(level + 1)) · 2^(level + 1).
    fractions, exponents = np.frexp(cells)
    half_share, width = np.ldexp(1.0, -exponents), box[1] - box[0]
    return box[0] + (2 * fractions - 1 + half_share) * width, half_share * width
