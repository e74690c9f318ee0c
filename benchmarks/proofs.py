"""Time the prover's steps on one core: python benchmarks/proofs.py"""

import time

import numpy as np
import scipy.linalg

from lac_core.evidence.certificate.loop import Loop
from lac_core.evidence.certificate.search.prover import prepared_tape
from lac_core.evidence.certificate.trusted.flow import Course, follow
from lac_core.networks import layers
from lac_core.networks.layers import Dense, Layer, Relu, Silu, Tanh
from lac_core.reports.tables.formats import Format, render
from lac_envs import Model
from lac_envs.analytic.benchmarks import CartPole, Pendulum, Quadrotor
from lac_envs.modelling.autonomous import autonomous_graph

CASES: list[tuple[Model, tuple[int, ...], Layer]] = [
    (Quadrotor(), (8,), Tanh()),
    (Quadrotor(), (16, 16), Tanh()),
    (Quadrotor(), (64, 64), Silu()),
    (CartPole(), (16, 16), Tanh()),
    (Pendulum(), (16, 16), Tanh()),
    (Pendulum(), (256, 256), Relu()),
]
_ROUNDS, _ROUND_SECONDS, _BOXES, _STEPS = 7, 0.3, 64, 40


def loop_of(model: Model, widths: tuple[int, ...], activation: Layer) -> Loop:
    """LQR beside a faint random network, so that the boxes stay alive."""
    rng, (state, action) = np.random.default_rng(0), model.trim()
    linear, price = model.linearise(state, action), np.eye(len(action))
    cost = scipy.linalg.solve_discrete_are(linear.A, linear.B, np.eye(len(state)), price)
    gain = np.linalg.solve(price + linear.B.T @ cost @ linear.B, linear.B.T @ cost @ linear.A)
    low, high = np.array([entry.limits for entry in model.inputs], np.float64).T
    half_range = (high - low) / 2

    def drawn(layer: Layer) -> Layer:
        if not isinstance(layer, Dense):
            return layer
        weights = rng.normal(0, 0.2 * layer.inputs**-0.5, (layer.inputs + 1, layer.outputs))
        return Dense(weights[:-1], weights[-1])

    hidden = layers.rebuilt(
        layers.perceptron((len(state), *widths, len(action)), activation), drawn
    )
    paths = layers.Sum((hidden, (Dense(-gain.T / half_range, 0 * action),)))
    at_trim = layers.Shift(np.arctanh((action - low) / half_range - 1))
    network = layers.Anchored((paths,), state), at_trim, Tanh(), *layers.into_box(low, high)
    limits = np.array([entry.limits for entry in model.states], np.float64).T.copy()
    return Loop(autonomous_graph(model), network, limits, np.zeros((2, 0)), (False,) * len(state))


def box_steps_a_second(loop: Loop) -> float:
    """The median round's, in processor time."""
    tape, sizes = prepared_tape(loop), loop.limits[1].copy()
    course = Course(loop.limits, 0 * loop.limits, 0 * sizes, _STEPS, sizes, np.diag(1 / sizes))
    centres = np.random.default_rng(0).uniform(-0.02, 0.02, (_BOXES, loop.states)) * sizes
    rates = []
    for _ in range(_ROUNDS):
        steps, began = 0, time.process_time()
        while (seconds := time.process_time() - began) < _ROUND_SECONDS:
            boxes = np.tile(centres, (1 + 20_000 // len(tape.sources), 1))
            steps += int(follow(tape, course, boxes, np.abs(boxes) / 10).steps.sum())
        rates.append(steps / seconds)
    return float(np.median(rates))


if __name__ == "__main__":
    rows = [
        {
            "states": len(model.states),
            "actor": f"{'-'.join(map(str, widths))} {type(activation).__name__}",
            "box-steps a second": round(box_steps_a_second(loop_of(model, widths, activation))),
        }
        for model, widths, activation in CASES
    ]
    print(render(rows, Format.MD), end="")
