"""A termination means what the plant shows it to mean."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lac_core
from evidence.workshop import make_run
from lac_core.config.schema import Settings
from lac_core.evidence.playback import Playback
from lac_core.plants.check import check_plant
from lac_core.plants.source import PlantSource
from support.training import trained

PLANTS = Path(__file__).with_name("ending_plants.py")
SLIDER = f"{PLANTS}:Slider"
#: Policies for the slider: to its goal at 0, nowhere, and into its wall.
ARRIVES, IDLES, CRASHES = np.array([[50.0]]), np.array([[0.0]]), np.array([[-50.0]])


def endings_finding(env=SLIDER, **settings):
    report = check_plant(PlantSource.in_project(Settings(env=env, **settings).in_use()), 20)
    return next(finding for finding in report.findings if finding.check == "endings")


def failure_rate(gain, evidence=None, **settings):
    run = make_run(Path("runs"), SLIDER, gain, **settings)
    return lac_core.evaluate(run, episodes=5, **evidence or {})[0]["failure_rate"]


@pytest.mark.parametrize("key", ["is_success", "success", "goal_reached", "Success"])
def test_a_success_key_tells_an_arrival_from_a_failure(key):
    keywords = {"goal": True, "wall": 2.0, "key": key}
    assert [failure_rate(gain, env_kwargs=keywords) for gain in (ARRIVES, CRASHES)] == [0, 1]
    finding = endings_finding(env_kwargs=keywords)
    assert finding.is_news and f"as an arrival if info[{key!r}] is true" in finding.detail


def test_with_no_sign_it_is_a_failure_unless_the_user_says_otherwise():
    assert failure_rate(ARRIVES, env_kwargs={"goal": True}) == 1
    assert failure_rate(ARRIVES, env_kwargs={"goal": True}, termination="arrival") == 0
    told = {"goal": True, "key": "success"}
    assert failure_rate(ARRIVES, env_kwargs=told, termination="failure") == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"env_kwargs": {"clock": 20, "limit": 0}},
        {"env_kwargs": {"clock": 20, "limit": 0}, "max_episode_steps": 200},
        {"env_kwargs": {"clock": 20, "limit": 20}},
        {"env_kwargs": {"clock": 19, "limit": 20}},
        {"env_kwargs": {"clock": 20, "limit": 0, "key": "success"}},
    ],
)
def test_a_clock_that_terminates_is_a_time_limit(settings):
    run = make_run(Path("runs"), SLIDER, IDLES, **settings)
    (row,) = lac_core.evaluate(run, episodes=5)
    steps = settings["env_kwargs"]["clock"]
    assert (row["failure_rate"], row["length"], run.plant.episode_steps) == (0, steps, steps)
    assert np.isfinite(row["final_cost"])


@pytest.mark.parametrize("limit", [0, 20])
def test_a_plant_may_terminate_both_for_a_fall_and_for_time(limit):
    keywords = {"clock": 20, "limit": limit, "wall": 2.0}
    assert [failure_rate(gain, env_kwargs=keywords) for gain in (IDLES, CRASHES)] == [0, 1]


def test_the_clock_is_read_even_if_no_random_episode_lasts_that_long():
    keywords = {"clock": 60, "limit": 60, "wall": 2.0, "growth": 1.08}
    assert [failure_rate(gain, env_kwargs=keywords) for gain in (ARRIVES / 10, IDLES)] == [0, 1]


def test_evidence_follows_a_clock_that_it_changes_or_first_reaches():
    clocked = {"clock": 20, "limit": 0}
    assert failure_rate(IDLES, {"env_kwargs": {"clock": 12}}, env_kwargs=clocked) == 0
    longer = {"max_episode_steps": 40}
    assert failure_rate(IDLES, longer, env_kwargs=clocked, max_episode_steps=10) == 0


@pytest.mark.parametrize(
    "keywords",
    [
        {"clock": 12, "limit": 20},
        {"clock": 12, "extra": {"success": True}},
        {"clock": 20, "extra": {"crashed": True}},
        {"goal": True, "key": "success", "extra": {"is_success": False}},
        {"goal": True, "key": "success", "extra": {"failed": True}},
    ],
)
def test_conflicting_signs_are_refused_until_the_setting_decides(keywords):
    finding = endings_finding(env_kwargs=keywords)
    assert finding.blocks and "termination=failure|arrival|time_limit" in finding.detail
    assert endings_finding(env_kwargs=keywords, termination="failure").passed


def test_falling_at_once_in_every_episode_is_no_clock():
    finding = endings_finding(env_kwargs={"clock": 2, "limit": 20})
    assert finding.passed and "at step 2," not in finding.detail
    assert failure_rate(IDLES, env_kwargs={"clock": 2, "limit": 20}) == 1


def test_the_learner_looks_past_a_time_limit_and_is_charged_for_no_arrival():
    def last_rows(**keywords):
        changes = {"horizon": "inf", "after_failure": "worst", "epochs": 1}
        replay = trained(env=SLIDER, env_kwargs=keywords, **changes).replay
        ends = replay.rows[0][replay.rows[0, :, replay.ended] == 1]
        return ends[:, replay.terminated], ends[:, replay.cost]

    terminated, costs = last_rows(clock=20, limit=0)
    assert len(costs) == 5 and not terminated.any() and costs.max() < 3
    terminated, costs = last_rows(goal=True, key="success", start=0.15)
    assert terminated.any() and costs.max() < 3
    assert last_rows(goal=True, start=0.15)[1].max() > 3


def test_mountain_cars_flag_is_an_arrival():
    run = make_run(Path("runs"), "MountainCarContinuous-v0", np.array([[0.0, -1e4]]))
    (row,) = lac_core.evaluate(run, episodes=5)
    assert row["failure_rate"] == 0 and row["length"] < 200
    assert gymnasium.spec("MountainCarContinuous-v0").max_episode_steps == 999


def test_replay_calls_an_arrival_an_arrival():
    keywords = {"goal": True, "key": "success"}
    playback = Playback(make_run(Path("runs"), SLIDER, ARRIVES, env_kwargs=keywords))
    try:
        playback.reset(1)
        assert playback.step(20).frames[-1].ending == "arrived"
    finally:
        playback.close()


@pytest.mark.parametrize("resets_data", [True, False])
def test_a_blow_up_in_mujoco_is_a_counted_failure(resets_data):
    stiff = {"env": f"{PLANTS}:Spring", "env_kwargs": {"resets_data": resets_data}}
    assert trained(epochs=1, **stiff).history[0][0]["test_failures"] == 2
    run = make_run(Path("runs"), **stiff)
    assert lac_core.evaluate(run, episodes=50)[0]["failure_rate"] == 1
    assert lac_core.evaluate(run, episodes=5, env_kwargs={"stiffness": 1})[0]["failure_rate"] == 0


def test_training_charges_a_failed_test_as_eval_does():
    priced = {"env": SLIDER, "env_kwargs": {"wall": 0.2, "price": 4.0}, "epochs": 1}
    priced["termination"] = "failure"
    (row,) = trained(**priced).history[0]
    assert (row["test_length"], row["test_failure_charge"]) == (1, 19 * 4)
    unpriced = priced | {"env_kwargs": {"wall": 0.2}}
    assert trained(**unpriced).history[0][0]["test_failure_charge"] is None
