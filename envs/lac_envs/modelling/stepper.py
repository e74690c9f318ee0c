"""A model's whole step as one function, compiled where it can be traced."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from lac_envs.modelling.calculus import Lineariser
from lac_envs.modelling.equations import Equations
from lac_envs.modelling.errors import TraceError
from lac_envs.modelling.graph import Graph, Node, Term, WholeGraph, symbols
from lac_envs.modelling.naming import name_observations
from lac_envs.modelling.program import Program, SlotFunction
from lac_envs.modelling.tracing import trace

#: From the equations and one flat array, of floats or traced, to a flat list.
Formula = Callable[[Equations, Any], list[Any]]


def _step(equations: Equations, column: Any) -> list[Any]:
    """(state, steps, action, noise) to (state, steps, observation, reward, terminated)."""
    n, dt = len(equations.states), equations.dt
    x, steps, action, unit_noise = column[:n], column[n], column[n + 1 : -n], column[-n:]
    u = np.minimum(np.maximum(action, equations.action_low), equations.action_high)
    x = equations.advance(x, u, steps * dt, unit_noise * equations.noise)
    steps = steps + 1
    cost, terminated = equations.judge(x, u, steps)
    return [*x, steps, *equations.observe(x, steps * dt), -cost, terminated]


def _look(equations: Equations, column: Any) -> list[Any]:
    """(state, steps) to (observation, reference, state of interest)."""
    x, t = column[:-1], column[-1] * equations.dt
    reference, state_of_interest = equations.tracked(x, t)
    return [*equations.observe(x, t), *reference, *state_of_interest]


def _smooth(equations: Equations, column: Any) -> list[Any]:
    """(state, time, action) to what a `Graph` holds."""
    n = len(equations.states)
    x, t, u = column[:n], column[n], column[n + 1 :]
    after = equations.advance(x, u, t, np.zeros(n))
    return [*after, equations.cost(after, u, t + equations.dt), *equations.observe(x, t)]


def _whole(equations: Equations, column: Any) -> list[Any]:
    """(state, time, action, noise) to what a `WholeGraph` holds."""
    n = len(equations.states)
    x, t, u, unit_noise = column[:n], column[n], column[n + 1 : -n], column[-n:]
    after = equations.advance(x, u, t, unit_noise * equations.noise)
    cost = equations.cost(after, u, t + equations.dt)
    ends = equations.model.terminate and equations.has_failed(after, cost, t + equations.dt)
    return [*after, cost, *equations.observe(x, t), ends]


def _directly(formula: Formula, equations: Equations, column: list[float]) -> list[Any]:
    return formula(equations, np.array(column))


class Stepper:
    """Making one tries the model out, and raises `ModelError` if it cannot be trained on."""

    @np.errstate(all="ignore")
    def __init__(self, equations: Equations, compiled: bool) -> None:
        self.equations = equations
        x, u = equations.sample
        self._sample = [*x.tolist(), 1.0, *u.tolist()]
        equations.check()
        self.observations = name_observations(equations)
        step_column, look_column = self._sample + [0.25] * len(x), self._sample[: len(x) + 1]
        self.step = self._function(_step, step_column, compiled)
        self.is_compiled = isinstance(self.step, Program)
        self.look = self._function(_look, look_column, self.is_compiled)
        tracked = len(equations.tracked(x, 0.0)[0])
        self.sizes = len(x), len(u), len(self.observations), tracked

    @cached_property
    def graph(self) -> Graph:
        inputs, outputs, _ = self._traced(_smooth, self._sample)
        n = len(self.equations.states)
        return Graph(
            state=inputs[:n],
            time=inputs[n],
            action=inputs[n + 1 :],
            next_state=tuple(outputs[:n]),
            cost=outputs[n],
            observation=tuple(outputs[n + 1 :]),
        )

    def whole_graph(self) -> WholeGraph:
        n = len(self.equations.states)
        inputs, outputs, _ = self._traced(_whole, self._sample + [0.25] * n)
        # Tracing has turned the condition into where(condition, 1, 0).
        ends = outputs[-1]
        return WholeGraph(
            state=inputs[:n],
            time=inputs[n],
            action=inputs[n + 1 : -n],
            noise=inputs[-n:],
            next_state=tuple(outputs[:n]),
            cost=outputs[n],
            observation=tuple(outputs[n + 1 : -1]),
            failed=ends.arguments[0] if isinstance(ends, Node) else ends,
        )

    @cached_property
    def lineariser(self) -> Lineariser:
        return Lineariser(self.graph)

    def _function(self, formula: Formula, column: list[float], compiled: bool) -> SlotFunction:
        direct = partial(_directly, formula, self.equations)
        if not np.array_equal(direct(column), direct(column), equal_nan=True):
            raise self.equations.impurity()
        try:
            return self._traced(formula, column)[2] if compiled else direct
        except TraceError:
            return direct

    @np.errstate(all="ignore")
    def _traced(
        self, formula: Formula, column: list[float]
    ) -> tuple[tuple[Node, ...], Sequence[Term], Program]:
        def on_stand_ins(model: Any, values: Any) -> list[Any]:
            return formula(self.equations.on(model), values)

        inputs = symbols(len(column))
        outputs = trace(on_stand_ins, self.equations.model, inputs)
        program = Program.of(inputs, outputs)
        expected = np.array(_directly(formula, self.equations, column), dtype=np.float64)
        is_same = np.isclose(program(column), expected, rtol=1e-7, atol=1e-10)
        if not is_same[np.isfinite(expected)].all():
            raise TraceError(
                f"{self.equations.name} is a black box: its equations give other results when "
                "traced. Take out any test of a value's type, and any `try` round the arithmetic."
            )
        return inputs, outputs, program

    def __getstate__(self) -> dict[str, Any]:
        # Graphs are deeper than Python's copying can recurse.
        return {key: kept for key, kept in vars(self).items() if key not in ("graph", "lineariser")}
