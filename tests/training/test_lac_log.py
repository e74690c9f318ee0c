"""`lac-log` learns whatever the plant's units, rate and sign of reward."""

from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from lac_core.config.plan import make_plan
from lac_core.config.workload import updates_by
from lac_core.plants.episodes import Feedback
from lac_core.plants.target import model_target
from lac_core.training import foresight
from lac_core.training.falls import CountingFalls
from lac_core.training.streams import Purpose, episode_seed
from support.regulators import Cart, Elsewhere, Sled
from support.training import PLANTS, trained, weights

FILE = Path(PLANTS).with_name("regulators.py")
QUICK = {"algo": "lac-log", "actor": [16], "critic": [16, 8], "batch_size": 64, "gamma": "auto"}
QUICK |= {"lr_actor": 3e-3, "lr_critic": 1e-2, "tau": 0.2, "test_every": 100, "copies": 8}
QUICK |= {"steps_per_epoch": 1024, "epochs": 6, "update_after": 256, "update_every": 64}
QUICK |= {"update_ratio": 0.1}
STARTS = np.random.default_rng(0).uniform(-1, 1, (50, 2))


def play(control, dt=0.1, seconds=6):
    """The cart's mean cost from `STARTS`, and its last states, in metres and seconds."""
    x, total = STARTS, 0
    for _ in range(round(seconds / dt)):
        u = np.clip(control(x), -4, 4)[:, 0]
        x = x + dt * np.column_stack([x[:, 1], u])
        total += dt * np.mean(x[:, 0] ** 2 + 0.1 * u**2)
    return total, x


def lqr_cost(dt=0.1):
    a, b, q = np.array([[1, dt], [0, 1]]), np.array([[0], [dt]]), np.diag([1.0, 0])
    p = solve_discrete_are(a, b, q, np.array([[0.1]]))
    gain = np.linalg.solve(0.1 + b.T @ p @ b, b.T @ p @ a)
    return play(lambda x: -x @ gain.T, dt)[0]


def test_with_a_models_target_it_matches_lqr_parks_and_its_l_falls():
    trainer = trained(env=f"{FILE}:Cart", **QUICK)
    policy = trainer.policy(0)
    assert play(policy)[0] < 1.05 * lqr_cost()
    assert np.abs(play(policy, seconds=30)[1]).max() < 1e-4
    assert policy.lyapunov([0.0, 0.0]) == pytest.approx(0, abs=1e-9)
    assert trainer.history[0][-1]["lyapunov_falls"] > 0.9
    # L is the cost to come, in the plant's own units.
    assert policy.lyapunov(STARTS).mean() == pytest.approx(play(policy)[0] / 0.1, rel=0.25)


def test_twenty_times_the_sample_rate_is_learned_from_as_many_transitions():
    trainer = trained(env=f"{FILE}:Cart", env_kwargs={"dt": 0.005}, max_episode_steps=1200, **QUICK)
    assert play(trainer.policy(0), dt=0.005)[0] < 1.1 * lqr_cost(0.005)


def test_other_units_give_the_same_controller_bit_for_bit():
    # Powers of two round alike.
    short = QUICK | {"env": f"{FILE}:Sled", "epochs": 1}
    other = {"length": 2.0**-10, "force": 2.0**7, "price": 2.0**20}
    assert weights(trained(**short)) == weights(trained(env_kwargs=other, **short))


@pytest.mark.parametrize("bonus", [100.0, -100.0])
def test_a_reward_of_either_sign_needs_no_setting(bonus):
    target = {"target_obs": [0, 0], "target_action": [0]} if bonus > 0 else {}
    policy = trained(env=f"{FILE}:Sled", env_kwargs={"bonus": bonus}, **QUICK, **target).policy(0)
    assert play(policy)[0] < 1.1 * lqr_cost()


@pytest.mark.parametrize("bonus", [1.0, -10.0])
def test_failing_never_pays(bonus):
    keywords = {"bonus": bonus, "wall": 2.0}
    trainer = trained(env=f"{FILE}:Sled", env_kwargs=keywords, test_episodes=20, **QUICK)
    last = trainer.history[0][-1]
    assert last["test_failures"] == 0 and last["idle_failures"] > 10


@pytest.mark.parametrize("prize", [0.0, 50.0])
def test_it_hurries_to_a_goal_that_ends_the_episode(prize):
    trainer = trained((1, 2), env=f"{FILE}:Errand", env_kwargs={"prize": prize}, **QUICK)
    assert max(rows[-1]["test_length"] for rows in trainer.history) <= 5


def test_a_models_target_is_its_trim_unless_its_cost_is_lower_elsewhere():
    target = model_target(Cart(slope=1.5))
    assert (target.obs.tolist(), target.action.tolist()) == ([0, 0], [pytest.approx(1.5)])
    assert model_target(Elsewhere()) is None
    assert model_target(Sled()) is None


def test_without_a_target_the_view_grows_unless_l_has_a_floor():
    def view_after(lyapunov):
        gamma = 0.9
        for _ in range(40):
            gamma = foresight.adjusted(gamma, 0.995, lyapunov)
        return 1 / (1 - gamma)

    spread = np.linspace(0, 1, 100)
    assert view_after(spread) == pytest.approx(200)
    assert view_after(spread + 10) == pytest.approx(foresight.SHORTEST)


def test_shorter_epochs_of_general_keep_their_updates():
    def updates(steps):
        changes = {"env": "Pendulum-v1", "steps_per_epoch": steps, "update_after": 128}
        return updates_by(make_plan("general", changes).conditions[0].settings, 20 * steps)

    assert updates(2048) == updates(8192) == pytest.approx(updates(16384) / 2, abs=1)
    assert updates(512) == 20 * 512 / 2


def test_instances_that_share_state_get_one_copy():
    keywords = QUICK | {"epochs": 1, "steps_per_epoch": 300}
    shared = trained(env=f"{FILE}:SharedSled", **keywords)
    shared.close()
    assert weights(shared) == weights(trained(env=f"{FILE}:Sled", **keywords | {"copies": 1}))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("fault", ["observation", "exception"])
def test_a_fault_in_one_copy_fails_its_member_alone(fault):
    keywords = {"fault": fault, "episode": episode_seed(2, Purpose.TRAINING_EPISODE, 5)}
    recipe = {"algo": "lac-log", "copies": 4}
    group = trained((1, 2), env=f"{PLANTS}:Doomed", env_kwargs=keywords, **recipe)
    assert list(group.active_members.faults) == [1]
    assert weights(group, 0) == weights(trained((1,), **recipe))


def test_falls_are_counted_for_each_member_while_running_and_above_rounding():
    levels = np.tile([[8.0], [8.0], [5.0]], 600)
    levels[0, :300] = 8 * 0.99 ** np.arange(300)
    # The first member's L rises once, falls to rounding, and then wanders there.
    levels[0, 300:] = [9, *(1e-9 * (1 + np.arange(299) % 2))]
    # The second's rises twice, and falls only after its episode has ended. The third's is still.
    levels[1, 1:] = [9, 10, *np.linspace(9, 1, 597)]
    watched = CountingFalls(Feedback(lambda obs: obs), lambda obs: obs[..., 0], members=3)
    watched.reset(3)
    for step, obs in enumerate(levels.T):
        watched.act(obs[:, None], np.array([True, step < 3, True]))
    assert watched.shares() == [300 / 301, 0, None]
