"""What can be traced gives NumPy's results and exact derivatives; the rest names its line."""

import inspect
import math
from math import cos

import numpy as np
import pytest
from numpy import array, zeros
from scipy.special import erf

from envs.making import make
from envs.models import Levitator, Linear, Pendulum, holding_current, variation
from lac_envs import Input, Model, State, TraceError
from lac_envs.modelling.graph import NUMPY, in_order, walk

pytestmark = pytest.mark.filterwarnings("error")
MATRIX = np.array([[0.5, -1.0], [2.0, 0.0]])


class Blank(Model):
    dt = 0.1
    states = (State("a", start=(0.2, 0.6)), State("b", start=(0.2, 0.6)))
    inputs = (Input("u", limits=(-1, 1)),)

    def cost(self, x, u):
        return np.sum(x**2)

    def helper(self, value):
        return np.array([value, 1.0], dtype=float)


def filled(self, x, u):
    result = np.zeros(2)
    result[0] = x[1] * u[0]
    result += MATRIX @ x
    return result


def in_place(self, x, u):
    x *= 2
    x[0] += u[0]
    like = np.zeros_like(x)
    like[:] = x[::-1]
    return like


def inertia(x):
    matrix = zeros((2, 2))
    matrix[0], matrix[1] = (2 + np.cos(x[0]), x[1]), (x[1], 3)
    return matrix


TRACEABLE = [
    filled,
    in_place,
    lambda _, x, u: [x[1], 9.81],
    lambda _, x, u: np.array([x[1], -x[0] + u[0]]),
    lambda _, x, u: np.array([[x[1]], [u[0] * x[0]]]),
    lambda _, x, u: (x[1].item(), u - x[0]),
    lambda _, x, u: MATRIX @ x + np.ones((2, 1)) @ u,
    lambda _, x, u: MATRIX.dot(x) * np.dot(x, x) + x @ MATRIX @ x,
    lambda _, x, u: np.clip(3 * x - 1, -0.2, 0.4) + np.clip(u[0], None, 0.1) + x.clip(0.4, 0.5),
    lambda _, x, u: np.where(x > 0.4, x**2, -x) + np.where((x[0] < 0.5) & ~(u[0] >= 0), 1, x[1]),
    lambda _, x, u: np.maximum(np.array([x[0], u[0]]), 0.3) + np.minimum(x, u),
    lambda _, x, u: (abs(u[0]) * np.sign(x[0] - 0.4), np.abs(x - 0.4).max() + np.min(x)),
    lambda _, x, u: ((x[0] > 0.4) * x[1], np.any(x > 0.5) * u[0] + (x < 0.5).all()),
    lambda _, x, u: np.exp(x) * np.log(x) + np.sqrt(x) + np.tan(x) + np.tanh(x * u),
    lambda _, x, u: np.arcsin(x) + np.arccos(x) ** 2 + np.arctan(x) * np.arctan2(x, u + 2),
    lambda _, x, u: np.sinh(x) / np.cosh(u) + np.log10(x) + np.log1p(x) + np.expm1(x),
    lambda _, x, u: x**3 + x**4 + x**-1 + x**1.7 + 2**x + x[0] ** x[1] + np.cbrt(x - 1),
    lambda _, x, u: (5 * x % 0.7 + np.floor(4 * x) + np.ceil(4 * x)) * np.hypot(*x),
    lambda _, x, u: np.deg2rad(x) + np.heaviside(u, 0.5) + np.copysign(x, u),
    lambda _, x, u: x * np.linalg.norm(x) + np.polyval([1, 2, 3], x[0]) + x.sum() + np.mean(x),
    lambda _, x, u: np.interp(x, [0.25, 0.35, 0.5], [1, -1, 2]),
    lambda _, x, u: np.hstack([x[1:], np.sin(u)]) + np.concatenate([u, x[:1]]) + np.r_[x[1], 0],
    lambda _, x, u: np.cross(np.append(x, u), [1, 2, 3])[:2] + np.diag(x) @ x,
    lambda _, x, u: np.linalg.solve(inertia(x), array([u[0], 1])) + np.linalg.inv(inertia(x)) @ x,
    lambda _, x, u: np.linalg.solve(np.array([[0, 1 + x[0]], [2, x[1]]]), x),
    lambda self, x, u: np.sin(self.helper(x[0])) + np.asarray(x, dtype=np.float64),
    lambda self, x, u: x * math.sqrt(self.dt) if self.dt > 0 else None,
]


def differences(function, point, step):
    slopes = [function(point + nudge) - function(point - nudge) for nudge in step * np.eye(3)]
    return np.moveaxis(slopes, 0, -1) / (2 * step)


@pytest.mark.parametrize("equations", TRACEABLE, ids=lambda f: f.__code__.co_firstlineno)
def test_a_trace_has_numpys_values_and_their_derivatives(equations):
    model = variation(Blank, next_state=equations)()

    def step(point):
        values = equations(model, point[:2].copy(), point[2:].copy())
        return np.hstack(list(values))

    def slope_of_cost(point):
        return differences(lambda at: np.sum(step(at) ** 2), point, 1e-5)

    for point in np.array([[0.31, 0.57, -0.5], [0.53, 0.22, 0.75]]):
        model.reset(options={"state": point[:2]})
        model.step(point[2:])
        linear = model.linearise(point[:2], point[2:])
        np.testing.assert_allclose([model.state, linear.next_state], [step(point)] * 2, rtol=1e-12)
        jacobian = np.hstack([linear.A, linear.B])
        np.testing.assert_allclose(jacobian, differences(step, point, 1e-6), rtol=1e-6, atol=1e-8)
        np.testing.assert_allclose(linear.gradient, slope_of_cost(point), rtol=1e-6, atol=1e-7)
        curvature = differences(slope_of_cost, point, 1e-4)
        np.testing.assert_allclose(linear.hessian, curvature, rtol=1e-4, atol=1e-4)


def test_the_examples_use_every_operation():
    graphs = [variation(Blank, next_state=equations)().graph() for equations in TRACEABLE]
    graphs.append(make("lac/GRN-v0").graph())
    outputs = [term for graph in graphs for term in (*graph.next_state, graph.cost)]
    assert {node.operation for node in in_order(outputs)} == {*NUMPY, "symbol"}


def branching(self, x, u):
    if x[0] > 0.4:
        return x
    return -x


@pytest.mark.parametrize(
    ("equations", "advice"),
    [
        (branching, "branches on a value. Use np.where"),
        (lambda _, x, u: (x[0] if u[0] > 0 else 0, 1), "branches on a value. Use np.where"),
        (lambda _, x, u: (np.cos(x[0]), math.sin(x[1])), "calls math.sin. Use np.sin"),
        (lambda _, x, u: (1, 2 * cos(x[1])), "calls cos. Use np.cos"),
        (lambda _, x, u: (math.atan2(*x), 0), "calls math.atan2. Use np.arctan2"),
        (lambda _, x, u: (max(x[0], 0.4), 0), "calls max. Use np.maximum"),
        (lambda _, x, u: (min(x), 0), "calls min. Use np.minimum"),
        (lambda _, x, u: (x[0] > 0 and x[1] > 0, 0), "`and`, `or` and `not` as &, | and ~"),
        (lambda _, x, u: (float(u[0]), 0), "calls float. Leave that call out"),
        (lambda _, x, u: erf(x), "calls erf. Use arithmetic and NumPy's elementwise functions"),
    ],
)
def test_a_black_box_steps_and_says_which_line_makes_it_one(equations, advice):
    model = variation(Blank, next_state=equations)()
    model.reset(options={"state": [0.5, 0.25]})
    model.step([0.5])
    np.testing.assert_array_equal(model.state, equations(model, np.array([0.5, 0.25]), [0.5]))
    line = inspect.getsourcelines(equations)[1] + (equations is branching)
    with pytest.raises(TraceError) as refusal:
        model.linearise([0, 0], [0])
    assert f"test_model_tracing.py, line {line} " in str(refusal.value)
    assert advice in str(refusal.value)


def test_code_that_acts_otherwise_when_traced_is_a_black_box():
    model = variation(Blank, next_state=lambda _, x, u: x * isinstance(x[0], float))()
    model.reset(options={"state": [1, 2]})
    assert model.step([0])[0].tolist() == [1, 2]
    with pytest.raises(TraceError, match="other results when traced"):
        model.graph()


def test_the_levitators_jacobians_are_those_worked_by_hand():
    current, dt = holding_current(0.05), 0.005
    slopes = np.zeros((3, 3))
    slopes[:2] = [[0, 1, 0], [2 * 9.81 / 0.03, 0, -2 * 9.81 / current]]
    # At rest, RK4 is the exponential's series up to the fourth power.
    step = sum(np.linalg.matrix_power(dt * slopes, k) / math.factorial(k) for k in range(5))
    linear = Levitator().linearise([0, 0], [current])
    np.testing.assert_allclose(np.hstack([linear.A, linear.B]), step[:2], rtol=1e-12)
    hessian = 2e4 * np.outer(step[0], step[0]) + np.diag([0, 0, 0.2])
    np.testing.assert_allclose(linear.hessian, hessian, rtol=1e-10)
    np.testing.assert_allclose([linear.cost, *linear.gradient], 0, atol=1e-10)


def test_the_observations_jacobian_is_taken_before_the_step():
    linear = Pendulum().linearise([0.7, 2], [1])
    np.testing.assert_allclose(linear.observation, [math.cos(0.7), math.sin(0.7), 2])
    np.testing.assert_allclose(linear.C, [[-math.sin(0.7), 0], [math.cos(0.7), 0], [0, 1]])


def test_quadratic_drag_has_no_slope_at_rest():
    model = variation(Blank, next_state=lambda _, x, u: x - x * np.linalg.norm(x))()
    np.testing.assert_array_equal(model.linearise([0, 0], [0]).A, np.eye(2))


def test_a_walk_follows_its_table_and_names_a_missing_rule():
    graph = Linear().graph()
    names = dict(zip((*graph.state, *graph.action), "abu", strict=True))
    rules = {"add": "{} + {}".format, "multiply": "{}·{}".format}
    assert walk(graph.next_state, names, rules) == ["1.1·a + 0.2·b", "0.9·b + 0.5·u"]
    with pytest.raises(NotImplementedError, match="'square'"):
        walk([graph.cost], names, rules)
