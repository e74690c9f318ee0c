"""How far ahead `lac-log` looks under gamma=auto, if it has no target.

A long view is what stability needs. But where noise or a moving reference costs something for
ever, a long view adds to L a constant that drowns what one action changes. So the view grows while
L is near 0 somewhere, and shrinks while it is nowhere near.
"""

import numpy as np

from lac_core.networks.layers import Floats

#: In transitions.
SHORTEST = 6.0
#: The view is steady when L's mean exceeds its floor by this share of the floor.
_BALANCE = 1.0
#: The most that it shrinks and grows at one look.
_PACE = 0.85, 1.3


def adjusted(gamma: float, longest_gamma: float, lyapunov: Floats) -> float:
    """From L at states that were met lately."""
    floor, mean = float(np.quantile(lyapunov, 0.01)), float(lyapunov.mean())
    factor = np.clip((mean - floor) / (_BALANCE * floor + 1e-30), *_PACE)
    view = max(factor / max(1 - gamma, 1e-9), SHORTEST)
    return float(min(1 - 1 / view, longest_gamma))
