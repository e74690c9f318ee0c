import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from envs.making import make

HOVER = math.sqrt(0.027 * 9.81 / 2)
CALM = {"motor_noise": 0, "start_spread": 0}


def fly(env, action, steps):
    return [env.step(action) for _ in range(steps)][-1]


def test_it_hovers_where_thrust_equals_weight_and_drifts_with_the_wind():
    env = make("lac/QuadHover-v0", wind_force=0.027, **CALM)
    env.reset(seed=0)
    observation = fly(env, [0, 0, 0, HOVER], 40)[0]
    np.testing.assert_allclose(observation[7:13], [1, 0, 0, 0.5, 0, 1], atol=0.003)


@pytest.mark.parametrize("axis", range(3))
def test_it_follows_body_rates_whichever_way_it_is_turned(axis):
    env, rates = make("lac/QuadHover-v0", dome=100, terminate=False, **CALM), np.eye(3)[axis]
    env.reset(seed=0)
    env.craft.attitude = tuple(Rotation.from_rotvec([0.9, -0.6, 2]).as_quat())
    first = fly(env, [*rates, HOVER], 12)[0]
    second = fly(env, [*rates, HOVER], 1)[0]
    before, after = Rotation.from_quat([first[3:7], second[3:7]])
    np.testing.assert_allclose(second[:3], rates, atol=0.01)
    np.testing.assert_allclose((before.inv() * after).as_rotvec() / env.dt, rates, atol=0.01)
    lift = (second[7:10] - first[7:10]) / env.dt + (0, 0, 9.81)
    np.testing.assert_allclose(lift, after.apply([0, 0, 9.81]), atol=0.2)


def test_the_costs_of_hovering_and_tracking():
    hover, tracking = make("lac/QuadHover-v0"), make("lac/QuadTracking-v0")
    for env in (hover, tracking):
        env.reset(seed=0)
    observation, reward, *_ = fly(hover, [1, -2, 1, 0.4], 10)
    _, pitch, roll = Rotation.from_quat(observation[3:7]).as_euler("ZYX")
    expected = math.dist(observation[10:13], (0, 0, 1)) + math.hypot(roll, pitch)
    assert -reward == pytest.approx(expected, rel=1e-5)
    observation, reward, *_ = fly(tracking, [1, -2, 1, 0.4], 10)
    goal = math.sin(math.pi / 8), -math.cos(math.pi / 8), 1 + 0.25 * math.sin(0.05 * math.pi)
    np.testing.assert_allclose(observation[21:], goal, rtol=1e-6)
    assert -reward == pytest.approx(math.dist(observation[10:13], goal), rel=1e-5)


def pilot(observation):
    attitude, offset = Rotation.from_quat(observation[3:7]), observation[21:24]
    velocity = 2 * offset / max(1, np.linalg.norm(2 * offset) / 2.5)
    lift = attitude.inv().apply(3 * (velocity - observation[7:10]).clip(-2, 2) + (0, 0, 9.81))
    throttle = HOVER * math.sqrt(max(lift[2], 0) / 9.81)
    return [*(8 * np.cross((0, 0, 1), lift / np.linalg.norm(lift))), throttle]


def test_a_pilot_visits_the_waypoints_at_an_ever_lower_cost():
    env = make("lac/QuadWaypoints-v0")
    observation, _ = env.reset(seed=1)
    costs, goals = [], []
    for _ in range(400):
        observation, reward, failed, complete, info = env.step(pilot(observation))
        costs.append(-reward)
        goals.append(tuple(info["reference"]))
        np.testing.assert_allclose(observation[21:24], -info["reference_error"], atol=1e-5)
        if failed or complete:
            break
    assert complete and not failed
    assert list(dict.fromkeys(goals)) == env.waypoints
    assert costs[0] > 5 and costs[-1] < 0.2 and np.diff(costs).max() < 0.1
