import numpy as np
import pytest

from lac_envs.mujoco.fetch import FetchReachEnv
from lac_envs.simulator import UnstableSimulationError

START = [1.3418, 0.7491, 0.5347]


def proportional(observation):
    return np.pad(20 * (observation[3:6] - observation[:3]), (0, 1))


def reach(env, observation, steps):
    cost = 0.0
    for _ in range(steps):
        observation, reward, _, _, info = env.step(proportional(observation))
        cost -= reward
    return cost, info


def test_episodes_start_from_the_published_pose():
    env = FetchReachEnv()
    observations = np.array([env.reset(seed=seed)[0] for seed in range(300)])
    np.testing.assert_allclose(observations[:, :3], np.tile(START, (300, 1)), atol=1.5e-4)
    np.testing.assert_array_equal(observations[:, :3], observations[:, 6:9])
    offsets = observations[:, 3:6] - START
    np.testing.assert_allclose([offsets.max(axis=0), -offsets.min(axis=0)], 0.15, atol=0.005)


def test_the_proportional_rule_costs_what_it_does_on_the_original_model():
    # Gymnasium-Robotics 1.4.2 gives 0.658 on these seeds, some of whose goals lie in the table.
    env = FetchReachEnv()
    costs = [reach(env, env.reset(seed=seed)[0], 200)[0] for seed in range(10)]
    assert np.mean(costs) == pytest.approx(0.658, abs=0.01)


def test_the_table_stops_the_gripper_and_leaves_no_trace():
    env = FetchReachEnv()
    endings = []
    for _ in range(2):
        env.reset(seed=0)
        endings.append([env.step([0, 0, -1, 0])[0] for _ in range(15)][-1])
    assert endings[0][2] == pytest.approx(0.417, abs=0.005)
    assert endings[0].tobytes() == endings[1].tobytes()


def test_the_observation_holds_the_distance_travelled_in_a_step():
    env = FetchReachEnv()
    env.reset(seed=0)
    before, after = [env.step([0, 1, 0, 1])[0] for _ in range(4)][-2:]
    np.testing.assert_allclose(after[11:14], after[:3] - before[:3], atol=0.01)
    assert after[12] > 0.02
    assert not after[9:11].any()


def test_the_proportional_rule_recovers_from_a_kick():
    env = FetchReachEnv(goal_range=0)
    env.reset(seed=0)
    kicked = env.kick(1)
    assert 0.04 < kicked[0] - START[0] < 0.1
    _, info = reach(env, kicked, 15)
    assert np.linalg.norm(info["reference_error"]) < 0.002
    assert info["is_success"]


def test_a_blow_up_raises_until_reset_and_writes_no_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = FetchReachEnv()
    env.reset(seed=0)
    healthy = env.step(np.ones(4))[0]
    env.data.joint("elbow_flex").qvel = 1e30
    for _ in range(2):
        with pytest.raises(UnstableSimulationError, match="velocity of joint 'elbow_flex'"):
            env.step(np.ones(4))
    assert list(tmp_path.iterdir()) == []
    env.reset(seed=0)
    np.testing.assert_array_equal(env.step(np.ones(4))[0], healthy)


def test_a_nan_action_is_named_as_the_cause():
    env = FetchReachEnv()
    env.reset(seed=0)
    with pytest.raises(UnstableSimulationError, match="holds NaN"):
        env.step([0, np.nan, 0, 0])


def test_the_scene_shows_the_gripper_the_goal_and_the_table():
    env = FetchReachEnv()
    env.reset(seed=0)
    observation = env.step([1, 0, 1, 0])[0]
    scene = env.scene()
    lines = {line.name: np.array(line.points) for line in scene.lines}
    np.testing.assert_allclose(lines["arm"][-1], observation[[0, 2]], atol=1e-6)
    np.testing.assert_allclose(lines["goal"][:4].mean(axis=0), observation[[3, 5]], atol=1e-6)
    np.testing.assert_allclose(lines["table"].max(axis=0), [1.55, 0.4])
    low, high = np.transpose([scene.x_limits, scene.y_limits])
    assert all(((low <= points) & (points <= high)).all() for points in lines.values())
