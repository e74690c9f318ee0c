import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lac_envs.analytic.cartpole import CartPole

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)
FEEDBACK = np.array([2.0, 4.0, 45.0, 12.0])


def step_from(state, force, **keywords):
    env = CartPole(**keywords)
    env.reset(options={"state": state})
    _, reward, terminated, _, _ = env.step([force])
    return env.state, reward, terminated


@seeded
@given(
    state=st.lists(st.floats(-3, 3), min_size=4, max_size=4),
    force=st.floats(-20, 20, width=32),
    sizes=st.lists(st.floats(0.1, 4), min_size=3, max_size=3),
)
def test_accelerations_obey_lagranges_equations(state, force, sizes):
    cart, pole, length = sizes
    after, _, _ = step_from(state, force, cart_mass=cart, pole_mass=pole, pole_length=length)
    _, _, angle, spin = state
    moment = pole * length / 2
    coupling = moment * math.cos(angle)
    inertia = [[cart + pole, coupling], [coupling, pole * length**2 / 3]]
    forces = [force + moment * spin**2 * math.sin(angle), moment * 10 * math.sin(angle)]
    np.testing.assert_allclose(inertia @ (after - state)[1::2] / 0.02, forces, atol=1e-9)


def test_semi_implicit_positions_use_the_new_velocities():
    state = np.array([1.0, 0.5, 0.1, -0.2])
    after, _, _ = step_from(state, 5.0, semi_implicit=True)
    np.testing.assert_allclose(after[::2], state[::2] + 0.02 * after[1::2], rtol=1e-14)


@pytest.mark.parametrize("state", [[-10.5, 0, 0, 0], [0, 0, 0.36, 0]])
@pytest.mark.parametrize("terminate", [True, False])
def test_a_step_out_of_bounds_costs_100(state, terminate):
    assert step_from(state, 0.0, terminate=terminate)[1:] == (-100, terminate)


def test_the_limit_itself_is_within_bounds():
    assert step_from([10, 0, 0, 0], 0.0)[1:] == (-1, False)


def test_a_low_cost_ceiling_ends_the_episode():
    assert step_from([0, 0, 0.3, 0], 0.0, max_cost=5)[1:] == (-5, True)


def test_starts_fill_the_published_ranges():
    batch = CartPole().batch(500)
    starts = np.array([batch.reset(slot, seed=slot) for slot in range(500)])
    for extreme in (starts.max(axis=0), -starts.min(axis=0)):
        np.testing.assert_allclose(extreme, [5, 0.2, 0.2, 0.2], rtol=0.03)


def test_linear_feedback_recovers_from_a_kick():
    env = CartPole()
    env.reset(options={"state": [0, 0, 0, 0]})
    observation, costs = env.kick(1), []
    for _ in range(250):
        observation, reward, *_ = env.step([FEEDBACK @ observation])
        costs.append(-reward)
    assert 0.1 < max(costs) < 100
    assert costs[-1] < max(costs) / 100


def test_the_scene_draws_the_state():
    env = CartPole(pole_length=2)
    env.reset(options={"state": [10, 0, math.pi / 6, 0]})
    scene = env.scene()
    lines = {line.name: np.array(line.points) for line in scene.lines}
    np.testing.assert_allclose(lines["pole"], [[10, 0], [11, math.sqrt(3)]])
    assert lines["cart"][:4, 0].mean() == pytest.approx(10)
    low, high = np.transpose([scene.x_limits, scene.y_limits])
    assert all(((low <= points) & (points <= high)).all() for points in lines.values())
