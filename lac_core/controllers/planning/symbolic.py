"""A model's graph as CasADi functions."""

import operator
from typing import Any, NamedTuple

import casadi

from lac_envs.modelling.graph import Graph, Rules, walk

_SAME_NAME = ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign", "floor", "power")
RULES: Rules = {name: getattr(casadi, name) for name in _SAME_NAME} | {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "square": lambda a: a * a,
    # An infinite slope at zero would stop the solver, as would an iterate just below zero.
    "sqrt": lambda a: casadi.sqrt(casadi.fmax(a, 1e-30)),
    "arcsin": casadi.asin,
    "arccos": casadi.acos,
    "arctan": casadi.atan,
    "arctan2": casadi.atan2,
    "absolute": casadi.fabs,
    "minimum": casadi.fmin,
    "maximum": casadi.fmax,
    "where": casadi.if_else,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "logical_and": casadi.logic_and,
    "logical_or": casadi.logic_or,
    "logical_not": casadi.logic_not,
    "float32": lambda a: a,
}


class Functions(NamedTuple):
    #: (x, u, t) to the next state and the step's cost.
    step: Any
    #: (x, t) to the observation.
    observe: Any


def symbol(name: str, *shape: int) -> Any:
    return casadi.SX.sym(name, *shape)


def functions_of(graph: Graph) -> Functions:
    x, u, t = symbol("x", len(graph.state)), symbol("u", len(graph.action)), symbol("t")
    entries = [*casadi.vertsplit(x), *casadi.vertsplit(u), t]
    values = dict(zip((*graph.state, *graph.action, graph.time), entries, strict=True))
    *after, cost = walk([*graph.next_state, graph.cost], values, RULES, casadi.SX)
    seen = walk(graph.observation, values, RULES, casadi.SX)
    return Functions(
        casadi.Function("step", [x, u, t], [casadi.vertcat(*after), cost], {"cse": True}),
        casadi.Function("observe", [x, t], [casadi.vertcat(*seen)]),
    )
