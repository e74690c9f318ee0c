import numpy as np
import pytest

from envs.making import make

STATE = [0.3, -0.2, 0.5, 0.4]


def one_step(slots, gains, **keywords):
    batch = make("lac/Ex3EKF-v0", **keywords).batch(slots)
    for slot in range(slots):
        batch.reset(slot, seed=slot, options={"state": STATE})
    batch.step(np.tile(gains, (slots, 1)))
    return batch.state


def test_the_noises_have_their_covariances():
    q, r, dt = 0.5, 0.04, 0.1
    states = one_step(3000, [10, 0], process_noise=q, measurement_noise=r)
    expected = q * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
    np.testing.assert_allclose(np.cov(states[:, 2:].T), expected, rtol=0.08)
    # With dt u₁ = 1, the estimate moves by the whole surprise.
    sensor = states[:, 0] - 0.28 + np.sin(0.28) - np.sin(states[:, 2])
    assert (sensor.mean(), sensor.var()) == pytest.approx((0, r), abs=0.01)
    assert np.mean(sensor**4) / sensor.var() ** 2 == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("chance", [0, 0.3, 1])
def test_a_lost_measurement_corrects_nothing(chance):
    estimates = one_step(1000, [10, 0], loss_probability=chance)[:, 0]
    assert np.mean(estimates == 0.3 + 0.1 * -0.2) == pytest.approx(
        chance, abs=0.04 * (0 < chance < 1)
    )


def test_plant_and_observer_are_the_same_pendulum_at_any_length():
    env = make("lac/Ex3EKF-v0", length=2, process_noise=0)
    env.reset(options={"state": [0.5, 0, 0.5, 0]})
    rate = -9.81 / 2 * 0.1 * np.sin(0.5)
    np.testing.assert_allclose(env.step([0, 0])[0], [0.5, rate, 0.5, rate], rtol=1e-6)


def test_the_true_state_can_be_hidden():
    observation, _ = make("lac/Ex3EKF-v0", hide_state=True).reset(options={"state": STATE})
    np.testing.assert_allclose(observation, STATE[:2])
