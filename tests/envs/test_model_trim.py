import math

import numpy as np
import pytest

from envs.making import make
from envs.models import (
    BlackBoxPendulum,
    Follower,
    Levitator,
    Linear,
    Motor,
    Pendulum,
    holding_current,
    variation,
)
from lac_envs import Input, ModelError, State

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("mass", [1e-4, 0.05, 0.3])
@pytest.mark.parametrize("limits", [(0, 2.5), (-2.5, 2.5), (0, 1000)])
def test_the_levitator_is_held_by_the_current_that_its_weight_needs(mass, limits):
    state, action = variation(Levitator, inputs=(Input("i", limits=limits),))(mass=mass).trim()
    assert state.tolist() == [0, 0]
    assert abs(action[0]) == pytest.approx(holding_current(mass), rel=1e-10)


@pytest.mark.parametrize("kind", [Pendulum, BlackBoxPendulum])
def test_a_target_off_zero_needs_a_torque(kind):
    states = (State("tilt", weight=1, target=0.5, angle=True), State("spin"))
    assert variation(kind, states=states)().trim().action == pytest.approx(-10 * math.sin(0.5))


def test_a_discrete_model_rests_where_its_state_repeats():
    states = (State("a", weight=1, target=2), State("b", target=None))
    state, action = variation(Linear, states=states)().trim()
    np.testing.assert_allclose([*state, *action], [2, -1, -0.2])


def test_an_open_target_follows_from_the_others():
    state, action = Motor().trim()
    np.testing.assert_allclose([*state, *action], [100, 2, 13])


def test_a_target_that_should_be_open_is_refused_with_that_remedy():
    with pytest.raises(ModelError, match=r"speed still changes by -200 rad/s.*target=None"):
        Motor(current_target=0).reset(seed=0)


def test_a_target_beyond_the_inputs_reach_is_refused_by_the_first_reset():
    with pytest.raises(ModelError, match=r"current = 2.5 A, speed still .* limits of current"):
        Levitator(mass=0.32).reset(seed=0)


def test_a_target_outside_the_limits_or_the_equations_is_refused():
    outside = (State("drop", limits=(0.01, 0.05), weight=1), State("speed"))
    with pytest.raises(ModelError, match="drop = 0 lies outside its limits"):
        variation(Levitator, states=outside)().reset(seed=0)
    singular = (State("drop", target=-0.03, weight=1), State("speed"))
    with pytest.raises(ModelError, match=r"the change of speed is (nan|-inf)"):
        variation(Levitator, states=singular)().reset(seed=0)


def test_a_stated_trim_stands_as_long_as_the_target_can_be_reached():
    nominal = variation(Levitator, inputs=(Input("current", limits=(0, 2.5), weight=1, trim=1),))
    model = nominal(mass=0.08)
    assert model.trim().action.tolist() == [1]
    assert model.linearise([0, 0], [1.25]).cost == pytest.approx(0.0625, abs=1e-5)
    with pytest.raises(ModelError, match="cannot rest"):
        nominal(mass=1).trim()


def test_equal_inputs_share_the_load():
    rotors = (Input("left", limits=(0, 10)), Input("right", limits=(0, 10)))
    lifted = variation(Levitator, inputs=rotors, derivative=lambda _, x, u: (x[1], 7 - u.sum()))
    np.testing.assert_allclose(lifted().trim().action, [3.5, 3.5], rtol=1e-6)


def test_a_model_with_its_own_cost_and_no_target_needs_no_trim():
    model = variation(Levitator, cost=lambda _, x, u: x[1] ** 2)(mass=1)
    model.reset(seed=0)
    assert model.step([1])[1] < 0
    with pytest.raises(ModelError, match="cannot rest"):
        model.trim()


@pytest.mark.parametrize("model", [Follower(), make("lac/GRN-v0")], ids=["own", "built in"])
def test_a_tracking_model_has_no_trim(model):
    assert model.tracks
    with pytest.raises(ModelError, match=r"has no trim: it tracks reference\(t\)"):
        model.trim()
