"""Instances that share state give the results of a plain loop."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import lac_core
from evidence.workshop import make_run
from lac_core.plants.episodes import episode_seeds
from lac_core.training.streams import Purpose, episode_seed
from support.training import trained

PLANTS = Path(__file__).with_name("ending_plants.py")
SHARING = f"{PLANTS}:Sharing"


def plain_loop(what, policy, seeds):
    env, total = runpy.run_path(str(PLANTS))["Sharing"](what), 0
    for seed in seeds:
        obs, _ = env.reset(seed=seed)
        for _ in range(env.max_episode_steps):
            obs, reward, *_ = env.step(policy(obs))
            total -= reward
    return total / len(seeds)


@pytest.mark.parametrize("what", ["simulator", "numpy", "random", "nothing"])
def test_evidence(what):
    run = make_run(Path("runs"), SHARING, np.array([[2.0]]), env_kwargs={"what": what})
    assert run.plant.shares_state == (what != "nothing")
    expected = plain_loop(what, lac_core.load_policy(run), episode_seeds(0, 6))
    assert lac_core.evaluate(run, episodes=6)[0]["cost"] == pytest.approx(expected, rel=1e-6)


def test_training_and_its_tests_leave_each_other_alone():
    # Epochs end in the middle of an episode.
    settings = {"env": SHARING, "steps_per_epoch": 55, "epochs": 2}
    shared, apart = (trained(env_kwargs={"what": w}, **settings) for w in ("simulator", "nothing"))
    shared.close()
    np.testing.assert_array_equal(shared.replay.rows, apart.replay.rows)
    seeds = [episode_seed(1, Purpose.TEST_EPISODE, 2, episode) for episode in range(2)]
    expected = plain_loop("simulator", shared.policy(0), seeds)
    assert shared.history[0][-1]["test_cost"] == pytest.approx(expected, rel=1e-6)
