"""Expression graphs, and the one way to read them: a walk with a table from operation to rule."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Node:
    """An operation on earlier terms. A symbol has the operation "symbol" and no arguments."""

    __slots__ = ("arguments", "operation")

    def __init__(self, operation: str, arguments: tuple[Term, ...] = ()) -> None:
        self.operation, self.arguments = operation, arguments


#: Constants are plain floats.
Term = Node | float
Rules = Mapping[str, Callable[..., Any]]

#: These give truth values, which only each other and the first argument of "where" take.
CONDITIONS = ("less", "less_equal", "equal", "logical_and", "logical_or", "logical_not")
_AS_IN_NUMPY = (
    *("add", "subtract", "multiply", "divide", "negative", "square", "sqrt", "exp", "log"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh"),
    *("absolute", "sign", "floor", "minimum", "maximum", "where", *CONDITIONS),
)
#: Every operation that a graph can hold, and what it means.
NUMPY: Rules = {name: getattr(np, name) for name in _AS_IN_NUMPY} | {
    # np.power takes shortcuts for a scalar exponent, and so rounds differently in a batch.
    "power": np.float_power,
    "float32": lambda value: np.float64(np.float32(value)),
}


class Graph(NamedTuple):
    """A model's equations, without noise, clipping of the action, or the price of failing."""

    #: The symbols.
    state: tuple[Node, ...]
    action: tuple[Node, ...]
    time: Node
    #: One step on from `state`, at `time`.
    next_state: tuple[Term, ...]
    #: Of that step, so of `next_state` and `action`.
    cost: Term
    #: Of `state`, at `time`.
    observation: tuple[Term, ...]


class WholeGraph(NamedTuple):
    """A `Graph`, with the noise and the condition of failing."""

    state: tuple[Node, ...]
    action: tuple[Node, ...]
    time: Node
    #: One a state, before `Model.noise` scales it: within [−1, 1], or standard normal.
    noise: tuple[Node, ...]
    next_state: tuple[Term, ...]
    cost: Term
    observation: tuple[Term, ...]
    #: Whether the step ends the episode: one of `CONDITIONS`, or a constant.
    failed: Term


def symbols(count: int) -> tuple[Node, ...]:
    return tuple(Node("symbol") for _ in range(count))


def in_order(outputs: Iterable[Term]) -> list[Node]:
    """Every node that the outputs depend on, each after its arguments."""
    done: dict[Node, None] = {}
    pending = [term for term in outputs if isinstance(term, Node)][::-1]
    while pending:
        node = pending[-1]
        missing = [term for term in node.arguments if isinstance(term, Node) and term not in done]
        if missing:
            pending += reversed(missing)
        else:
            done[pending.pop()] = None
    return list(done)


def walk(
    outputs: Sequence[Term],
    values: Mapping[Node, Any],
    rules: Rules,
    constant: Callable[[float], Any] = float,
) -> list[Any]:
    """The outputs, given the symbols' `values`, in whatever arithmetic the rules stand for."""
    known = dict(values)

    def value_of(term: Term) -> Any:
        return known[term] if isinstance(term, Node) else constant(term)

    for node in in_order(outputs):
        if node not in known:
            if node.operation not in rules:
                raise NotImplementedError(f"there is no rule for the operation {node.operation!r}")
            known[node] = rules[node.operation](*map(value_of, node.arguments))
    return [value_of(term) for term in outputs]


def as_number(term: Term) -> Term:
    if isinstance(term, Node) and term.operation in CONDITIONS:
        return Node("where", (term, 1.0, 0.0))
    return term


def as_condition(term: Term) -> Term:
    if isinstance(term, Node) and term.operation == "where" and term.arguments[1:] == (1.0, 0.0):
        return term.arguments[0]
    if isinstance(term, Node) and term.operation not in CONDITIONS:
        return Node("logical_not", (Node("equal", (term, 0.0)),))
    return term


def apply(operation: str, *terms: Term) -> Term:
    """A new node, or something simpler that equals it."""
    if not any(isinstance(term, Node) for term in terms):
        return float(NUMPY[operation](*terms))
    if operation.startswith("logical"):
        terms = tuple(map(as_condition, terms))
    elif operation == "where":
        terms = (as_condition(terms[0]), *map(as_number, terms[1:]))
    else:
        terms = tuple(map(as_number, terms))
    simpler = _simplified(operation, terms)
    return Node(operation, terms) if simpler is None else simpler


def _simplified(operation: str, terms: tuple[Term, ...]) -> Term | None:
    """Sparse matrices and derivatives are full of zeros and ones."""
    match operation, terms:
        case ("add", (0.0, other)) | ("add" | "subtract", (other, 0.0)):
            return other
        case ("multiply", (1.0, other)) | ("multiply" | "divide" | "power", (other, 1.0)):
            return other
        case ("multiply" | "divide", (0.0, _)) | ("multiply", (_, 0.0)):
            return 0.0
        case "power", (_, 0.0):
            return 1.0
        case "power", (base, 0.5):
            return apply("sqrt", base)
        case "power", (base, 2.0):
            return apply("square", base)
        case "power", (base, 3.0):
            return apply("multiply", apply("square", base), base)
        case "power", (base, 4.0):
            return apply("square", apply("square", base))
        case "logical_or", (float(known), other) | (other, float(known)):
            return 1.0 if known else other
        case "logical_and", (float(known), other) | (other, float(known)):
            return other if known else 0.0
        case "where", (float(known), yes, no):
            return yes if known else no
        case "where", (_, yes, no) if yes == no:
            return yes
    return None
