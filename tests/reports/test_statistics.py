import statistics
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lac_core.reports.statistics.convergence import (
    convergence_epoch,
    final_value,
    lambda_convergence_epoch,
    spread,
)


def test_spread_uses_the_sample_deviation():
    assert spread([2, 4, 9]) == pytest.approx((5, 13**0.5, 2, 9))
    assert spread([3]) == (3, None, 3, 3)
    assert spread([]) == (None, None, None, None)


def test_the_final_value_skips_untested_epochs():
    assert final_value(np.array([100, 8, np.nan, 2.0]), 3) == 5
    assert final_value(np.array([1.0, 3.0]), 10) == 2


def test_convergence_worked_by_hand():
    # The trailing mean is 100 at epoch 5, falls by 20 an epoch, and is 0 from epoch 10.
    step = np.array([100.0] * 5 + [0] * 15)
    assert convergence_epoch(step, 10) == 10
    assert convergence_epoch(np.append(step, 90), 10) is None
    assert convergence_epoch(np.full(20, 0.1), 10) == 5
    assert convergence_epoch(step[:4], 10) is None


def test_lambda_converges_only_below_a_tenth():
    step = np.array([1.0] * 5 + [0] * 15)
    assert lambda_convergence_epoch(step + 0.09, 10) == 10
    assert lambda_convergence_epoch(step + 0.11, 10) is None


@given(st.integers(0, 10**6), st.integers(5, 60), st.integers(1, 25))
def test_convergence_agrees_with_its_definition(seed, epochs, window):
    rng = np.random.default_rng(seed)
    x = 100 * np.exp(-np.arange(epochs) / rng.uniform(1, 20)) + rng.uniform(0, 10, epochs)
    m = {e: statistics.mean(map(Fraction, x[e - 5 : e])) for e in range(5, epochs + 1)}
    b = statistics.mean(list(m.values())[-window:])
    threshold = b + (max(m.values()) - b) / 20
    settled = (e for e in m if all(m[later] <= threshold for later in m if later >= e))
    assert convergence_epoch(x, window) == next(settled, None)
