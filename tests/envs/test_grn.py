import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lac_envs.analytic.grn import GRN, CompGRN

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=20)


@seeded
@given(seed=st.integers(0, 2**32), noise=st.floats(0, 10), amplitude=st.floats(0, 20))
def test_observations_stay_in_their_space(seed, noise, amplitude):
    env = CompGRN(noise=noise, reference_amplitude=amplitude, reference_period=20)
    env.reset(seed=seed)
    env.kick(-1)
    assert all(env.step(np.zeros(4))[0] in env.observation_space for _ in range(20))


def test_the_reference_follows_its_keywords():
    env = GRN(
        dt=0.5, reference_offset=9, reference_amplitude=2, reference_period=8, reference_phase=1
    )
    seen = [env.reset(seed=0)[0][-2], *(env.step(np.zeros(3))[0][-2] for _ in range(20))]
    expected = [9 + 2 * math.sin(math.tau * step * 0.5 / 8 - 1) for step in range(21)]
    np.testing.assert_allclose(seen, expected, rtol=1e-6)


def test_the_time_step_scales_every_rate():
    changes = []
    for dt in (1.0, 0.25):
        env = GRN(dt=dt)
        env.reset(seed=0)
        before = env.state
        env.step([0.5, 0.25, 1.0])
        changes.append((env.state - before) / dt)
    np.testing.assert_allclose(*changes, atol=1e-12)


@pytest.mark.parametrize("terminate", [True, False])
def test_a_large_error_keeps_its_own_cost(terminate):
    env = GRN(reference_offset=16, reference_amplitude=0, terminate=terminate)
    env.reset(options={"state": [0] * 6})
    assert env.step(np.zeros(3))[1:3] == (-256, terminate)


def test_nothing_is_drawn_when_there_is_no_noise():
    env = GRN()
    env.reset(seed=0)
    before = env.np_random.bit_generator.state
    env.step(np.zeros(3))
    assert env.np_random.bit_generator.state == before
