"""The thesis's metrics. A series has one value an epoch, and NaN where there was no test."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Series = NDArray[np.floating[Any]]

SMOOTHING_EPOCHS = 5
CONVERGED_SHARE = 0.05
#: λ has converged only if it ends below this.
CONVERGED_LAMBDA = 0.1
_STANDARD_ERRORS, _MOST_SCATTER = 3, 0.25


class Spread(NamedTuple):
    """Across seeds. A figure that the number of seeds cannot give is None."""

    mean: float | None = None
    sd: float | None = None
    min: float | None = None
    max: float | None = None


def spread(values: Sequence[float]) -> Spread:
    if not len(values):
        return Spread()
    sd = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return Spread(float(np.mean(values)), sd, float(min(values)), float(max(values)))


def interquartile_mean(values: Sequence[float]) -> float | None:
    """The mean without the lowest and the highest quarter of the seeds, each rounded down."""
    cut = len(values) // 4
    return float(np.sort(values)[cut : len(values) - cut].mean()) if len(values) else None


def final_value(series: Series, window: int) -> float:
    """The mean over the last `window` epochs."""
    last = _last_tests(series, window)
    return float(last.mean()) if len(last) else float("nan")


def _last_tests(series: Series, window: int) -> Series:
    last = series[-window:]
    return last[~np.isnan(last)]


def convergence_epoch(series: Series, window: int, allowance: float = 0.0) -> int | None:
    """The first epoch from which the trailing mean stays within 5 % of its way down to the end."""
    epochs = np.flatnonzero(~np.isnan(series)) + 1
    if len(epochs) < SMOOTHING_EPOCHS:
        return None
    smooth = np.lib.stride_tricks.sliding_window_view(series[epochs - 1], SMOOTHING_EPOCHS).mean(1)
    epochs = epochs[SMOOTHING_EPOCHS - 1 :]
    # Measured from the peak, so that a constant series has a threshold of exactly its value.
    smooth -= smooth.max()
    end = smooth[epochs > epochs[-1] - window].mean()
    settled = np.flatnonzero(smooth > end * (1 - CONVERGED_SHARE) + allowance).max(initial=-1) + 1
    return int(epochs[settled]) if settled < len(epochs) else None


def levelling_epoch(series: Series, window: int) -> int | None:
    """For a learner that is good from its first test on, and so has no way down to measure by.

    It allows for the tests' own scatter, up to a share of the cost.
    """
    last = _last_tests(series, window)
    if not len(last):
        return None
    scatter = _STANDARD_ERRORS * float(last.std()) / SMOOTHING_EPOCHS**0.5
    return convergence_epoch(series, window, min(scatter, _MOST_SCATTER * abs(float(last.mean()))))


def lambda_convergence_epoch(series: Series, window: int) -> int | None:
    if final_value(series, window) < CONVERGED_LAMBDA:
        return convergence_epoch(series, window)
    return None
