"""Steps a second: of each environment, with what it adds to its simulator's, and of batches.

python benchmarks/environments.py
"""

import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from lac_core.reports.tables.formats import Format, Row, render
from lac_envs import Input, Model, State

STEPS, REPEATS = 200, 9
BATCH_SIZES = (1, 5, 10, 100, 1000)
#: The attribute that holds a task's simulator, and the simulator's methods that make one step.
SIMULATORS = {
    "simulator": ("step",),
    "robot": ("drive",),
    "craft": ("fly",),
    "arm": ("advance", "locate"),
}


class Stopwatch:
    def __init__(self) -> None:
        self.nanoseconds = 0

    def timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter_ns()
            result = function(*arguments)
            self.nanoseconds += time.perf_counter_ns() - start
            return result

        return call


def one_round(name: str) -> tuple[float, float]:
    """Seconds of a step under random actions, and of the simulator within it."""
    env, whole, inner = gymnasium.make(name).unwrapped, Stopwatch(), Stopwatch()
    env.action_space.seed(0)
    step, ended = whole.timed(env.step), True
    for number, action in enumerate([env.action_space.sample() for _ in range(STEPS)]):
        if ended:
            before = inner.nanoseconds
            env.reset(seed=number)
            inner.nanoseconds = before
            for attribute in SIMULATORS.keys() & vars(env).keys():
                simulator = getattr(env, attribute)
                for method in set(SIMULATORS[attribute]) - vars(simulator).keys():
                    setattr(simulator, method, inner.timed(getattr(simulator, method)))
        ended = any(step(action)[2:4])
    return whole.nanoseconds / STEPS / 1e9, inner.nanoseconds / STEPS / 1e9


def measure(name: str) -> Row:
    # The fastest round is the one that other processes disturbed least.
    step, simulator = min(one_round(name) for _ in range(REPEATS))
    added = round(100 * (step / simulator - 1)) if simulator else None
    return {"env": name, "steps_per_second": round(1 / step), "added_percent": added}


class Furuta(Model):
    """A user's model of four states, under RK4: a pendulum on a motor's arm."""

    dt = 0.01
    states = (
        State("arm", "rad", start=(-0.5, 0.5), limits=(-2, 2), weight=5),
        State("tilt", "rad", start=(-0.15, 0.15), limits=(-0.8, 0.8), weight=10),
        State("arm speed", "rad/s", start=(-0.5, 0.5), weight=0.05),
        State("tilt speed", "rad/s", start=(-0.5, 0.5), weight=0.05),
    )
    inputs = (Input("voltage", "V", limits=(-10, 10), weight=0.1),)
    mass: float = 0.024
    length: float = 0.129
    radius: float = 0.085

    def derivative(self, x: Any, u: Any) -> Any:
        _, tilt, arm_speed, tilt_speed = x
        sin, cos = np.sin(tilt), np.cos(tilt)
        moment, pole = self.mass * self.length / 2, self.mass * self.length**2 / 3
        arm = 2.3e-4 + self.mass * self.radius**2 + pole * sin**2
        coupling = -moment * self.radius * cos
        gyroscopic = pole * sin * cos * arm_speed
        on_arm = 0.005 * u[0] - 7e-4 * arm_speed - 2 * gyroscopic * tilt_speed
        on_arm -= moment * self.radius * sin * tilt_speed**2
        on_pole = gyroscopic * arm_speed + 9.81 * moment * sin - 5e-5 * tilt_speed
        determinant = arm * pole - coupling**2
        return (
            arm_speed,
            tilt_speed,
            (pole * on_arm - coupling * on_pole) / determinant,
            (arm * on_pole - coupling * on_arm) / determinant,
        )


def batch_rate(model: Model, size: int) -> int:
    """Steps a CPU second, over all slots, under random actions."""
    batch, box = model.batch(size), model.action_space
    actions = np.random.default_rng(0).uniform(box.low, box.high, (STEPS, size, *box.shape))
    seconds = []
    for _ in range(REPEATS):
        for slot in range(size):
            batch.reset(slot, seed=slot)
        start = time.process_time()
        for action in actions:
            batch.step(action)
        seconds.append(time.process_time() - start)
    return round(STEPS * size / min(seconds))


def measure_batches(name: str, model: Any) -> Row:
    return {"model": name} | {f"batch_{size}": batch_rate(model, size) for size in BATCH_SIZES}


if __name__ == "__main__":
    names = [name for name, spec in gymnasium.registry.items() if spec.namespace == "lac"]
    print(render([measure(name) for name in names], Format.TEXT))
    models = {name: gymnasium.make(name).unwrapped for name in ("lac/CartPole-v0", "lac/GRN-v0")}
    rows = [measure_batches(*pair) for pair in (models | {"Furuta": Furuta()}).items()]
    print(render(rows, Format.TEXT), end="")
