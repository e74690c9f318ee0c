from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

import lac_core
from evidence.plants import A, B
from evidence.workshop import BALANCING, CARTPOLE, GRN, STABLE, UNSTABLE, make_run, random_network
from lac_core.evidence import results
from lac_core.evidence.audit.decay import Descent
from lac_core.evidence.audit.recovery import FAILS, RECOVERS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LOOP = A - B @ STABLE
#: L = xᵀ P x is all the cost to come, so it falls by exactly the cost of each step.
COST_TO_COME = solve_discrete_lyapunov(LOOP.T, LOOP.T @ LOOP)
#: Few episodes, and a limit that they can meet.
QUICK = {"episodes": 40, "max_failure": 0.1}


def audit(run, **settings):
    (row,) = lac_core.audit(run, **QUICK | settings)
    return row


def details(run):
    return results.stored([run], "audit")[0].findings.details


def radius(gain):
    return np.abs(np.linalg.eigvals(A - B @ gain)).max()


def test_a_stable_loop_is_supported_with_its_known_margin_and_radius(tmp_path):
    (row,) = lac_core.audit(make_run(tmp_path, "Linear", STABLE, p=0.4 * COST_TO_COME))
    assert row["verdict"] == "supported"
    assert (row["margin"], row["margin_low"]) == pytest.approx((0.4, 0.4), 1e-3)
    assert "short of the trained α₃ = 1" in row["reasons"]
    assert row["spectral_radius"] == pytest.approx(radius(STABLE), abs=1e-5)
    assert row["failure_rate_high"] == pytest.approx(1 - 0.05 ** (1 / 300))
    assert row["recovered"] == 1


def test_l_wandering_in_its_rounding_is_no_rise():
    # One true rise and three falls, then values a billion times smaller than the first.
    levels = np.array([8, 9, 4, 1, 1e-9, 2e-9, 1e-9, 2e-9])[:, None, None]
    episode = {"length": np.array([7]), "failed": np.array([False]), "cost": np.ones((7, 1))}
    descent = Descent(lambda obs: obs[:, 0], lambda cost: cost)
    descent.add(SimpleNamespace(obs=levels, taken=lambda: np.ones((7, 1), bool), **episode))
    assert descent.row()["l_rises"] == 1 / 4


def test_l_never_rises_and_keeps_its_known_ratio_to_the_cost(tmp_path):
    run = make_run(tmp_path, "Linear", STABLE, p=COST_TO_COME)
    row = audit(run, episodes=300, max_episode_steps=12, map_axes=[0])
    ratios = np.linalg.eigvals(np.linalg.solve(LOOP.T @ LOOP, COST_TO_COME))
    assert row["l_rises"] == 0
    assert (row["l_over_c_min"], row["l_over_c_max"]) == pytest.approx(sorted(ratios), 0.05)


def test_the_margin_is_about_the_cost_of_training(tmp_path):
    run = make_run(tmp_path, "Linear", STABLE, p=COST_TO_COME, cost_scale=4)
    assert audit(run, map_axes=[0])["margin"] == pytest.approx(0.25, 1e-3)


def test_an_unstable_loop_is_refuted(tmp_path):
    row = audit(make_run(tmp_path, "Linear", UNSTABLE, p=np.eye(2)), map_axes=[0])
    assert row["verdict"] == "refuted" and row["margin"] < 0
    assert row["spectral_radius"] == pytest.approx(1.05, abs=1e-4)


@pytest.mark.parametrize(("gain", "verdict"), [(0.2, "refuted"), (0.274, "inconclusive")])
def test_the_radius_alone_stands_against_a_divergence_too_slow_to_see(tmp_path, gain, verdict):
    gains = np.array([[gain, 0.9]])
    row = audit(make_run(tmp_path, "Linear", gains), floor=1e6, map_axes=[0])
    assert radius(gains) > 1 and row["verdict"] == verdict
    assert row["spectral_radius"] == pytest.approx(radius(gains), abs=2e-4)


def test_an_offset_equilibrium_is_found_through_an_assignable_state(tmp_path):
    run = make_run(tmp_path, "Assignable", STABLE / 2, env_kwargs={"drift": 0.3})
    row = audit(run, map_axes=[1])
    rest = np.linalg.solve(np.eye(2) - LOOP, [0, 0.3])
    assert details(run)["equilibrium"]["state"] == pytest.approx(rest, abs=1e-3)
    assert row["spectral_radius"] == pytest.approx(radius(STABLE), abs=1e-2)
    assert row["floor"] == pytest.approx(rest @ rest, 1e-2)
    assert row["verdict"] == "refuted"


def test_the_map_shows_exactly_the_starts_that_hit_the_wall(tmp_path):
    run = make_run(tmp_path, "Linear", STABLE, env_kwargs={"wall": 1.5})
    audit(run, max_episode_steps=30)
    recovery = details(run)["recovery"]
    states = np.stack(np.meshgrid(*recovery["values"]), axis=-1)
    peaks = np.max([abs(states @ np.linalg.matrix_power(LOOP, k)[0]) for k in range(1, 30)], 0)
    assert recovery["outcomes"] == np.where(peaks > 1.5, FAILS, RECOVERS).tolist()
    assert 0.1 < np.mean(peaks > 1.5) < 0.9


def test_a_noisy_loop_has_its_known_floor_and_is_not_linearised(tmp_path):
    row = audit(make_run(tmp_path, "Linear", STABLE, env_kwargs={"noise": 0.03}), episodes=200)
    floor = np.trace(solve_discrete_lyapunov(LOOP, 0.03**2 * np.eye(2)))
    assert row["floor"] == pytest.approx(floor, 0.1)
    assert (row["verdict"], row["spectral_radius"], row["margin"]) == ("supported", None, None)


@pytest.mark.parametrize(
    ("keywords", "settings", "verdict", "reason"),
    [
        ({}, {}, "supported", "not growing"),
        ({"floor": 0.2}, {}, "refuted", "at least 21.1 % of the early cost"),
        ({"floor": 0.2}, {"max_late_share": 0.25}, "supported", "at most 21.1 %"),
        ({"start": 0, "floor": 0.2}, {"floor": 0.3}, "supported", "accepted floor 0.3"),
        ({"start": 0}, {}, "inconclusive", "nothing to decay"),
        ({"creep": 1e-4}, {}, "inconclusive", "still rising"),
        ({"creep": 1e-4}, {"max_growth": 0.5}, "inconclusive", "still rising"),
        ({"floor": -0.5}, {}, "inconclusive", "at least 0"),
        ({"ending": "fail", "share": 0.5}, {}, "refuted", "probability is at least"),
        ({"ending": "fail", "share": 0.1}, {}, "inconclusive", "More episodes"),
        ({"ending": "fail"}, {}, "refuted", "40 of 40"),
        ({}, {"max_failure": 0.01}, "inconclusive", "It takes 299 episodes"),
        ({}, {"episodes": 29}, "inconclusive", "too few"),
    ],
)
def test_verdicts_follow_the_limits(tmp_path, keywords, settings, verdict, reason):
    row = audit(make_run(tmp_path, "Scripted"), env_kwargs=keywords, **settings)
    assert row["verdict"] == verdict and reason in row["reasons"]


@pytest.mark.parametrize(
    ("costs", "reason"),
    [
        ([1] * 2 + [0.01] * 18 + [0.9] * 8 + [0.01] * 12, "comes back to 0.9"),
        ([1, 999] + [5] * 38, "not small beside the first step's 1"),
    ],
    ids=["a hard phase before the final window", "a wild transient"],
)
def test_a_low_late_share_does_not_support_bad_tracking(tmp_path, costs, reason):
    row = audit(make_run(tmp_path, "Replayed"), env_kwargs={"costs": costs})
    assert row["late_share_high"] < 0.1
    assert row["verdict"] == "inconclusive" and reason in row["reasons"]


def test_a_longer_episode_leaves_the_early_cost_as_it_was(tmp_path):
    run = make_run(tmp_path, "Scripted", env_kwargs={"floor": 0.05})
    usual, longer = audit(run), audit(run, max_episode_steps=400)
    assert usual["early_cost"] == longer["early_cost"] == pytest.approx(0.8)
    assert longer["verdict"] == "supported"


@pytest.mark.parametrize(("gain", "verdict"), [(0.2, "refuted"), (0.5, "inconclusive")])
def test_a_weak_tracker_is_not_supported_although_its_l_falls(tmp_path, gain, verdict):
    # Light on the first gene alone, when its protein is low; L is the squared error.
    weights, biases = np.zeros((8, 6), np.float32), np.full((1, 6), -9, np.float32)
    weights[-1, 0], biases[0, 0] = -gain, -1.5
    run = make_run(tmp_path, GRN, actor=[(weights, biases)], p=np.diag([1e-9] * 7 + [1]))
    row = audit(run, episodes=100)
    assert row["failure_rate"] == 0 and row["margin_low"] > 0
    assert row["verdict"] == verdict


def test_decay_alone_does_not_support_lac_if_l_does_not_fall(tmp_path):
    row = audit(make_run(tmp_path, "Scripted", p=np.eye(1)))
    assert (row["verdict"], row["margin"]) == ("inconclusive", 0)


def test_falling_l_does_not_support_a_loop_that_settles_high(tmp_path):
    run = make_run(tmp_path, "Linear", STABLE, p=np.diag([1e-6, 1]), env_kwargs={"drift": 0.25})
    row = audit(run, map_axes=[0])
    assert row["margin_low"] > 0 and row["verdict"] == "refuted"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("env", "obs", "actions"), [(CARTPOLE, 4, 1), (GRN, 8, 3), ("lac/CompGRN-v0", 10, 4)]
)
def test_an_untrained_policy_is_never_supported(tmp_path, env, obs, actions, seed):
    rng = np.random.default_rng(seed)
    actor = random_network([obs, 16, 16, 2 * actions], rng)
    run = make_run(tmp_path, env, actor=actor, critic=random_network([obs + actions, 16, 8], rng))
    assert audit(run)["verdict"] != "supported"
    # Nor as SAC, where no margin stands in the way.
    assert audit(make_run(tmp_path, env, actor=actor))["verdict"] != "supported"


def test_cartpole_is_linearised_and_a_moving_reference_is_not(tmp_path):
    run = make_run(tmp_path, CARTPOLE, BALANCING)
    (row,) = lac_core.audit(run, episodes=300, max_episode_steps=600)
    # The textbook linearisation, for a half length of 0.5 m.
    inertia, coupling = 0.5 * (4 / 3 - 0.1 / 1.1), 0.05 / 1.1
    angular = np.array([0, 0, 10, 0]) / inertia + BALANCING[0] / 1.1 / inertia
    rates = [[0, 1, 0, 0], -BALANCING[0] / 1.1 - coupling * angular, [0, 0, 0, 1], angular]
    expected = np.abs(np.linalg.eigvals(np.eye(4) + 0.02 * np.array(rates))).max()
    assert row["spectral_radius"] == pytest.approx(expected, abs=1e-6)
    assert row["verdict"] == "supported" and details(run)["recovery"]["axes"] == [0, 2]
    assert "moving reference" in audit(make_run(tmp_path, GRN))["reasons"]


def test_a_condition_takes_the_verdict_of_its_worst_seed(tmp_path):
    for seed, gain in enumerate([STABLE, UNSTABLE, STABLE]):
        make_run(tmp_path, "Linear", gain, seed=seed)
    row = audit(tmp_path, pool=True, map_axes=[0])
    assert (row["verdict"], row["supported"], row["refuted"]) == ("refuted", 2, 1)
