import numpy as np
import pytest

from support.training import trained

RECIPE = {"actor": [32], "critic": [32, 32, 8], "batch_size": 64, "beta0": 0.05}
RECIPE |= {"lr_actor": 0.005, "lr_critic": 0.01, "gamma": 0.8, "tau": 0.05}
RECIPE |= {"steps_per_epoch": 300, "update_ratio": 1, "cost_transform": "sqrt"}


def episode_costs(control):
    x, total = np.linspace(-1, 1, 21)[:, None], 0
    for _ in range(20):
        x = x + 0.2 * control(x)
        total += np.mean(x**2)
    return total


@pytest.mark.parametrize("horizon", [3, "inf"])
@pytest.mark.parametrize("algo", ["lac", "latc", "sac"])
def test_each_learner_comes_near_the_best_controller(algo, horizon):
    best = episode_costs(lambda x: np.clip(-x / 0.2, -1, 3))
    idle = episode_costs(lambda x: 0 * x)
    trainer = trained((11, 12), algo=algo, horizon=horizon, **RECIPE)
    for member in range(2):
        assert episode_costs(trainer.policy(member)) < best + 0.03 * (idle - best)


@pytest.mark.parametrize(("after_failure", "failures"), [("nothing", 20), ("worst", 0)])
def test_charging_for_failures_keeps_a_learner_from_ending_its_episodes(after_failure, failures):
    # Every step costs about 1, so the cheapest episode is the one that hits the wall.
    trap = {"env_kwargs": {"wall": 1}, "cost_offset": 10, "cost_scale": 0.1, "test_episodes": 20}
    trainer = trained((11, 12), horizon="inf", after_failure=after_failure, **RECIPE, **trap)
    assert [rows[-1]["test_failures"] for rows in trainer.history] == [failures] * 2
