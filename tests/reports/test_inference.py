import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lac_core.reports.statistics.convergence import interquartile_mean
from lac_core.reports.statistics.inference import Sample, holm, interval, seeds_needed, welch


def sample(values):
    return Sample(np.mean(values), np.std(values, ddof=1), len(values))


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(2, 12))
def test_against_scipy(seed, ours, theirs):
    rng = np.random.default_rng(seed)
    a, b = rng.lognormal(3, 1, ours), rng.normal(20, 3, theirs)
    test = stats.ttest_ind(a, b, equal_var=False)
    assert welch(sample(a), sample(b)) == pytest.approx((*test.confidence_interval(), test.pvalue))
    assert interval(sample(a)) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    assert interquartile_mean(a) == pytest.approx(stats.trim_mean(a, 0.25))


def test_seeds_that_all_agree():
    assert welch(Sample(1, 0, 3), Sample(1, 0, 5)) == (0, 0, 1)
    assert welch(Sample(3, 0, 3), Sample(1, 0, 5)) == (2, 2, 0)
    assert seeds_needed(Sample(3, 0, 3), Sample(1, 0, 5), 0.1) == 2


def test_holm_worked_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]
    assert holm([]) == []


@pytest.mark.parametrize("effect", [0.5, 1.0, 2.0, 5.0])
def test_that_many_seeds_and_no_fewer_find_the_effect_four_times_in_five(effect):
    def power(seeds):
        a, b = np.random.default_rng(0).normal(size=(2, seeds, 40_000))
        return np.mean(stats.ttest_ind(a + effect, b).pvalue < 0.05)

    seeds = seeds_needed(Sample(0, 1, 5), Sample(0, 1, 5), effect)
    assert power(seeds) > 0.795 and power(seeds - 1) < 0.8


def test_a_tiny_effect_needs_more_seeds_than_are_counted():
    assert seeds_needed(Sample(0, 1, 5), Sample(0, 1, 5), 1e-4) is None


@pytest.mark.parametrize("effect", [1.0, 2.0, 3.0, 5.0])
def test_unequal_spreads_need_the_seeds_of_welchs_test(effect):
    def power(seeds):
        a, b = np.random.default_rng(0).normal(size=(2, seeds, 40_000))
        return np.mean(stats.ttest_ind(a + effect, 0.1 * b, equal_var=False).pvalue < 0.05)

    seeds = seeds_needed(Sample(0, 1, 5), Sample(0, 0.1, 5), effect)
    assert power(seeds) > 0.795 and power(seeds - 1) < 0.8
