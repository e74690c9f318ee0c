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
        due = (position == 0).nonzero()[0].tolist()
        for distribution in {distributions[slot] for slot in due}:
            self._refill(
                [slot for slot in due if distributions[slot] == distribution], distribution
            )
        drawn: Float64 = self._block[self._slots, position].T
        return drawn

    def _refill(self, slots: list[int], distribution: str | None) -> None:
        generators = {slot: rng for slot in slots if (rng := self.generators[slot]) is not None}
        if distribution is None or not generators:
            return
        states = self._block.shape[2]
        width = states + states % 2 if distribution == "normal" else states
        uniform = np.array([rng.random((NOISE_BLOCK, width)) for rng in generators.values()]) - 0.5
        drawn = _normals(uniform) if distribution == "normal" else 2 * uniform
        self._block[list(generators)] = drawn[..., :states]


def _normals(uniform: Float64) -> Float64:
    """Box and Muller's transform of [−½, ½). Stored runs of Ex3EKF resume on just these draws."""
    first, second = np.split(uniform, 2, axis=-1)
    radius, angle = np.sqrt(-2 * np.log(0.5 - first)), math.tau * second
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
