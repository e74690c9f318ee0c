"""A Model as an environment: its parameters, steps, costs, noise and refusals."""

import copy
import dataclasses
import importlib
import math
import pickle
import sys
from functools import cached_property

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pydantic import Field
from scipy.integrate import solve_ivp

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
from lac_envs import Input, ModelError, Observation, State

every_model = pytest.mark.parametrize(
    "kind", [Levitator, Pendulum, BlackBoxPendulum, Linear, Motor, Follower]
)


def step_from(model, state, action):
    model.reset(seed=0, options={"state": state})
    return model.step(action)


@every_model
@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized|not having a spec)")
def test_gymnasiums_checker_passes(kind):
    check_env(kind())


@every_model
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_as_the_original_does(kind, clone):
    model = kind()
    model.reset(seed=1)
    twin = clone(model)
    assert twin.step([1.0])[1] == model.step([1.0])[1]


def test_a_step_solves_the_equation_and_costs_its_weighted_squares():
    model = Levitator(mass=0.06)
    _, reward, *_ = step_from(model, [0.004, -0.03], [1.5])
    exact = solve_ivp(
        lambda t, x: model.derivative(x, [1.5]), (0, 0.005), [0.004, -0.03], rtol=1e-12
    )
    np.testing.assert_allclose(model.state, exact.y[:, -1], rtol=2e-5)
    effort = 0.1 * (1.5 - holding_current(0.06)) ** 2
    assert -reward == pytest.approx(1e4 * model.state[0] ** 2 + effort, rel=1e-9)


def test_rk4_is_of_fourth_order_with_a_force_that_depends_on_time():
    def error(steps):
        forced = variation(Follower, dt=1 / steps, derivative=lambda _, x, u, t: (x[1], t - x[0]))()
        forced.reset(options={"state": [1, 1]})
        for _ in range(steps):
            forced.step([0])
        return abs(forced.state[0] - (1 + math.cos(1)))

    assert error(8) / error(16) == pytest.approx(16, rel=0.1)


def test_euler_takes_one_slope():
    model = variation(Pendulum, integrator="euler")()
    step_from(model, [0.5, 2], [1])
    np.testing.assert_allclose(model.state, [0.6, 2 + 0.05 * (10 * math.sin(0.5) + 0.8)])


def test_an_angle_is_seen_as_cosine_and_sine_and_costs_the_short_way_round():
    model = Pendulum()
    near, far = (step_from(model, [0.3 + turns * math.tau, 1], [0]) for turns in (0, -2))
    assert far[1] == pytest.approx(near[1], rel=1e-12)
    tilt, spin = model.state
    np.testing.assert_allclose(far[0], [math.cos(tilt), math.sin(tilt), spin], rtol=1e-6)
    assert [entry.label for entry in model.observations] == ["cos tilt", "sin tilt", "spin (rad/s)"]


def test_an_episode_fails_past_a_limit_and_is_truncated_at_its_length():
    model = Levitator()
    assert step_from(model, [0.0199, 1], [0])[2:4] == (True, False)
    assert step_from(model, [-0.0199, -1], [0])[2:4] == (True, False)
    model = variation(Pendulum, max_episode_steps=3)()
    model.reset(seed=0)
    assert [model.step(0.0)[2:4] for _ in range(3)] == [(False, False)] * 2 + [(False, True)]


def test_a_models_own_cost_observation_and_failure_are_used():
    class Own(Pendulum):
        def cost(self, x, u):
            return super().cost(x, u) + abs(u[0])

        def observe(self, x):
            return x[1], np.sin(x[0]), 2 * x[1]

        def failed(self, x):
            return x[0] > 0.2

    model, plain = Own(), step_from(Pendulum(), [0.3, 1], [-2])
    observation, reward, failed, *_ = step_from(model, [0.3, 1], [-2])
    np.testing.assert_array_equal(observation, plain[0][[2, 1, 2]] * [1, 1, 2])
    assert (reward, failed) == (pytest.approx(plain[1] - 2), True)
    assert not step_from(model, [0, 0], [0])[2]
    names = [entry.label for entry in model.observations]
    assert names == ["spin (rad/s)", "sin tilt", "observation 2"]
    assert model.max_cost == math.inf


@pytest.mark.parametrize(
    "reference", [Follower.reference, lambda _, t: np.sin(t), lambda _, t: [math.sin(t)]]
)
def test_a_reference_is_observed_and_costs_at_the_time_that_the_step_reaches(reference):
    model = variation(Follower, reference=reference)()
    step_from(model, [0.5, 0], [0])
    observation, reward, _, _, info = model.step([0])
    np.testing.assert_allclose(observation, [0.5, 0, math.sin(0.2)], rtol=1e-6)
    assert -reward == pytest.approx(3 * (0.5 - math.sin(0.2)) ** 2)
    assert info["reference_error"] == pytest.approx([0.5 - math.sin(0.2)])
    assert model.observations[-1].label == "position reference (m)"


def test_max_cost_is_the_dearest_corner_of_the_limits():
    effort = 0.1 * (2.5 - holding_current(0.05)) ** 2
    assert Levitator().max_cost == pytest.approx(1e4 * 0.02**2 + effort)
    assert Pendulum().max_cost == pytest.approx(2 * math.pi**2 + 0.1 * 30**2 + 0.01 * 8**2)
    assert Linear().max_cost == Follower().max_cost == math.inf


@pytest.mark.parametrize(("distribution", "spread"), [("uniform", 3**-0.5), ("normal", 1)])
def test_noise_has_its_size_on_each_state(distribution, spread):
    noisy = variation(Linear, noise=(0.1, 0, 2), noise_distribution=distribution)
    batch = noisy(A=np.zeros((3, 3)), B=np.zeros((3, 1))).batch(100)
    for slot in range(100):
        batch.reset(slot, slot)
    drawn = np.vstack([batch.step(np.zeros((100, 1)))[0] for _ in range(40)])
    np.testing.assert_allclose(drawn.std(axis=0), spread * np.array([0.1, 0, 2]), rtol=0.04)
    assert abs(np.corrcoef(drawn[:, 0], drawn[:, 2])[0, 1]) < 0.05


def test_starts_fill_their_ranges_and_a_state_without_one_starts_at_its_target():
    model = Motor()
    starts = np.array([model.reset(seed=seed)[0] for seed in range(200)])
    np.testing.assert_allclose([starts.min(axis=0), starts.max(axis=0)], [[0, 2], [50, 2]], atol=1)


def test_parameters_take_numpy_numbers_lists_and_pydantic_fields():
    class Rich(Linear):
        gain: float = Field(1.0, gt=0)
        turns: int = 2
        lengths: tuple[float, float] = (1.0, 2.0)
        mode: "str" = "soft"  # noqa: UP037
        ceiling: float = math.inf

    model = Rich(gain=np.float32(2), turns=np.int64(3), lengths=[3, np.int8(4)], A=[[1, 1], [0, 1]])
    assert (model.gain, model.turns, model.lengths, model.plant.gain) == (2, 3, (3, 4), 2)
    assert type(model.gain) is float and model.A.dtype == np.float64
    assert (Rich(ceiling=math.inf).gain, Rich(mode="hard").mode) == (1, "hard")
    for name, value in [("gain", 0), ("turns", 2.5), ("lengths", [1]), ("A", "x"), ("mode", 1)]:
        with pytest.raises(ValueError, match=f"^{name} must be") as refusal:
            Rich(**{name: value})
        assert len(str(refusal.value)) < 120
    with pytest.raises(ValueError, match="unknown parameter 'mas'; choose from mass"):
        Levitator(mas=1)


def test_a_nested_parameter_is_built_from_a_table():
    @dataclasses.dataclass
    class Spring:
        stiffness: float = 1.0

    class Sprung(Follower):
        spring: Spring = Spring()

    assert Sprung(spring={"stiffness": 3}).spring == Spring(3)
    with pytest.raises(ValueError, match=r"^spring must be"):
        Sprung(spring={"stiffness": "high"})


def test_an_assigned_parameter_or_attribute_takes_effect_in_the_same_episode():
    class Windy(Levitator):
        _wind = 0.0

        @cached_property
        def weight(self):
            return 9.81 * self.mass

        def derivative(self, x, u):
            return x[1], self._wind + (self.weight - 4.4e-4 * u[0] ** 2 / 0.03**2) / self.mass

    model, fresh = Windy(), variation(Windy, _wind=1.0)(mass=0.07)
    step_from(model, [0.001, 0], [1])
    model.mass = 0.07
    model.observation()
    model._wind = 1.0
    expected = step_from(fresh, model.state, [1])
    assert model.step([1])[1] == expected[1]
    np.testing.assert_array_equal(model.state, fresh.state)
    with pytest.raises(ValueError, match="mass must be a number"):
        model.mass = "heavy"


def test_a_subclass_may_finish_itself_in_its_own_init():
    class Derived(Levitator):
        def __init__(self, grams=50, **parameters):
            super().__init__(**parameters)
            self.mass = grams / 1000

    assert Derived(grams=70).trim().action == pytest.approx(holding_current(0.07))
    assert Derived(grams=70).variant(grams=40).mass == 0.04
    model = Derived(70)
    assert model.variant().mass == 0.07
    model.mass = 0.03
    assert model.variant().mass == 0.03


def test_an_overridden_step_is_felt_and_never_batched():
    class Gusty(Follower):
        gust = 0.0

        def derivative(self, x, u):
            return x[1], self.gust

        def step(self, action):
            self.gust += 1
            return super().step(action)

    model = Gusty()
    step_from(model, [0, 0], [0])
    model.step([0])
    assert model.state[1] == pytest.approx(0.3)
    restarted = variation(Follower, reset=lambda self, **options: Follower.reset(self, **options))
    assert [kind().batchable for kind in (Follower, Gusty, restarted)] == [True, False, False]
    with pytest.raises(ModelError, match="overrides step or reset"):
        model.batch(2)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"derivative": lambda _, x, u: x[1]}, "1 values for 2 states.*each of tilt, spin"),
        ({"derivative": lambda _, x, u: (*x, 0)}, "3 values for 2 states"),
        ({"derivative": lambda _, x, u: None}, "derivative returns nothing"),
        ({"derivative": lambda _, t, x, u: x}, r"a method derivative\(self, x, u\). It may take t"),
        ({"reference": 3.0}, r"a method reference\(self, t\)"),
        ({"next_state": lambda _, x, u: x}, "and not both"),
        ({"derivative": lambda _, x, u: x + np.random.normal()}, "Declare `noise`"),
        ({"cost": lambda _, x, u: x**2}, "cost gives 2 values. Return their sum"),
        ({"reference": lambda _, t: {"tlit": t}}, "The states are tilt, spin"),
        ({"states": (State("a"), State("b"))}, "has no cost"),
        ({"states": (State("a"), State("a"))}, "two states named 'a'"),
        ({"states": ("a", "b")}, "must declare its states"),
        ({"observations": (Observation("a"),)}, "declares 1 observations, and observes 3"),
        ({"dt": 0}, "dt must be positive"),
        ({"integrator": "rk45"}, "integrator must be 'rk4' or 'euler'"),
        ({"noise": (1, 2, 3)}, "noise gives 3 values for 2 states"),
        ({"__annotations__": {"trim": float}, "trim": 1.0}, "parameter 'trim'.*Rename it"),
    ],
)
def test_a_faulty_model_is_refused_by_its_first_reset(attributes, message):
    with pytest.raises(ModelError, match=message):
        variation(Pendulum, **attributes)().reset(seed=0)


@pytest.mark.parametrize(
    ("kind", "keywords", "message"),
    [
        (State, {"limits": (1, -1)}, "the lower end first"),
        (State, {"limits": 3}, r"limits must be a pair \(low, high\)"),
        (State, {"start": (0, 2), "limits": (0, 1)}, "must lie within limits"),
        (State, {"weight": -1}, "weight must be zero or positive"),
        (Input, {}, "give its range"),
        (Input, {"limits": (0, math.inf)}, "limits must be a finite number"),
        (Input, {"limits": (0, 1), "trim": 2}, "must lie within limits"),
    ],
)
def test_a_faulty_signal_is_refused_by_name(kind, keywords, message):
    with pytest.raises(ModelError, match=f"{kind.__name__} 'a': .*{message}"):
        kind("a", **keywords)


@pytest.mark.parametrize("header", ["", "from __future__ import annotations"])
def test_annotations_may_name_what_only_type_checkers_import(header, tmp_path, monkeypatch):
    (tmp_path / "typed_plant.py").write_text(f"""{header}
from lac_envs import Input, Model, State

class Typed(Model):
    dt = 0.1
    states = (State("x", start=1.0, weight=1),)
    inputs = (Input("u", limits=(-1, 1)),)
    gain: Scalar = 1.0
    rate: float = 0.0

    def derivative(self, x: Vector, u: Vector) -> Vector:
        return (self.gain * u[0] + self.rate,)
""")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "typed_plant", raising=False)
    typed = importlib.import_module("typed_plant").Typed
    model = typed(gain=2.0)
    model.reset(seed=0)
    assert model.step([1.0])[0] == pytest.approx([1.2])
    with pytest.raises(ValueError, match="rate must be"):
        typed(rate="fast")
