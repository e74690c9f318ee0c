"""Confidence bounds. Each array has one entry an episode: episodes are independent, steps not.

`level` is the confidence of each bound alone, so 0.975 gives a two-sided 95 % interval.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from lac_core.controllers.policy import Floats
from lac_core.reports.statistics.inference import half_width
from lac_core.reports.tables.formats import Row


class Estimate(NamedTuple):
    """A bound that the data cannot give is infinite."""

    value: float
    low: float = -math.inf
    high: float = math.inf


def columns(name: str, estimate: Estimate | None) -> Row:
    """A bound that the data cannot give is left empty."""
    if estimate is None or math.isnan(estimate.value):
        return dict.fromkeys((name, f"{name}_low", f"{name}_high"))
    low, high = (bound if math.isfinite(bound) else None for bound in estimate[1:])
    return {name: estimate.value, f"{name}_low": low, f"{name}_high": high}


def two_sided(confidence: float) -> float:
    return (1 + confidence) / 2


def proportion(count: int, total: int, level: float) -> Estimate:
    """Clopper and Pearson's exact bounds."""
    low = betaincinv(count, total - count + 1, 1 - level) if count else 0.0
    high = betaincinv(count + 1, total - count, level) if count < total else 1.0
    return Estimate(count / total, float(low), float(high))


def mean(values: Floats, level: float) -> Estimate:
    return _not_below_zero(ratio(values, np.ones(len(values)), level), values)


def _not_below_zero(estimate: Estimate, values: Floats) -> Estimate:
    """Costs and errors that are never negative get no negative bound."""
    is_natural = math.isfinite(estimate.low) and (values >= 0).all()
    return estimate._replace(low=max(0.0, estimate.low)) if is_natural else estimate


@np.errstate(all="ignore")
def ratio(above: Floats, below: Floats, level: float) -> Estimate:
    """E[above] ÷ E[below], for a positive denominator, by the delta method.

    Costs are skewed, and then Student's bound falls short on the side of the long tail. Each
    bound is the wider of his and of its correction for skewness (Hall's cubic transformation).
    """
    count, value = len(above), float(above.sum() / below.sum())
    residuals = (above - value * below) / below.mean()
    spread = float(residuals.std(ddof=1)) if count > 1 else math.nan
    if not math.isfinite(spread):
        return Estimate(value, value if value == math.inf else -math.inf)
    quantile = float(stdtrit(count - 1, level))
    skew = float(np.mean((residuals / spread) ** 3)) / (6 * math.sqrt(count)) if spread else 0.0
    down, up = (max(quantile, _corrected(quantile, sign * skew)) for sign in (1, -1))
    error = spread / math.sqrt(count)
    return Estimate(value, value - down * error, value + up * error)


def _corrected(quantile: float, skew: float) -> float:
    if abs(skew) < 1e-9:
        return quantile
    return (math.cbrt(1 + 6 * skew * (quantile - skew)) - 1) / (2 * skew)


def across_seeds(seeds: Sequence[Estimate], level: float) -> Estimate:
    """The mean over training seeds.

    All seeds met the same episodes, so the luck of that draw does not average out. It is added
    in quadrature to Student's interval over the seeds.
    """
    values, lows, highs = np.array(seeds, float).T
    value = float(values.mean())
    if not math.isfinite(value):
        return Estimate(value, value)
    count = len(seeds)
    half = half_width(values.std(ddof=1), count, level) if count > 1 else 0.0
    down, up = math.hypot(half, value - lows.mean()), math.hypot(half, highs.mean() - value)
    return _not_below_zero(Estimate(value, value - down, value + up), values)
