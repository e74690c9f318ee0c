import csv
import math

import gymnasium
import numpy as np
import pytest

import lac_core
from evidence.workshop import BALANCING, CARTPOLE, GRN, STABLE, make_run
from lac_core.evidence import results
from lac_core.plants.episodes import episode_seeds
from lac_core.training.streams import Purpose, episode_seed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


def evaluate(run, **settings):
    (row,) = lac_core.evaluate(run, **settings)
    return row


@pytest.mark.parametrize(("env_id", "gain"), [(CARTPOLE, BALANCING), ("Pendulum-v1", None)])
def test_costs_equal_those_of_a_plain_gymnasium_loop(tmp_path, env_id, gain):
    run, env, costs = make_run(tmp_path, env_id, gain), gymnasium.make(env_id), []
    policy = lac_core.load_policy(run)
    # More episodes than separate environments have slots, and no multiple of them.
    for seed in episode_seeds(4, 23):
        obs, total, ended = env.reset(seed=seed)[0], 0.0, False
        while not ended:
            obs, reward, terminated, ended, _ = env.step(policy(obs))
            total -= reward
            assert not terminated
        costs.append(total)
    row = evaluate(run, episodes=23, seed=4)
    assert (row["cost"], row["cost_sd"]) == pytest.approx(
        (np.mean(costs), np.std(costs, ddof=1)), 1e-4
    )
    assert row["cost_low"] < row["cost"] < row["cost_high"]
    assert (row["failure_rate"], row["violation_rate"]) == (0, None)


def test_episodes_are_fresh_and_more_of_them_extend_fewer():
    seeds = episode_seeds(1, 500)
    assert seeds[:20] == episode_seeds(1, 20)
    trained = {episode_seed(1, purpose, k) for purpose in Purpose for k in range(500)}
    assert not trained & {*seeds}


def test_errors_cover_the_episode_and_the_final_window(tmp_path):
    run, errors = make_run(tmp_path, "Scripted"), 5.0 * np.arange(40)
    for settings, window in (({}, 8), ({"window": 25}, 25), ({"window": 999}, 40)):
        row = evaluate(run, episodes=2, **settings)
        assert row["error"] == pytest.approx(errors.mean())
        assert row["final_error"] == pytest.approx(errors[-window:].mean())
        assert row["error_variance"] == pytest.approx(errors[-window:].var())


def test_one_violating_step_counts_for_its_episode_in_every_command(tmp_path):
    keywords = {"ending": "violation", "share": 0.3}
    run = make_run(tmp_path, "Scripted", env_kwargs=keywords)
    share = np.mean([np.random.default_rng(seed).random() < 0.3 for seed in episode_seeds(0, 50)])
    (audited,) = lac_core.audit(run, episodes=50)
    swept = lac_core.robust(run, episodes=50, sweep={"env_kwargs.share": [0, 0.3]})
    assert evaluate(run, episodes=50)["violation_rate"] == audited["violation_rate"] == share
    assert [row["violation_rate"] for row in swept] == [0, share]


def test_the_panda_reports_its_error_and_violations_in_a_sweep_of_any_keyword(tmp_path):
    run = make_run(tmp_path, "lac/PandaReach-v0", max_episode_steps=40)
    held, fallen = lac_core.robust(
        run, sweep={"env_kwargs.gravity_compensation": [True, False]}, episodes=2
    )
    assert (held["violation_rate"], fallen["violation_rate"]) == (0, 1)
    assert 0 < held["final_error"] < fallen["final_error"]


@pytest.mark.parametrize("ending", ["fail", "raise", "garble"])
def test_failing_cheaply_never_beats_surviving(tmp_path, ending):
    run = make_run(tmp_path, "Scripted")
    row = evaluate(run, episodes=40, env_kwargs={"ending": ending, "share": 0.2})
    assert 0 < row["failure_rate"] < 0.5
    assert row["cost"] == row["final_cost"] == row["final_error"] == math.inf
    assert row["survivor_cost"] == pytest.approx(evaluate(run, episodes=2)["cost"])


def test_missed_steps_are_charged_at_the_given_price(tmp_path):
    settings = {"episodes": 3, "failure_cost": 10, "env_kwargs": {"ending": "fail", "rate": 1}}
    assert evaluate(make_run(tmp_path, "Scripted"), **settings)["cost"] == 5 + 35 * 10


def test_a_plant_that_times_itself_is_charged_for_its_own_length(tmp_path):
    settings = {"episodes": 3, "failure_cost": 10, "env_kwargs": {"ending": "fail", "rate": 1}}
    assert evaluate(make_run(tmp_path, "SelfTimed"), **settings)["cost"] == 5 + 25 * 10


def test_a_gene_network_that_dies_early_scores_worse_than_one_that_dies_later(tmp_path):
    glaring, dark = (
        evaluate(make_run(tmp_path / str(gain), GRN, np.full((3, 8), gain)), episodes=10)
        for gain in (-1.0, 1.0)
    )
    assert glaring["failure_rate"] == 1 and glaring["length"] < 20
    assert dark["length"] > glaring["length"]
    assert glaring["cost"] > max(380 * 100, dark["cost"])


def test_a_policy_of_nans_is_not_cheap_on_a_plant_that_never_terminates(tmp_path):
    glaring, broken = (
        evaluate(make_run(tmp_path / str(g), "lac/CompGRN-v0", np.full((4, 10), g)), episodes=2)
        for g in (-1.0, np.nan)
    )
    assert broken["cost"] > glaring["cost"] > 400 * 100


@pytest.mark.parametrize("ending", ["success", "timeout"])
def test_ending_by_success_or_by_time_is_no_failure(tmp_path, ending):
    row = evaluate(make_run(tmp_path, "Scripted"), episodes=3, env_kwargs={"ending": ending})
    assert (row["failure_rate"], row["length"], row["final_error"]) == (0, 5, 20)


def test_a_breakdown_is_explained(tmp_path):
    with pytest.warns(UserWarning, match="OverflowError: the valve burst"):
        evaluate(make_run(tmp_path, "Scripted"), episodes=2, env_kwargs={"ending": "raise"})


def test_a_longer_time_limit_takes_effect(tmp_path):
    for env, gain in ((CARTPOLE, BALANCING), ("Pendulum-v1", None), ("Linear", STABLE)):
        run = make_run(tmp_path, env, gain)
        assert evaluate(run, episodes=1, max_episode_steps=300)["length"] == 300


def test_trajectories_hold_every_step_and_sum_to_the_cost(tmp_path):
    run, path = make_run(tmp_path, CARTPOLE, BALANCING), tmp_path / "steps.csv"
    row = evaluate(run, episodes=3, trajectories=path)
    steps = list(csv.DictReader(path.open()))
    assert [(s["episode"], s["step"]) for s in steps[249:251]] == [("0", "249"), ("1", "0")]
    assert sum(float(step["cost"]) for step in steps) == pytest.approx(3 * row["cost"], 1e-5)
    obs = [float(steps[7][f"obs_{i}"]) for i in range(4)]
    assert float(steps[7]["action_0"]) == pytest.approx(lac_core.load_policy(run)(obs)[0], 1e-4)
    assert steps[7]["error_0"] == steps[8]["obs_0"]
    with pytest.raises(lac_core.UsageError, match="exists"):
        evaluate(run, trajectories=path)


def test_another_controller_meets_the_same_episodes_and_is_not_stored(tmp_path):
    run = make_run(tmp_path, "Linear", STABLE)
    row = evaluate(run, episodes=5, controller=lambda obs: -obs @ STABLE.T)
    assert row["algo"] == "controller" and not results.stored([run])
    assert row["cost"] == pytest.approx(evaluate(run, episodes=5)["cost"], 1e-3)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (CARTPOLE, {"env_kwargs": {"pole_lenght": 2}}, "unknown parameter 'pole_lenght'"),
        (CARTPOLE, {"env_kwargs": {"pole_length": -2}}, "must be positive"),
        (CARTPOLE, {"pole_length": 2}, "env_kwargs.pole_length"),
        ("Linear", {"env_kwargs": {"mass": 2}}, "unexpected keyword argument 'mass'"),
        ("Careless", {"env_kwargs": {"dirft": 2}}, "'dirft' changed nothing"),
        (CARTPOLE, {"episodes": 10**9}, "less than or equal to 100000"),
        (CARTPOLE, {"episodes": 10**5, "max_episode_steps": 10**5}, "the limit is"),
        (CARTPOLE, {"magnitude": 3}, "no effect with disturbance = none"),
        (CARTPOLE, {"disturbance": "impulse"}, "needs a magnitude"),
        (CARTPOLE, {"disturbance": "impulse", "magnitude": 1, "at": 250}, "would never come"),
        (CARTPOLE, {"disturbance": "sine", "magnitude": 1}, "needs a period"),
        (GRN, {"disturbance": "action_noise", "magnitude": 1, "weights": [1]}, "action has 3"),
    ],
)
def test_bad_settings_are_refused(tmp_path, env, settings, message):
    with pytest.raises(lac_core.UsageError, match=message):
        evaluate(make_run(tmp_path, env), **settings)


def test_a_careless_plant_takes_a_keyword_that_it_uses(tmp_path):
    run = make_run(tmp_path, "Careless", STABLE)
    assert evaluate(run, episodes=2, env_kwargs={"drift": 1})["final_cost"] > 0.1
