import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401

FILES = {"lac/CartPole-v0": "cartpole", "lac/GRN-v0": "grn", "lac/CompGRN-v0": "compgrn"}
FILES |= {"lac/CartPoleTracking-v0": "cartpole-tracking", "lac/Ex3EKF-v0": "ex3ekf"}
AS_RECORDED = {
    "lac/CartPoleTracking-v0": {"charged_steps": 0},
    "lac/Ex3EKF-v0": {"charged_steps": 0, "process_noise": 0, "measurement_noise": 0},
}


def trajectories(env_id):
    path = Path(__file__).parent / "golden" / f"{FILES[env_id]}.json"
    return json.loads(path.read_text())["trajectories"]


def assert_replays(golden, observations, rewards, terminated):
    np.testing.assert_allclose(observations, golden["observations"], rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(np.negative(rewards), golden["costs"], rtol=1e-6, atol=1e-9)
    assert list(terminated) == golden["terminated"]


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("env_id", FILES)
def test_the_environment_replays_the_golden_trajectory(env_id, index):
    golden = trajectories(env_id)[index]
    env = gymnasium.make(env_id, disable_env_checker=True, **AS_RECORDED.get(env_id, {}))
    env.reset(options={"state": golden["initial_state"]})
    steps = [env.step(action) for action in golden["actions"]]
    observations, rewards, terminated, truncated, _ = zip(*steps, strict=True)
    assert_replays(golden, observations, rewards, terminated)
    assert list(truncated) == golden["truncated"]


@pytest.mark.parametrize("env_id", FILES)
def test_a_batch_replays_all_golden_trajectories_at_once(env_id):
    goldens = trajectories(env_id)
    env = gymnasium.make(env_id, **AS_RECORDED.get(env_id, {})).unwrapped
    batch = env.batch(len(goldens))
    lengths = [len(golden["actions"]) for golden in goldens]
    actions = np.zeros((max(lengths), len(goldens), *env.action_space.shape))
    for slot, golden in enumerate(goldens):
        batch.reset(slot, seed=0, options={"state": golden["initial_state"]})
        actions[: lengths[slot], slot] = golden["actions"]
    results = [np.array(column) for column in zip(*map(batch.step, actions), strict=True)]
    for slot, golden in enumerate(goldens):
        assert_replays(golden, *(column[: lengths[slot], slot] for column in results))
