"""The published benchmarks' steps, against their equations as the papers' code has them."""

from math import cos, sin

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401


def pendulum(x, u):
    return x + 0.05 * np.array([x[1], 19.62 * sin(x[0]) + (u[0] - 0.1 * x[1]) / 0.0375])


def path(x, u):
    return x + 0.05 * np.array([2 * sin(x[1]), 2 * u[0] - cos(x[1]) / (5 - sin(x[1]))])


def cartpole(x, u):
    s, c, spin = sin(x[2]), cos(x[2]), x[3]
    push = (u[0] + 0.1 * s * (spin**2 - 9.8 * c)) / (1 + 0.1 * s**2)
    turn = (1.1 * 9.8 * s - u[0] * c - 0.1 * spin**2 * s * c) / (1 + 0.1 * s**2)
    return x + 0.05 * np.array([x[1], push, spin, turn])


def pvtol(x, u):
    s, c, (v, w, spin) = sin(x[2]), cos(x[2]), x[3:]
    forces = w * spin - 9.8 * s, u.sum() / 4 - v * spin - 9.8 * c, 0.25 * (u[0] - u[1]) / 0.0475
    return x + 0.05 * np.array([v * c - w * s, v * s + w * c, spin, *forces])


def quadrotor(x, u):
    lift, turn = u.sum() / 0.486, 0.25 * (u[0] - u[1]) / 0.00383
    a = np.array([-lift * sin(x[2]), lift * cos(x[2]) - 9.81, turn])
    return np.concatenate([x[:3] + 0.01 * x[3:] + 0.00005 * a, x[3:] + 0.01 * a])


AIRCRAFT = [0.75, 0.75, 1.57, 4, 4, 3]
CASES = {
    "Pendulum": (pendulum, [12, 12], (-6, 6), 0),
    "PathTracking": (path, [3, 3], (-0.84, 0.84), 0.1),
    "CartPole": (cartpole, [1] * 4, (-30, 30), 0),
    "Pvtol": (pvtol, AIRCRAFT, (0, 39.2), 19.6),
    "Quadrotor": (quadrotor, AIRCRAFT, (0, 5.9596), 2.38383),
}


@pytest.mark.parametrize("name", CASES)
def test_a_benchmark_is_the_published_one(name):
    step, box, limits, trim = CASES[name]
    model, rng = gymnasium.make(f"lac/Roa{name}-v0").unwrapped, np.random.default_rng(0)
    assert [state.limits for state in model.states] == [(-side, side) for side in box]
    assert {entry.limits for entry in model.inputs} == {limits}
    assert model.trim().action == pytest.approx(trim, abs=1e-6)
    for _ in range(20):
        x = rng.uniform(-1, 1, len(box)) * box
        u = rng.uniform(*limits, len(model.inputs)).astype(np.float32)
        assert np.array_equal(model.reset(options={"state": x})[0], np.float32(x))
        model.step(u)
        assert model.state == pytest.approx(step(x, u.astype(float)), rel=1e-12, abs=1e-12)
