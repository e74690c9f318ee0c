"""What a proof consists of. Whoever checks it takes all of this as hints, and trusts none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lac_core.evidence.certificate.tree import Tree
from lac_envs.conventions import Float64


@dataclass(frozen=True, eq=False)
class Contraction:
    """A ball ‖`metric` (x − `centre`)‖₂ ≤ `radius`, which the loop maps into itself.

    There no step fails, and each shrinks every distance in that norm by `rate` at least. So the
    ball holds one equilibrium, and every start in it converges to that.
    """

    centre: Float64
    #: Upper triangular.
    metric: Float64
    radius: float
    rate: float
    #: [low and high, state]: a box within the ball.
    home: Float64
    #: [state]: the equilibrium is at most this far from `centre`.
    accuracy: Float64


@dataclass(frozen=True, eq=False)
class Recurrence:
    """For uncertain parameters: from the box `home`, the loop comes back to `home`.

    It takes from 1 to `Proof.steps` steps, none of which fails or leaves the box `ball`.
    """

    #: Both are [low and high, state], and `home` lies within `ball`.
    home: Float64
    ball: Float64
    #: Of `home`. Every leaf is proved.
    tree: Tree


@dataclass(frozen=True, eq=False)
class Proof:
    """From a proved leaf, for every value of the parameters, the loop lands without a failure.

    The leaves of `zones[0]` land in the core's `home`. Those of each later zone land in the box of
    the zone before, and those of `region` in the last of these boxes. Every leaf of a zone is
    proved. A leaf that lies in its landing box needs no step.
    """

    #: None if there is none, and then no leaf is proved.
    core: Contraction | Recurrence | None
    zones: tuple[Tree, ...]
    region: Tree
    #: No leaf needs more to land.
    steps: int
    #: The states in which the loop repeats every 2π, so that it may land whole turns away.
    wraps: tuple[bool, ...]
    #: A start in the region, and then its parameters, from which a step fails within `steps`.
    witness: Float64 | None = None
    #: For going on: the search's rank and the horizon of each of the region's open leaves, in the
    #: tree's order. 0 stands for one that is not known.
    bookmarks: NDArray[np.uint8] | None = None
