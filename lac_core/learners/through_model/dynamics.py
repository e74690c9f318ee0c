"""A Model's step and its Jacobians, for many episodes at once. Arrays are [entry, sample]."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lac_envs import Model
from lac_envs.conventions import Float64
from lac_envs.modelling.calculus import slopes
from lac_envs.modelling.graph import CONDITIONS, NUMPY, Node, Term, WholeGraph, apply, walk
from lac_envs.modelling.program import Program

#: The rows of a step's results that follow the next state.
COST, DANGER = -2, -1


class Dynamics:
    """A step gives the next state, its cost, and its danger.

    Danger is 0 where an episode fails, and −1 at the `calm` state, which is the target if there is
    one. It covers the states' limits, `max_cost` and `failed(x)` alike.
    """

    def __init__(self, model: Model, calm_state: Float64, calm_action: Float64) -> None:
        graph = model.whole_graph()
        self.dt, self.states, self.actions = model.dt, len(graph.state), len(graph.action)
        self.noise = model.noise_distribution if np.any(model.noise) else None
        point = (*graph.state, *graph.action)
        given = (*point, *graph.noise, graph.time)
        calm = dict.fromkeys(given, 0.0) | dict(
            zip(point, (*calm_state, *calm_action), strict=True)
        )
        results = [*graph.next_state, graph.cost, _danger(graph, calm)]
        self._step = _compiled(given, results)
        self._step_slopes = _compiled(given, _jacobian(results, point, given))
        seen_from = (*graph.state, graph.time)
        self._observe = _compiled(seen_from, graph.observation)
        self._observe_slopes = _compiled(
            seen_from, _jacobian(graph.observation, graph.state, seen_from)
        )

    def step(self, x: Float64, u: Float64, noise: Float64, time: Any) -> Float64:
        return self._step(*x, *u, *noise, time)

    def step_jacobian(self, x: Float64, u: Float64, noise: Float64, time: Any) -> Float64:
        """[state and then action, result, sample]"""
        rows = self._step_slopes(*x, *u, *noise, time)
        return rows.reshape(self.states + self.actions, self.states + 2, -1)

    def observe(self, x: Float64, time: Any) -> Float64:
        return self._observe(*x, time)

    def observation_jacobian(self, x: Float64, time: Any) -> Float64:
        """[state, observation, sample]"""
        return self._observe_slopes(*x, time).reshape(self.states, -1, x.shape[1])

    def draw_noise(self, rng: np.random.Generator, steps: int, episodes: int) -> Float64:
        """[state, step, episode]"""
        shape = self.states, steps, episodes
        if self.noise is None:
            return np.broadcast_to(0.0, shape)
        return rng.standard_normal(shape) if self.noise == "normal" else rng.uniform(-1, 1, shape)


def _compiled(inputs: Sequence[Node], outputs: Sequence[Term]) -> Callable[..., Float64]:
    run = Program.of(inputs, outputs).on_arrays()

    def stacked(*values: Any) -> Float64:
        rows = np.empty((len(outputs), len(values[0])))
        for index, row in enumerate(run(values)):
            rows[index] = row
        return rows

    return stacked


def _jacobian(outputs: Sequence[Term], by: Sequence[Node], given: Sequence[Node]) -> list[Term]:
    still: dict[Node, Term] = dict.fromkeys(given, 0.0)
    with np.errstate(all="ignore"):
        return [slope for symbol in by for slope in slopes(outputs, still | {symbol: 1.0})]


@np.errstate(all="ignore")
def _danger(graph: WholeGraph, calm: dict[Node, float]) -> Term:
    """Each comparison counts by how far it is from holding, in units of that distance when calm."""

    def nearness(condition: Term) -> Term:
        if not isinstance(condition, Node) or condition.operation not in CONDITIONS:
            return -1.0
        match condition.operation, condition.arguments:
            case "logical_or", (first, second):
                return apply("maximum", nearness(first), nearness(second))
            case "logical_and", (first, second):
                return apply("minimum", nearness(first), nearness(second))
            case "logical_not", (first,):
                return apply("negative", nearness(first))
            case "equal", _:
                return apply("where", condition, 1.0, -1.0)
        smaller, larger = condition.arguments
        excess = apply("subtract", larger, smaller)
        distance = abs(float(walk([excess], calm, NUMPY)[0]))
        if 0 < distance < np.inf:
            return apply("divide", excess, distance)
        # The target lies on this limit, so coming near it must be free.
        return apply("where", condition, apply("absolute", excess), -1.0)

    return nearness(graph.failed)
