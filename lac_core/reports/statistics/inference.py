"""What a few seeds say about a mean, and about the difference between two means."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nctdtr, stdtr, stdtrit

SIGNIFICANCE, POWER = 0.05, 0.8
MOST_SEEDS = 100_000


class Sample(NamedTuple):
    """Two seeds or more."""

    mean: float
    sd: float
    seeds: int

    @classmethod
    def of(cls, values: ArrayLike) -> Sample:
        array = np.asarray(values)
        return cls(float(array.mean()), float(array.std(ddof=1)), len(array))

    @property
    def variance_of_mean(self) -> float:
        return self.sd * self.sd / self.seeds


class Difference(NamedTuple):
    """A 95 % interval, and the two-sided p-value of no difference."""

    low: float
    high: float
    p: float


def _critical(freedom: float) -> float:
    return float(stdtrit(freedom, 1 - SIGNIFICANCE / 2))


def half_width(sd: Any, seeds: Any, level: float = 1 - SIGNIFICANCE / 2) -> Any:
    """Of Student's interval for a mean; `level` is each bound's. Takes arrays too."""
    return stdtrit(seeds - 1, level) * sd / np.sqrt(seeds)


def interval(sample: Sample) -> tuple[float, float]:
    """Student's 95 % interval for the mean."""
    half = float(half_width(sample.sd, sample.seeds))
    return sample.mean - half, sample.mean + half


def _welch_freedom(ours: Sample, theirs: Sample) -> float:
    variance = ours.variance_of_mean + theirs.variance_of_mean
    return 1 / sum((s.variance_of_mean / variance) ** 2 / (s.seeds - 1) for s in (ours, theirs))


def welch(ours: Sample, theirs: Sample) -> Difference:
    """For our mean minus theirs."""
    gap, variance = ours.mean - theirs.mean, ours.variance_of_mean + theirs.variance_of_mean
    if variance == 0:
        return Difference(gap, gap, float(gap == 0))
    freedom, error = _welch_freedom(ours, theirs), math.sqrt(variance)
    half = _critical(freedom) * error
    return Difference(gap - half, gap + half, 2 * float(stdtr(freedom, -abs(gap) / error)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays at the level."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return list(map(float, adjusted))


def seeds_needed(ours: Sample, theirs: Sample, effect: float) -> int | None:
    """Seeds for each condition with which Welch's test finds a true difference of `effect`.

    That is with 80 % power at the observed spreads. None means more than `MOST_SEEDS`.
    """
    spread = math.hypot(ours.sd, theirs.sd)
    if spread == 0:
        return 2

    def suffices(seeds: int) -> bool:
        freedom = _welch_freedom(ours._replace(seeds=seeds), theirs._replace(seeds=seeds))
        shift = effect * math.sqrt(seeds) / spread
        # Far enough out, the power is 1 and SciPy's series no longer converges.
        return shift > 30 or bool(nctdtr(freedom, shift, _critical(freedom)) <= 1 - POWER)

    seeds = bisect.bisect_left(range(MOST_SEEDS + 1), True, lo=2, key=suffices)
    return seeds if seeds <= MOST_SEEDS else None
