"""`lac-model`: its gradient, what it learns, and that it resumes."""

import math
import random
from pathlib import Path

import numpy as np
import pytest
import torch

from lac_core.config.plan import make_plan
from lac_core.errors import UsageError
from lac_core.launch.prepare import prepare, prepare_plant
from lac_core.learners.through_model import losses
from lac_core.plants.check import check_plant
from lac_core.plants.setup import PlantSetup
from lac_core.plants.source import PlantSource
from lac_core.training.through_model import ModelTrainer
from studies.plants.judge import judge, play
from support import regulators
from support.training import timeless

FILE = Path(regulators.__file__)


def make_trainer(plant, seeds=(1,), members=({},), **changes):
    changes = {"env": f"{FILE}:{plant}", "epochs": 3, "test_episodes": 2} | changes
    settings = [make_plan("model", changes | own).conditions[0].settings for own in members]
    profile = check_plant(PlantSource.in_project(settings[0].in_use()), 1).profile
    setup = PlantSetup.of(PlantSource.in_project(settings[0].in_use()), profile)
    return ModelTrainer(settings, seeds, setup)


def trained(*arguments, **changes):
    trainer = make_trainer(*arguments, **changes)
    for _ in trainer.work():
        pass
    return trainer


def state(trainer, member=0):
    return {name: array.tobytes() for name, array in trainer.learners[member].state().items()}


def test_the_gradient_through_the_model_is_autograds():
    (learner,) = make_trainer("Pendulum", batch_size=5).learners
    rng, steps, loop = np.random.default_rng(0), 40, learner._loop
    learner.actor.params.copy_(torch.from_numpy(rng.normal(0, 0.1, learner.actor.params.shape)))
    starts = rng.uniform([[1], [-1]], [[3], [1]], (2, 5))
    by_cost, by_danger, by_end = (rng.normal(size=(rows, 5)) for rows in (steps, steps, 2))
    time, noise = np.zeros((steps, 5)), np.zeros((2, steps, 5))
    rollout = loop.roll_out(starts, time, noise, lambda x: np.zeros(5, bool))
    loop.to_weights(rollout, loop.by_mu(rollout, by_cost, by_danger, by_end))

    weights = [matrix[0].double().requires_grad_() for matrix in learner.actor.weights]

    def network(obs):
        first, second, last, linear = weights
        hidden = (obs @ first[:, :-1].T + first[:, -1]).tanh()
        hidden = (hidden @ second[:, :-1].T + second[:, -1]).tanh()
        return hidden @ last[:, :-1].T + obs @ linear[:, :-1].T

    (angle, speed), loss = torch.tensor(starts), 0
    for step in range(steps):
        obs = torch.stack([angle.cos() - 1, angle.sin(), speed], 1)
        obs = obs / torch.tensor(learner.scaling.scale)
        torque = 2 * (network(obs) - network(0 * obs))[:, 0].tanh()
        acceleration = 12 * angle.sin() - 0.5 * speed + 3 * torque
        angle, speed = angle + 0.05 * speed, speed + 0.05 * acceleration
        cost = torch.atan2(angle.sin(), angle.cos()) ** 2 + 0.1 * speed**2 + 0.01 * torque**2
        danger = speed.abs() / 20 - 1
        loss += cost @ torch.tensor(by_cost[step]) + danger @ torch.tensor(by_danger[step])
    loss += (torch.stack([angle, speed]) * torch.tensor(by_end)).sum()
    expected = torch.autograd.grad(loss, weights)
    size = max(gradient.abs().max() for gradient in expected)
    for ours, theirs in zip(learner.actor.weight_grads, expected, strict=True):
        np.testing.assert_allclose(ours[0], theirs, atol=1e-4 * size)


@pytest.mark.parametrize(("rate", "shortfall"), [(0.05, 0.5), (0.1, 0), (0.3, -2)])
def test_the_shortfall_is_the_share_of_the_demanded_decay_that_is_missing(rate, shortfall):
    cost = torch.exp(-rate * torch.arange(40.0, dtype=torch.float64))[:, None]
    lyapunov = losses.summed_cost(cost, cost[-1] / (math.exp(rate) - 1))
    assert lyapunov[0].item() == pytest.approx(1 / (1 - math.exp(-rate)))
    assert losses.decay(lyapunov, 4, 40, math.inf).shortfall == pytest.approx(shortfall, abs=1e-3)


def test_it_keeps_lqrs_cost_and_parks_at_a_trim_that_is_not_zero():
    policy = trained("Cart", env_kwargs={"slope": 1.5}).policy(0)
    row = judge(regulators.Cart(slope=1.5), policy.act, policy.lyapunov_of_rows, episodes=50)
    assert row["cost_ratio"] < 1.005 and row["failures"] == 0
    assert row["last_error"] < 1e-5 and row["lyapunov_falls"] > 0.95


def test_raising_alpha3_gives_a_faster_and_dearer_loop():
    demands = [{"alpha3": alpha3} for alpha3 in (0, 9, 40)]
    trainer, rates, costs = trained("Hasty", (1, 1, 1), demands, epochs=4), [], []
    for member in range(3):
        policy = trainer.policy(member)
        slopes = [policy.act(1e-4 * np.eye(2)[[state]]).item() / 1e-4 for state in range(2)]
        poles = np.linalg.eigvals([[1, 0.1], [0.1 * slopes[0], 1 + 0.1 * slopes[1]]])
        # L is quadratic, so it falls twice as fast as the state.
        rates.append(-2 * 100 * math.log(np.abs(poles).max()))
        costs.append(play(regulators.Hasty(), policy.act, episodes=50).cost.mean())
    assert rates[0] < 7 and 9 < rates[1] < 25 < rates[2]
    assert costs == sorted(costs)
    unused, _, strained = (max(row["lambda"] for row in rows) for rows in trainer.history)
    assert unused == pytest.approx(0.01) and strained > 0.5


def test_it_keeps_limits_that_lqr_passes():
    row = judge(regulators.Walled(), trained("Walled", epochs=8).policy(0).act)
    assert row["lqr_failures"] >= 15 and row["failures"] <= row["lqr_failures"] / 2


def test_it_swings_up_a_pendulum_that_lqr_leaves_hanging():
    trainer = trained("Pendulum", epochs=8)
    assert trainer._task.needs_a_swing
    ends = play(regulators.Pendulum(), trainer.policy(0).act, episodes=50).ends
    assert np.mean(np.cos(ends[:, 0]) > 0.999) > 0.9


@pytest.mark.parametrize("plant", ["Walled", "Following"])
def test_a_snapshot_at_any_pause_resumes_exactly_and_in_any_group(plant):
    short = {"steps_per_epoch": 2000, "batch_size": 8, "train_episode_steps": 40}
    whole, moments = trained(plant, (1, 2), [{}, {}], **short), random.Random(plant)
    trainer = make_trainer(plant, (2,), **short)
    while not trainer.finished:
        for _ in zip(range(moments.choice([2, 5, 70, 150])), trainer.work(), strict=False):
            pass
        before, trainer = trainer, make_trainer(plant, (2,), **short)
        trainer.restore([before.snapshot(0)])
    assert state(trainer) == state(whole, 1) != state(whole, 0)
    assert timeless(trainer.history[0]) == timeless(whole.history[1])


@pytest.mark.parametrize(
    ("plant", "algo"),
    [
        ("Cart", "lac-model"),
        ("Following", "lac-log"),
        ("Elsewhere", "lac-log"),
        ("Sled", "lac-log"),
    ],
)
def test_a_plant_alone_gets_the_preset_that_suits_it(plant, algo, tmp_path):
    (run,) = prepare_plant({"env": f"{FILE}:{plant}"}, {}, "1", tmp_path).runs
    assert run.settings["algo"] == algo


def test_a_black_box_is_refused_before_training(tmp_path):
    with pytest.raises(UsageError, match="needs the plant's equations"):
        prepare(make_plan("model", {"env": f"{FILE}:Sled"}), tmp_path)


def test_curvature_is_each_units_bend_times_its_drive_squared_times_its_effect():
    rng = np.random.default_rng(0)
    layers = [torch.from_numpy(rng.normal(size=s)).float() for s in ((4, 4), (5, 5), (2, 6))]
    obs = torch.from_numpy(rng.normal(size=3)).float()

    def drive(x, first, last):
        for index in range(first, last + 1):
            x = layers[index][:, :-1] @ (x.tanh() if index > first else x) + layers[index][:, -1]
        return x

    expected = 0
    for index in (0, 1):
        hidden = drive(obs, 0, index).tanh()
        speed = torch.func.jacrev(drive)(obs, 0, index).abs().sum(1)
        effect = torch.func.jacrev(drive)(hidden, index + 1, 2).abs().sum(0)
        expected += (((hidden - hidden**3).abs() + 0.1) * speed**2 * effect).sum()
    assert losses.curvature(layers, obs[:, None]) == pytest.approx(float(expected), rel=1e-5)


def test_a_price_on_curvature_straightens_the_actor():
    def bend(smoothness):
        changes = {"epochs": 2, "steps_per_epoch": 50_000, "batch_size": 16}
        (learner,) = trained("Pendulum", smoothness=smoothness, **changes).learners
        layers = [weights[0] for weights in learner.actor.weights[:-1]]
        return losses.curvature(layers, torch.zeros(layers[0].shape[1] - 1, 1))

    assert bend(1) < bend(0) / 10


def test_with_a_basin_hopeless_episodes_have_no_say():
    danger = torch.tensor([[-0.9, 0.02, 1.0]], requires_grad=True)
    losses.limit_loss(danger, 10).sum().backward()
    safe, close, hopeless = danger.grad[0]
    assert close > 1000 * max(safe, hopeless) > 0
