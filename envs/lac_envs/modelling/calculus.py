"""Exact derivatives of a graph, as graphs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.modelling.graph import CONDITIONS, NUMPY, Graph, Node, Term, symbols, walk
from lac_envs.modelling.traced import Scalar, operate, term_of, traced


class Linearisation(NamedTuple):
    """One step from a state x under an action u, and its derivatives there."""

    next_state: Float64
    #: ∂x⁺/∂x and ∂x⁺/∂u.
    A: Float64
    B: Float64
    #: The observation of x, and its derivative by x.
    observation: Float64
    C: Float64
    #: The step's cost, and its derivatives by x and u joined in that order.
    cost: float
    gradient: Float64
    hessian: Float64


_where = partial(operate, "where")


def _power_slope(y: Any, a: Any, b: Any, da: Any, db: Any) -> Any:
    by_base = b * a ** (b - 1) * da if isinstance(a, Scalar) else 0.0
    return by_base + y * np.log(a) * db if isinstance(b, Scalar) else by_base


#: The change of a result y, from its arguments and then their changes. At a kink it is one side's,
#: or zero. So it is for √0, which makes v·‖v‖ come out right at rest.
_SLOPES: dict[str, Callable[..., Any]] = {
    "add": lambda y, a, b, da, db: da + db,
    "subtract": lambda y, a, b, da, db: da - db,
    "multiply": lambda y, a, b, da, db: da * b + a * db,
    "divide": lambda y, a, b, da, db: (da - y * db) / b,
    "power": _power_slope,
    "negative": lambda y, a, da: -da,
    "square": lambda y, a, da: 2 * a * da,
    "sqrt": lambda y, a, da: _where(a == 0, 0.0, da / (2 * y)),
    "exp": lambda y, a, da: y * da,
    "log": lambda y, a, da: da / a,
    "sin": lambda y, a, da: np.cos(a) * da,
    "cos": lambda y, a, da: -np.sin(a) * da,
    "tan": lambda y, a, da: (1 + y * y) * da,
    "arcsin": lambda y, a, da: da / np.sqrt(1 - a * a),
    "arccos": lambda y, a, da: -da / np.sqrt(1 - a * a),
    "arctan": lambda y, a, da: da / (1 + a * a),
    "arctan2": lambda y, a, b, da, db: (b * da - a * db) / (a * a + b * b),
    "sinh": lambda y, a, da: np.cosh(a) * da,
    "cosh": lambda y, a, da: np.sinh(a) * da,
    "tanh": lambda y, a, da: (1 - y * y) * da,
    "absolute": lambda y, a, da: np.sign(a) * da,
    "minimum": lambda y, a, b, da, db: _where(a <= b, da, db),
    "maximum": lambda y, a, b, da, db: _where(a >= b, da, db),
    "where": lambda y, condition, a, b, _, da, db: _where(condition, da, db),
    "float32": lambda y, a, da: da,
    **dict.fromkeys(("sign", "floor", *CONDITIONS), lambda *_: 0.0),
}


def _with_change(operation: str, *pairs: tuple[Any, Any]) -> tuple[Any, Any]:
    values, changes = zip(*pairs, strict=True)
    result = operate(operation, *values)
    return result, _SLOPES[operation](result, *values, *changes)


_RULES = {operation: partial(_with_change, operation) for operation in _SLOPES}


def slopes(outputs: Sequence[Term], direction: Mapping[Node, Term]) -> list[Term]:
    """How fast the outputs change when every symbol changes as fast as `direction` says."""
    seeds = {symbol: (traced(symbol), traced(change)) for symbol, change in direction.items()}
    pairs = walk(outputs, seeds, _RULES, lambda constant: (constant, 0.0))
    return [term_of(change) for _, change in pairs]


class Lineariser:
    """Differentiates once along two unknown directions, then tries all unit vectors for them."""

    @np.errstate(all="ignore")
    def __init__(self, graph: Graph) -> None:
        self._graph, self._point = graph, (*graph.state, *graph.action)
        self._first, self._second = symbols(len(self._point)), symbols(len(self._point))
        self._values = [*graph.next_state, *graph.observation, graph.cost]
        still: dict[Node, Term] = dict.fromkeys((graph.time, *self._first), 0.0)
        along_first = dict(zip(self._point, self._first, strict=True))
        along_second = dict(zip(self._point, self._second, strict=True))
        self._slopes = slopes(self._values, still | along_first)
        self._curvature = slopes(self._slopes[-1:], still | along_second)

    @np.errstate(all="ignore")
    def __call__(self, state: Float64, action: Float64, time: float) -> Linearisation:
        size, n = len(self._point), len(state)
        known: dict[Node, Any] = {self._graph.time: time}
        known |= zip(self._point, (*state, *action), strict=True)
        known |= zip(self._first, np.eye(size), strict=True)
        known |= zip(self._second, np.eye(size)[:, :, None], strict=True)
        values = np.array(walk(self._values, known, NUMPY), dtype=np.float64)
        *rows, curvature = walk(self._slopes + self._curvature, known, NUMPY)
        jacobian = np.array([row + np.zeros(size) for row in rows])
        hessian = curvature + np.zeros((size, size))
        return Linearisation(
            next_state=values[:n],
            A=jacobian[:n, :n],
            B=jacobian[:n, n:],
            observation=values[n:-1],
            C=jacobian[n:-1, :n],
            cost=float(values[-1]),
            gradient=jacobian[-1],
            hessian=(hessian + hessian.T) / 2,
        )
