import numpy as np
import pytest
import torch

from lac_core.config.plan import make_plan
from lac_core.config.workload import rate_factor, updates_by
from lac_core.training.streams import Purpose, episode_seed
from support.training import PLANTS, make_trainer, timeless, trained, weights

CLOCK, GRN = f"{PLANTS}:Clock", "lac/GRN-v0"
WIDE = {"actor": [128, 128], "critic": [128, 128, 4], "batch_size": 256, "update_ratio": 0.04}


def test_truncation_keeps_the_true_final_observation_and_is_no_termination():
    for wall, terminated in [(99, [0, 0, 0, 0]), (4, [0, 0, 0, 1])]:
        replay = trained(env=CLOCK, env_kwargs={"wall": wall}, epochs=1).replay
        rows = replay.read(0, 0)[:8]
        assert rows[:, replay.obs].ravel().tolist() == [0, 1, 2, 3] * 2
        assert rows[:, replay.next_obs].ravel().tolist() == [1, 2, 3, 4] * 2
        assert rows[:, replay.terminated].tolist() == terminated * 2


@pytest.mark.parametrize(("cut", "seen"), [(2, [0, 1] * 4), (50, [0, 1, 2, 3] * 2)])
def test_training_episodes_can_be_cut_short_and_tests_run_whole(cut, seen):
    trainer = trained(env=CLOCK, env_kwargs={"wall": 99}, epochs=1, train_episode_steps=cut)
    rows = trainer.replay.read(0, 0)[:8]
    assert rows[:, trainer.replay.obs].ravel().tolist() == seen
    assert not rows[:, trainer.replay.terminated].any()
    assert trainer.history[0][0]["test_length"] == 4


def test_the_critic_bootstraps_through_truncation_and_not_through_termination():
    recipe = {"horizon": "inf", "gamma": 0.5, "tau": 0.2, "lr_critic": 0.02, "update_ratio": 2}
    last_step = {
        wall: trained(env=CLOCK, env_kwargs={"wall": wall}, **recipe).policy(0).lyapunov([3.0])
        for wall in (99, 4)
    }
    assert last_step[99] == pytest.approx(1 / (1 - 0.5), abs=0.15)
    assert last_step[4] == pytest.approx(1, abs=0.15)


def test_failures_and_violations_are_counted_and_the_cost_is_the_environments_own():
    shaping = {"cost_offset": 3, "cost_scale": 4, "cost_transform": "sqrt"}
    trainer = trained(env=CLOCK, env_kwargs={"wall": 3}, test_episodes=5, **shaping)
    assert (trainer.replay.read(0, 0)[:, trainer.replay.cost] == 4).all()
    for row in trainer.history[0]:
        assert (row["test_cost"], row["train_step_cost"]) == (3, 1)
        assert (row["test_failures"], row["test_violations"], row["test_length"]) == (5, 5, 3)


def test_terminating_in_success_is_no_failure():
    assert trained(env=CLOCK, env_kwargs={"wall": 4}).history[0][-1]["test_failures"] == 0


def test_actions_span_a_lopsided_box_and_never_leave_it():
    trainer = trained(epochs=10, update_after=1000)
    rows, replay = trainer.replay.read(0, 0), trainer.replay
    applied = (rows[:, replay.next_obs] - rows[:, replay.obs]) / 0.2
    np.testing.assert_allclose(applied, 1 + 2 * rows[:, replay.action], atol=1e-4)
    assert applied.min() < -0.8 and applied.max() > 2.8
    extremes = trainer.policy(0)(np.float32([[-1e9], [1e9]]))
    assert set(extremes.ravel()) <= {-1, 3}


def test_the_thesis_schedule():
    settings = make_plan("grn-alpha0.2").conditions[0].settings
    assert [updates_by(settings, step) for step in (999, 1000, 1099, 1100)] == [0, 80, 80, 160]
    bursts = range(1000, 49 * 2048 + 1, 100)
    factors = [rate_factor(settings, step) for step in bursts]
    np.testing.assert_allclose(factors, np.linspace(1, 1e-5, len(bursts)))


@pytest.mark.parametrize(
    ("decay", "expected"),
    [("step", np.linspace(1, 0.5, 11)), ("epoch", [1] * 3 + [0.75] * 4 + [0.5] * 4)],
)
def test_every_rate_but_the_multipliers_decays(decay, expected):
    rates = {"lr_critic": 0.004, "lr_actor": 0.003, "lr_beta": 0.002, "lr_lambda": 0.001}
    trainer, seen = make_trainer(lr_decay=decay, lr_final_ratio=0.5, **rates), {}
    for _ in trainer.work():
        adams = trainer.learner._optimisers.values()
        seen[trainer.updates] = torch.cat([adam.rates[0, :2] for adam in adams]).tolist()
    assert list(seen) == list(range(0, 56, 5))
    wanted = [[0.004 * f, 0.003 * f, 0.002 * f, 0.001] for f in expected]
    np.testing.assert_allclose(list(seen.values())[1:], wanted, rtol=1e-6)


@pytest.mark.parametrize(
    "changes",
    [
        {"env": GRN, "max_episode_steps": 30},
        {"env": GRN, "max_episode_steps": 30, "algo": "sac", "horizon": "inf", **WIDE},
        {"env": "lac/CartPole-v0", "actor": [64, 64], "critic": [64, 64, 16], "batch_size": 128},
        {"algo": "latc", "horizon": "inf", "obs_scaling": "running", "batch_size": 7},
        {"env": GRN, "max_episode_steps": 30, **WIDE},
        {"algo": "latc", "huber": 2, "actor_states": "both", "batch_size": 37},
        {"algo": "lac-log", "batch_size": 37, "copies": 3},
        {"algo": "lac-log", "env": "lac/CartPole-v0", "max_episode_steps": 30, "hold": 2},
    ],
)
def test_a_member_learns_bit_for_bit_what_it_learns_alone(changes):
    members = [{"alpha3": 0.1}, {"lr_actor": 0.01, "gamma": 0.5}, {"beta0": 0.1}]
    group = trained((5, 6, 7), members, **changes)
    assert weights(group, 0) != weights(group, 1)
    for member, seed in enumerate((5, 6, 7)):
        alone = trained((seed,), [members[member]], **changes)
        assert weights(alone) == weights(group, member)
        assert timeless(alone.history[0]) == timeless(group.history[member])


@pytest.mark.parametrize("env", [GRN, f"{PLANTS}:Integrator"])
def test_how_often_and_how_much_is_tested_changes_nothing_that_is_learned(env):
    often = trained(env=env, max_episode_steps=20, obs_scaling="running", test_episodes=7)
    seldom = trained(env=env, max_episode_steps=20, obs_scaling="running", test_every=2)
    assert weights(often) == weights(seldom)
    assert [row["test_cost"] is None for row in seldom.history[0]] == [True, False, False]


def test_test_episodes_depend_on_seed_and_epoch_alone():
    def costs(seed, **changes):
        # With no gain, an episode's cost depends on its start and on nothing else.
        history = trained((seed,), env_kwargs={"gain": 0}, **changes).history[0]
        return [row["test_cost"] for row in history]

    assert costs(1) == costs(1, algo="sac", actor=[5], steps_per_epoch=60)
    assert len({*costs(1), *costs(2)}) == 6


def test_the_stored_policy_scales_as_training_did():
    trainer = trained(env=GRN, max_episode_steps=20, obs_scaling="running", algo="latc")
    obs, policy = trainer.replay.read(0, 0)[:, trainer.replay.obs], trainer.policy(0)
    np.testing.assert_allclose(policy.network[0].offset, obs.mean(0), rtol=1e-4)
    np.testing.assert_allclose(policy.network[0].scale, obs.std(0), rtol=1e-4)
    scaled = torch.from_numpy((obs - obs.mean(0)) / obs.std(0)).T[None]
    learner = trainer.learner
    action, _ = learner.sample(learner.actor, scaled, torch.zeros(1, 3, len(obs)))
    np.testing.assert_allclose(policy(obs), (action[0].T.numpy() + 1) / 2, atol=1e-4)
    values = learner.values(learner.critic, scaled, action)[0].amax(0)
    np.testing.assert_allclose(policy.lyapunov(obs), values, rtol=1e-3, atol=1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("observation", "At step 63, observation[0] is nan"),
        ("cost", "At step 63, the cost is inf"),
        ("negative", "At step 63, the cost is negative: -2.5. LAC needs cost ≥ 0."),
        ("exception", "At step 63, the environment's step raised OverflowError: the rig broke"),
        ("loss", "In the updates after step 75, critic_loss is inf"),
    ],
)
def test_a_failure_is_named_and_spares_the_other_members(fault, cause):
    keywords = {"fault": fault, "episode": episode_seed(2, Purpose.TRAINING_EPISODE, 3)}
    group = trained((1, 2, 3), env=f"{PLANTS}:Doomed", env_kwargs=keywords)
    assert list(group.active_members.faults) == [1]
    assert group.active_members.faults[1].cause.startswith(cause)
    unharmed = trained((1, 3))
    assert [weights(group, 0), weights(group, 2)] == [weights(unharmed, 0), weights(unharmed, 1)]
    assert timeless(group.history[2]) == timeless(unharmed.history[1])


@pytest.mark.parametrize(
    ("wall", "gamma", "last"), [(3, 0.5, 2 + 2 * 1), (3, 1, 2 + 2 * 4), (4, 0.5, 2)]
)
def test_a_failure_but_no_success_is_charged_the_worst_step_over_and_over(wall, gamma, last):
    recipe = {"horizon": "inf", "gamma": gamma, "after_failure": "worst", "cost_scale": 2}
    trainer = trained(env=CLOCK, env_kwargs={"wall": wall}, epochs=1, **recipe)
    costs = trainer.replay.read(0, 0)[: 2 * wall, trainer.replay.cost]
    assert costs.tolist() == ([2] * (wall - 1) + [last]) * 2
    assert trainer.history[0][0]["test_cost"] == wall
