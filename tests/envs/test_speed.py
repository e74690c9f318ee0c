"""The tasks of moving forward at a given speed."""

import math

import gymnasium
import numpy as np
import pytest

from envs.making import make
from lac_envs.conventions import UnstableSimulationError

SIZES = {"Ant": 27, "HalfCheetah": 17, "Hopper": 11, "Humanoid": 348, "Swimmer": 8, "Walker2d": 17}


@pytest.mark.parametrize("body", SIZES)
def test_the_body_is_gymnasiums_and_the_cost_is_the_speeds_error(body):
    ours, theirs = make(f"lac/{body}-v0", reference_speed=0.7), gymnasium.make(f"{body}-v5")
    size, theirs = SIZES[body], theirs.unwrapped
    np.testing.assert_allclose(ours.reset(seed=3)[0], [*theirs.reset(seed=3)[0][:size], 0.7, 0])
    ours.action_space.seed(0)
    for _ in range(8):
        action = ours.action_space.sample()
        observation, reward, *_ = ours.step(action)
        entries, *_, info = theirs.step(action)
        speed = info["x_velocity"]
        np.testing.assert_allclose(observation, [*entries[:size], 0.7, speed], rtol=1e-6)
        assert -reward == pytest.approx(min((speed - 0.7) ** 2, 10))


def test_a_blow_up_is_an_error_and_no_silent_restart():
    env = make("lac/HalfCheetah-v0")
    env.reset(seed=0)
    env.data.qvel[3] = 1e12
    with pytest.raises(UnstableSimulationError, match="blew up"):
        env.step(np.zeros(6))


def test_the_minitaurs_speeds_add_up_to_its_way():
    env = make("lac/Minitaur-v0", randomise=False)
    env.reset(seed=0)

    def x():
        return env.robot.client.getBasePositionAndOrientation(env.robot.body)[0][0]

    start, speeds = x(), []
    for step in range(60):
        speeds.append(
            env.step([0.3 * math.sin(step / 20)] * 4 + [0] * 4)[4]["state_of_interest"].item()
        )
    assert abs(x() - start) > 0.01
    assert sum(speeds) * 0.01 == pytest.approx(x() - start)


def test_the_minitaurs_legs_stay_closed_and_follow_the_leg_model():
    env = make("lac/Minitaur-v0", randomise=False)
    env.reset(seed=0)
    action = [0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.2, 0.2]
    for _ in range(60):
        observation, _, fallen, *_ = env.step(action)
    signs = np.array([1, -1, 1, -1, -1, 1, -1, 1])
    expected = math.pi - math.pi / 4 * 1.7 + signs * math.pi / 4 * 0.1
    # The PD loops give way under the weight.
    np.testing.assert_allclose(observation[:8], expected, atol=0.15)
    assert not fallen
    toes = [line.points[-1] for line in env.scene().lines if len(line.points) == 3]
    assert max(math.dist(toes[0], toes[1]), math.dist(toes[2], toes[3])) < 0.01
    assert all(abs(height) < 0.02 for _, height in toes)
