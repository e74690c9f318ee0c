"""Steps a second of each environment, and what a task adds to its simulator's step.

python benchmarks/environments.py
"""

import time
from collections.abc import Callable
from typing import Any

import gymnasium

import lac_envs  # noqa: F401  (registers lac/…)
from lac_core.reports.tables.formats import Format, Row, render

STEPS, REPEATS = 200, 9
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


if __name__ == "__main__":
    names = [name for name, spec in gymnasium.registry.items() if spec.namespace == "lac"]
    print(render([measure(name) for name in names], Format.TEXT), end="")
