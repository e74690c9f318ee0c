"""In which angles the loop repeats. That is read off the equations, not taken on trust."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lac_core.evidence.certificate.loop import Loop
from lac_envs.modelling.graph import NUMPY, walk


class _Term(NamedTuple):
    #: How many turns it moves when the angle moves one. None if that is no fixed number.
    turns: Fraction | None
    constant: Fraction | None = None


_STILL, _IRREGULAR = _Term(Fraction(0)), _Term(None)


def _sum(a: _Term, b: _Term, sign: int) -> _Term:
    return _IRREGULAR if a.turns is None or b.turns is None else _Term(a.turns + sign * b.turns)


def _scaled(a: _Term, factor: Fraction) -> _Term:
    return _IRREGULAR if a.turns is None else _Term(a.turns * factor)


def _other(*arguments: _Term) -> _Term:
    return _STILL if all(each.turns == 0 for each in arguments) else _IRREGULAR


def _product(a: _Term, b: _Term) -> _Term:
    if a.constant is not None:
        return _scaled(b, a.constant)
    return _other(a, b) if b.constant is None else _scaled(a, b.constant)


def _wave(a: _Term) -> _Term:
    return _STILL if a.turns is not None and a.turns.is_integer() else _IRREGULAR


def _choice(test: _Term, a: _Term, b: _Term) -> _Term:
    return _Term(a.turns) if test.turns == 0 and a.turns == b.turns else _IRREGULAR


_RULES: dict[str, Callable[..., _Term]] = dict.fromkeys(NUMPY, _other) | {
    "add": lambda a, b: _sum(a, b, 1),
    "subtract": lambda a, b: _sum(a, b, -1),
    "negative": lambda a: _scaled(a, Fraction(-1)),
    "multiply": _product,
    "divide": lambda a, b: _scaled(a, 1 / b.constant) if b.constant else _other(a, b),
    "where": _choice,
    **dict.fromkeys(("sin", "cos", "tan"), _wave),
}


def _constant(value: float) -> _Term:
    return _Term(Fraction(0), Fraction(value) if math.isfinite(value) else None)


def wrapping_states(loop: Loop) -> tuple[bool, ...]:
    """Those angles of which a whole turn changes the next state by that turn, and nothing else."""
    graph = loop.graph

    def wraps(index: int) -> bool:
        symbols = *graph.state, *graph.parameters, *graph.action
        known = dict.fromkeys(symbols, _STILL)
        known[graph.state[index]] = _Term(Fraction(1))
        terms = walk(
            [*graph.next_state, *graph.observation, graph.failed], known, _RULES, _constant
        )
        return all(term.turns == (place == index) for place, term in enumerate(terms))

    is_free = np.isinf(loop.limits).all(0)
    return tuple(bool(angle and is_free[i] and wraps(i)) for i, angle in enumerate(loop.angles))
