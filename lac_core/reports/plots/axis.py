"""One axis of a plot: a range that any data fits, and ticks at round numbers."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lac_core.reports.tables.formats import number

Floats = NDArray[np.floating[Any]]

#: Values are clipped here, so that their differences and squares stay finite.
LARGEST = 1e150
_SMALLEST = 1 / LARGEST
# A narrower range, relative to its values, would need longer labels than a terminal has room for.
_NARROWEST = 1e-4


@dataclass(frozen=True)
class Axis:
    """`low` and `high` are exponents of ten if the axis is logarithmic."""

    low: float
    high: float
    log: bool = False

    @classmethod
    def around(cls, values: ArrayLike, log: bool = False) -> Self:
        """The axis of the finite values. It is linear unless some are positive."""
        known = np.asarray(values, float).ravel()
        known = known[np.isfinite(known)].clip(-LARGEST, LARGEST)
        if log := log and bool((known > 0).any()):
            known = np.log10(known[known > 0].clip(_SMALLEST))
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        size = 1.0 if log else max(abs(low), abs(high))
        if high - low > max(size * _NARROWEST, _SMALLEST):
            return cls(low, high, log)
        if size <= _SMALLEST * 10:
            return cls(0.0, 1.0)
        return cls(low - size / 10, high + size / 10, log)

    def position(self, values: ArrayLike) -> Floats:
        """0 at the low end and 1 at the high end; beyond them outside the range. NaN stays NaN."""
        scaled: Floats = np.asarray(values, float).clip(-LARGEST, LARGEST)
        if self.log:
            scaled = np.log10(scaled.clip(_SMALLEST))
        return (scaled - self.low) / (self.high - self.low)

    def value(self, position: float) -> float:
        scaled = self.low + position * (self.high - self.low)
        return float(10**scaled) if self.log else scaled

    def widened(self, values: ArrayLike, limit: float) -> Self:
        """Grown towards `values`, by at most `limit` times the range at each end."""
        positions = self.position(values)
        positions = positions[np.isfinite(positions)].clip(-limit, 1 + limit)
        low, high = positions.min(initial=0), positions.max(initial=1)
        span = self.high - self.low
        return type(self)(float(self.low + low * span), float(self.low + high * span), self.log)

    def ticks(self, most: int, whole: bool = False) -> dict[float, str]:
        """Labels by position. With `whole`, only at whole numbers."""
        most = max(2, most)
        values = self._decades(most) if self.log else []
        if len(values) < 2:
            values = _round_numbers(self.value(0), self.value(1), most, 1 if whole else 0)
        return {float(self.position(v).clip(0, 1)): number(v, 6, compact=True) for v in values}

    def _decades(self, most: int) -> list[float]:
        powers = range(math.floor(self.low), math.floor(self.high) + 1)
        values: list[float] = []
        for factors in ((1, 2, 5), (1, 3), (1,)):
            every = (factor * 10.0**power for power in powers for factor in factors)
            values = [value for value in every if -1e-9 <= self.position(value) <= 1 + 1e-9]
            if len(values) <= most:
                break
        return values[:: -max(1, math.ceil(len(values) / most))]


def _round_numbers(low: float, high: float, most: int, least_step: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / (most + 1)))
    values: list[float] = []
    for step in (max(least_step, factor * power) for factor in (1, 2, 5, 10, 20)):
        multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        if values and len(multiples) < 2:
            return [values[0], values[-1]]
        values = [multiple * step for multiple in multiples]
        if len(values) <= most:
            break
    return values
