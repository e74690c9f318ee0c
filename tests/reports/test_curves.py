"""Bands across seeds, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from lac_core.reports.statistics.curves import against_setting, mean_band, smoothed, swept_settings

NAN = np.nan


def test_the_band_is_the_t_interval_of_the_seeds_that_have_reached_each_epoch():
    band = mean_band([np.array(seed) for seed in ([1.0, 2, 3], [2.0, 6], [6.0, NAN])])
    assert (band.seeds.tolist(), band.mean.tolist()) == ([3, 2, 1], [3, 4, 3])
    for epoch, values in enumerate(([1, 2, 6], [2, 6])):
        expected = stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))
        assert (band.low[epoch], band.high[epoch]) == pytest.approx(expected, rel=1e-3)
    assert np.isnan(band.low[2])


def test_smoothing_looks_only_back_and_keeps_gaps():
    series = np.array([2, NAN, 4, np.inf, 12, 2])
    np.testing.assert_array_equal(smoothed(series, 2), [2, NAN, 3, NAN, 8, 7])


def test_a_sweep_is_sorted_and_a_condition_without_the_setting_is_level():
    names = [{"algo": "lac", "alpha3": 2.0}, {"algo": "lac", "alpha3": 0.5}]
    names.append({"algo": "sac", "alpha3": None})
    rows = [{"cost_mean": mean, "cost_sd": None, "seeds": 1} for mean in (20, 5, 9)]
    assert swept_settings(names) == ["alpha3"]
    bands = against_setting(names, rows, "alpha3", "cost")
    assert {name: (b.x.tolist(), b.mean.tolist()) for name, b in bands.items()} == {
        "algo=lac": ([0.5, 2], [5, 20]),
        "algo=sac": ([0.5, 2], [9, 9]),
    }
