import math

import casadi
import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from envs.making import make
from envs.models import BlackBoxPendulum, Follower, Levitator, Linear, Pendulum, variation
from lac_core import errors
from lac_core.controllers.mpc import Mpc
from lac_core.controllers.planning.symbolic import RULES
from lac_core.errors import UsageError
from lac_envs import Input, State
from lac_envs.modelling.graph import NUMPY
from studies.thesis.references import regenerate, summary

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def nothing_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def closed_loop(model, starts, steps, horizon=None):
    """States, actions and failures, each [step, episode, …]."""
    controller, batch = Mpc(model, horizon), model.batch(len(starts))
    obs = np.array([batch.reset(slot, slot, {"state": x}) for slot, x in enumerate(starts)])
    controller.reset(len(starts))
    history = []
    for _ in range(steps):
        action = controller.act(obs)
        obs, _, failed = batch.step(action)
        history.append((batch.state.copy(), action, failed))
    return [np.array(part) for part in zip(*history, strict=True)]


@pytest.mark.parametrize("operation", NUMPY)
def test_casadi_means_by_each_operation_what_numpy_does(operation):
    count = 3 if operation == "where" else getattr(NUMPY[operation], "nin", 1)
    for values in ([0.25, 0.75, 2.0], [0.75, 0.0, 2.0], [0.5, 0.5, 2.0], [0.0, -1.0, 2.0]):
        with np.errstate(all="ignore"):
            expected = float(NUMPY[operation](*values[:count]))
        found = float(RULES[operation](*map(casadi.SX, values[:count])))
        assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("horizon", [1, 7])
def test_within_its_limits_it_is_lqr_on_a_linear_plant(horizon):
    a, b, weights = Linear.A, Linear.B, np.diag([1.0, 2.0])
    # The cost is of the state that a step reaches, which changes the total by a constant.
    p = solve_discrete_are(a, b, weights, [[0.5]])
    gain = np.linalg.solve(0.5 + b.T @ p @ b, b.T @ p @ a)
    states = np.array([[1.0, -0.5], [0.25, 2.0]])
    controller = Mpc(Linear(), horizon)
    controller.reset(2)
    np.testing.assert_allclose(controller.act(states), -states @ gain.T, rtol=1e-4)


def test_two_steps_ahead_are_enough_to_hold_the_levitator():
    states, actions, failed = closed_loop(Levitator(), [[0.008, 0.05], [-0.008, 0]], 60, horizon=2)
    assert not failed.any() and np.abs(states[-1, :, 0]).max() < 1e-6
    assert actions.min() >= 0 and actions.max() <= 2.5


def test_five_steps_ahead_are_enough_to_balance_the_pole_as_well_as_lqr():
    row = summary(regenerate("cartpole", count=1, horizon=5))
    assert row["failures"] == 0 and float(row["ratio"]) < 1


def test_it_swings_up_a_pendulum_that_it_cannot_lift_directly():
    hanging = (State("tilt", start=(-3.2, 3.2), weight=2, angle=True), Pendulum.states[1])
    states, actions, _ = closed_loop(variation(Pendulum, states=hanging)(), [[-2.5, 0]], 90)
    assert math.cos(states[-1, 0, 0]) > 0.9999
    assert np.abs(actions).max() == pytest.approx(8, rel=1e-4)


def slow_mover(speed_limit):
    states = (State("position", start=(-4, 4), weight=1), State("speed", limits=speed_limit))
    inputs = (Input("force", limits=(-5, 5), weight=0.001),)
    motion = lambda _, x, u: x + 0.1 * np.array([x[1], u[0]])  # noqa: E731
    return variation(Linear, states=states, inputs=inputs, next_state=motion)()


def test_it_rides_a_state_limit_without_passing_it():
    free, _, _ = closed_loop(slow_mover((-100, 100)), [[4, 0]], 30)
    held, _, failed = closed_loop(slow_mover((-1, 1)), [[4, 0], [-4, 0]], 60)
    assert np.abs(free[:, :, 1]).max() > 2
    assert not failed.any() and np.abs(held[:, :, 1]).max(axis=0) == pytest.approx(1, abs=1e-3)
    assert np.abs(held[-1, :, 0]).max() < 0.01


def test_from_beyond_a_limit_it_returns_as_fast_as_it_can():
    _, actions, failed = closed_loop(slow_mover((-1, 1)), [[-4, 2.9]], 8)
    assert actions[:3, 0, 0] == pytest.approx(-5, abs=1e-4)
    assert failed[:, 0].tolist() == [True] * 3 + [False] * 5


def test_it_follows_a_reference_on_its_own_clock():
    model = Follower()
    states, actions, _ = closed_loop(model, [[0.5, 0]], 40)
    np.testing.assert_allclose(states[20:, 0, 0], np.sin(0.1 * np.arange(21, 41)), atol=1e-3)
    controller, first = Mpc(model), [[0.5, 0, 0]]
    for _ in range(2):
        controller.reset(1)
        assert controller.act(first).tobytes() == actions[0].tobytes()
        controller.act(first)


def test_an_episode_does_not_depend_on_its_neighbours_however_wild():
    alone, among = Mpc(Levitator(), 5), Mpc(Levitator(), 5)
    among.reset(5)
    for row in ([0.005, 0.0], [0.004, -0.1], [0.003, -0.1]):
        rows = [[np.nan, 0], [-0.03, 0], row, [1e308, -1e30], row]
        actions = among.act(rows, running=[True, True, True, True, False])
        assert actions[2].tobytes() == alone.act([row]).tobytes()
        assert ((actions >= 0) & (actions <= 2.5)).all()
        assert actions[4] == actions[0] == pytest.approx(Levitator().trim().action)


def test_a_scaled_and_mixed_observation_gives_the_same_control():
    def observe(_, x):
        return np.sign(x[0]), 1e3 * x[0] - 2, x[0] ** 2, x[1] + 10 * x[0]

    plain = closed_loop(Levitator(), [[0.005, 0.02]], 5)[1]
    mixed = closed_loop(variation(Levitator, observe=observe)(), [[0.005, 0.02]], 5)[1]
    np.testing.assert_allclose(mixed, plain, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (variation(Levitator, observe=lambda _, x: x[0])(), "Levitator does not give speed\\."),
        (variation(Pendulum, observe=lambda _, x: (np.sin(x[0]), x[1]))(), "not give tilt\\."),
        (variation(Pendulum, observe=lambda _, x: np.tanh(x))(), "not give tilt, spin\\."),
        (make("lac/Ex3EKF-v0", hide_state=True), "does not give angle, spin\\."),
        (BlackBoxPendulum(), r"models.py, line \d+ calls math.sin. Use np.sin"),
    ],
)
def test_a_model_that_it_cannot_plan_with_is_refused_by_name(model, message):
    with pytest.raises(UsageError, match=message):
        Mpc(model)


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match="mpc extra"):
        Mpc(Levitator())


@pytest.mark.parametrize("task", ["grn", "compgrn"])
def test_it_comes_within_two_percent_of_the_best_known_cost(task):
    row = summary(regenerate(task, count=1, horizon=15))
    assert row["failures"] == 0 and float(row["ratio"]) == pytest.approx(1, abs=0.02)
