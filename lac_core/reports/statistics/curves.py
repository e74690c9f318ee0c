"""Means across seeds with 95 % intervals, by epoch or against a swept setting."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lac_core.reports.plots.axis import LARGEST
from lac_core.reports.statistics.convergence import Series
from lac_core.reports.tables.formats import Row


class Band(NamedTuple):
    """`low` and `high` bound the mean. They are NaN where there are fewer than two `seeds`."""

    x: Series
    mean: Series
    low: Series
    high: Series
    seeds: Series


def smoothed(series: Series, window: int) -> Series:
    """The mean of each value and the `window` − 1 known ones before it. Gaps stay gaps."""
    known = np.isfinite(series)
    result = np.full(len(series), np.nan)
    if count := int(known.sum()):
        sums = np.convolve(series[known].clip(-LARGEST, LARGEST), np.ones(window))[:count]
        result[known] = sums / np.minimum(np.arange(1, count + 1), window)
    return result


def mean_band(seeds: Sequence[Series], window: int = 1) -> Band:
    """By epoch, over the seeds that have a value there, each smoothed first."""
    table = np.full((len(seeds), max(map(len, seeds), default=0)), np.nan)
    for row, series in zip(table, seeds, strict=True):
        row[: len(series)] = smoothed(series, window)
    count = np.isfinite(table).sum(0).astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(table, 0) / count
        sd = np.sqrt(np.nansum((table - mean) ** 2, 0) / (count - 1))
    return _band(np.arange(1.0, len(mean) + 1), mean, sd, count)


def swept_settings(names: Sequence[Row]) -> list[str]:
    """Of `condition_columns`, those that take several numeric values, most values first."""
    counts = {
        column: len({name[column] for name in names if _is_number(name[column])})
        for column in (names[0] if names else ())
    }
    return sorted((column for column in counts if counts[column] > 1), key=lambda c: -counts[c])


def against_setting(
    names: Sequence[Row], statistics: Sequence[Row], setting: str, figure: str
) -> dict[str, Band]:
    """The final `figure` (charged or lambda) against `setting`, for each mix of the other settings.

    A condition without the setting, such as SAC in a sweep of α₃, is level across the range.
    """
    values = sorted(name[setting] for name in names if _is_number(name[setting]))
    others = [c for c in names[0] if c != setting and len({name[c] for name in names}) > 1]
    points: dict[str, list[list[float | None]]] = {}
    for name, row in zip(names, statistics, strict=True):
        is_swept = _is_number(name[setting])
        shown = others if is_swept else [*others, setting]
        label = " ".join(f"{c}={name[c]}" for c in shown if name[c] is not None)
        for x in [name[setting]] if is_swept else [values[0], values[-1]]:
            point = [x, row[f"{figure}_mean"], row[f"{figure}_sd"], row["seeds"]]
            points.setdefault(label, []).append(point)
    tables = {label: np.array(rows, float) for label, rows in points.items()}
    return {label: _band(*table[table[:, 0].argsort()].T) for label, table in tables.items()}


def _band(x: Series, mean: Series, sd: Series, seeds: Series) -> Band:
    # It loads SciPy, which a first paint should not wait for.
    from lac_core.reports.statistics.inference import half_width

    with np.errstate(all="ignore"):
        half = half_width(sd, seeds)
        return Band(x, mean, mean - half, mean + half, seeds)


def _is_number(value: object) -> bool:
    return type(value) in (int, float)
