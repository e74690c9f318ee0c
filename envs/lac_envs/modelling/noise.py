"""Process noise of unit size, from one generator a slot."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lac_envs.conventions import Float64

# Noise is drawn this many steps ahead, since a generator call per slot and step would dominate.
NOISE_BLOCK = 32


class Noise:
    """Uniform in [−1, 1) or standard normal, on every state. A slot has none until its reset."""

    def __init__(self, slots: int, states: int) -> None:
        self.generators: list[np.random.Generator | None] = [None] * slots
        self._slots = np.arange(slots)
        self._block = np.zeros((slots, NOISE_BLOCK, states))

    def draw(self, steps: NDArray[np.int64], distributions: Sequence[str | None]) -> Float64:
        """[state, slot]"""
        position = steps % NOISE_BLOCK
        for slot in np.flatnonzero(position == 0).tolist():
            generator, block = self.generators[slot], self._block[slot]
            if generator is not None and distributions[slot] == "uniform":
                block[:] = 2 * generator.random(block.shape) - 1
            elif generator is not None and distributions[slot] == "normal":
                block[:] = _normals(generator, block.shape[1])
        drawn: Float64 = self._block[self._slots, position].T
        return drawn


def _normals(generator: np.random.Generator, states: int) -> Float64:
    """Box and Muller's transform. Stored runs of Ex3EKF resume on exactly these draws."""
    pairs = math.ceil(states / 2)
    uniform = generator.random((NOISE_BLOCK, 2 * pairs)) - 0.5
    radius, angle = np.sqrt(-2 * np.log(0.5 - uniform[:, :pairs])), math.tau * uniform[:, pairs:]
    return np.hstack([radius * np.cos(angle), radius * np.sin(angle)])[:, :states]
