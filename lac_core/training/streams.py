"""A run's random streams. Each depends on the run's seed and its purpose alone."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    WEIGHTS = 0
    EXPLORATION = 1
    REPLAY = 2
    UPDATE_NOISE = 3
    TRAINING_EPISODE = 4
    TEST_EPISODE = 5


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))


def episode_seed(seed: int, purpose: Purpose, *index: int) -> int:
    """A reset seed below 2³², which every simulator accepts."""
    return int(np.random.SeedSequence(seed, spawn_key=(purpose, *index)).generate_state(1)[0])
