"""LQR is the textbook's, for a Model and for a black box, in any units."""

from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import expm, solve_discrete_are

from envs.models import holding_current
from evidence.plants import A, B
from evidence.workshop import PLANTS
from lac_core.config.schema import validate
from lac_core.controllers.lqr import design_lqr, lqr_designs
from lac_core.plants.check import check_plant
from lac_core.plants.dynamics import NotLinearisableError
from lac_core.plants.episodes import Episodes
from lac_core.plants.setup import PlantSetup
from lac_core.plants.source import PlantSource

OWN = Path(__file__).with_name("black_boxes.py")
MODELS = Path(__file__).parents[1] / "envs" / "models.py"


def setup_of(env, **keywords):
    settings = validate({"env": env, "env_kwargs": keywords}).in_use()
    profile = check_plant(PlantSource.in_project(settings), 5).profile
    return PlantSetup.of(PlantSource.in_project(settings), profile)


def only_design(setup):
    (design,) = lqr_designs(setup)
    return design.policy(setup.profile)


def gain_of(policy, at, step=1e-6):
    nudged = np.asarray(at, float) + step * np.eye(len(at))
    return -(policy.act(nudged) - policy.act(np.array([at], float))).T / step


def textbook(a, b, q, r):
    """For a cost on the next state."""
    p = solve_discrete_are(a, b, q, r)
    return np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a), p - q


def test_a_model_gets_the_regulator_of_its_exact_linearisation():
    policy = only_design(setup_of(f"{MODELS}:Levitator", mass=0.06))
    current = holding_current(0.06)
    slopes = np.array([[0, 1, 0], [2 * 9.81 / 0.03, 0, -2 * 9.81 / current], [0, 0, 0]])
    a, b = np.hsplit(expm(0.005 * slopes)[:2], [2])
    gain, value = textbook(a, b, np.diag([1e4, 0]), 0.1 * np.eye(1))
    assert policy([0, 0]) == pytest.approx([current])
    assert gain_of(policy, [0, 0]) == pytest.approx(gain, rel=1e-4)
    start = np.array([0.002, -0.03])
    assert policy.lyapunov(start) == pytest.approx(start @ value @ start, rel=1e-4)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_a_black_box_gets_it_at_its_cheapest_equilibrium_far_from_every_start(unit):
    policy = only_design(setup_of(f"{OWN}:SetPoint", unit=unit))
    target = np.array([8.0, -2.0])
    assert policy.act(unit * target[None])[0] == pytest.approx([-0.4], abs=1e-4)
    gain, _ = textbook(A, B, np.eye(2), 0.3 * np.eye(1))
    assert gain_of(policy, unit * target, unit * 1e-4) * unit == pytest.approx(gain, rel=1e-3)


def test_only_an_input_without_a_weight_has_one_tuned():
    assert len(lqr_designs(setup_of(f"{PLANTS}:Linear"))) > 10
    setup = setup_of("lac/CartPole-v0")

    def cost(policy):
        with setup.batch(100) as envs:
            episodes = Episodes(envs, policy, range(100))
            while episodes.running.any():
                episodes.step()
        return episodes.cost.sum()

    assert cost(design_lqr(setup)) < 0.97 * cost(lqr_designs(setup)[0].policy(setup.profile))


def test_gymnasiums_pendulum_is_held_upright_and_not_where_it_hangs():
    policy = design_lqr(setup_of("Pendulum-v1"))
    assert policy([1, 0, 0]) == pytest.approx([0], abs=1e-3)
    assert policy([np.cos(0.1), np.sin(0.1), 0]) < -0.5


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ("lac/GRN-v0", "moving reference"),
        (f"{OWN}:HalfSeen", "do not show the whole state"),
        (f"{OWN}:Unsteerable", "no linear feedback"),
    ],
)
def test_a_plant_that_has_none_is_told_why(env, why):
    with pytest.raises(NotLinearisableError, match=why):
        design_lqr(setup_of(env))
