import math

import numpy as np
import pytest
from scipy import stats

from evidence.plants import A, B
from evidence.workshop import STABLE
from lac_core.evidence import intervals
from lac_core.evidence.audit.decay import Descent
from lac_core.evidence.intervals import Estimate
from lac_core.evidence.rollout import Trace

# 95 % less 2.5 standard errors of a simulation with 2,000 repeats.
LEAST_COVERAGE, REPEATS = 0.9375, 2000


@pytest.mark.parametrize(("count", "total"), [(0, 300), (3, 100), (50, 50)])
def test_rates_have_exact_bounds(count, total):
    exact = stats.binomtest(count, total).proportion_ci(0.95, "exact")
    assert intervals.proportion(count, total, 0.975)[1:] == pytest.approx(tuple(exact))


def test_a_symmetric_sample_gets_students_interval():
    values = np.array([-3.0, -1, 0, 1, 3]) + 0.5
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert intervals.mean(values, 0.975)[1:] == pytest.approx(tuple(expected))


def test_the_upper_bound_of_a_skewed_mean_covers_where_students_does_not():
    samples = np.random.default_rng(0).chisquare(1, (REPEATS, 100))
    ours = np.mean([intervals.mean(sample, 0.95).high >= 1 for sample in samples])
    half = stats.t.ppf(0.95, 99) * samples.std(axis=1, ddof=1) / 10
    assert np.mean(samples.mean(axis=1) + half >= 1) < LEAST_COVERAGE <= ours


def test_one_episode_or_an_infinite_one_gives_no_bounds():
    assert intervals.mean(np.array([2.0]), 0.95) == (2, -math.inf, math.inf)
    assert intervals.mean(np.array([2.0, math.inf]), 0.95).value == math.inf


def test_pooling_adds_the_spread_of_seeds_to_that_of_the_shared_episodes():
    assert intervals.across_seeds([Estimate(10, 7, 14)] * 5, 0.975) == (10, 7, 14)
    values = [98.0, 100.0, 105.0]
    pooled = intervals.across_seeds([Estimate(v, v, v) for v in values], 0.975)
    assert pooled[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def noisy_episodes(rng, episodes, steps, noise):
    states = [rng.standard_normal((episodes, 2))]
    for _ in range(steps):
        states.append(states[-1] @ (A - B @ STABLE).T + noise * rng.standard_normal((episodes, 2)))
    return np.array(states)


@pytest.mark.parametrize(("episodes", "noise"), [(30, 0.05), (30, 0.4), (300, 0.2)])
def test_the_margins_bound_covers_the_true_margin_of_a_noisy_linear_loop(episodes, noise):
    steps, loop, covariance, total_cost = 12, A - B @ STABLE, np.eye(2), 0.0
    for _ in range(steps):
        covariance = loop @ covariance @ loop.T + noise**2 * np.eye(2)
        total_cost += np.trace(covariance)
    truth = (2 - np.trace(covariance)) / total_cost

    def square(states):
        return np.square(states).sum(axis=-1)

    everything = noisy_episodes(np.random.default_rng(1), episodes * REPEATS, steps, noise)
    length, never, bounds = np.full(episodes, steps), np.zeros(episodes, bool), []
    for obs in np.split(everything, REPEATS, axis=1):
        descent = Descent(square, lambda cost: cost)
        cost = square(obs[1:])
        descent.add(Trace(length, never, never, {}, cost, None, None, None, obs, obs))
        bounds.append(descent.margin(0.95).low)
    assert LEAST_COVERAGE <= np.mean(np.array(bounds) <= truth) <= 0.99
