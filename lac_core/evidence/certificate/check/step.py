"""One step of the loop on forms."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from lac_core.evidence.certificate.check import curves
from lac_core.evidence.certificate.check.curves import CURVES, ONE, UNIT, ZERO, Undefined
from lac_core.evidence.certificate.check.forms import Form, Space
from lac_core.evidence.certificate.check.network import ball_matrix, larger, network_rule
from lac_core.evidence.certificate.loop import Loop
from lac_core.networks.layers import Network
from lac_envs.modelling.graph import NUMPY, walk

#: A ball by itself is a constant. A truth value is 0, 1, or `_EITHER`.
Value = Form | arb
_EITHER = ZERO.union(ONE)
#: Stands in for an infinite bound, since it too is beyond every value.
_BEYOND = arb(2) ** 2000


class Tape(NamedTuple):
    """The loop as a flat list, which pickles. A line is an operation and then earlier lines."""

    #: But "input" and "action" take an index, and "constant" its value.
    lines: list[tuple[Any, ...]]
    observation: list[int]
    next_state: list[int]
    failed: int
    network: Network
    #: The states, and then the parameters.
    inputs: int
    actions: int


def tape_of(loop: Loop) -> Tape:
    graph, lines = loop.graph, dict[tuple[Any, ...], int]()

    def line(*parts: Any) -> int:
        return lines.setdefault(parts, len(lines))

    def read(terms: Any) -> list[int]:
        rules = {name: partial(line, name) for name in NUMPY}
        return walk(terms, known, rules, lambda value: line("constant", float(value)))

    inputs = (*graph.state, *graph.parameters)
    known = {node: line("input", index) for index, node in enumerate(inputs)}
    observation = read(graph.observation)
    known |= {node: line("action", index) for index, node in enumerate(graph.action)}
    *after, failed = read([*graph.next_state, graph.failed])
    return Tape(
        list(lines), observation, after, failed, loop.network, len(inputs), len(graph.action)
    )


class Step:
    """Its constants have the precision at which it was made."""

    def __init__(self, tape: Tape) -> None:
        self.tape, self._network = tape, network_rule(tape.network)
        self._inputs, self._actions = _selectors(tape.inputs), _selectors(tape.actions)

    def __call__(self, space: Space, inputs: Form) -> tuple[Form, arb | None]:
        """The next state, and the values of `failed` unless that is undefined."""
        rules = Operations(space)
        # None is undefined. It spreads, but not from the branch that a `where` leaves aside.
        values: list[Any] = []
        for operation, *arguments in self.tape.lines:
            if operation == "input":
                values.append(space.dense(inputs, self._inputs[arguments[0]]))
            elif operation == "constant":
                is_infinite = math.isinf(arguments[0])
                values.append(arguments[0] if is_infinite else _finite(arb(arguments[0])))
            elif operation == "action":
                if arguments[0] == 0:
                    observation = rules.vector([values[line] for line in self.tape.observation])
                    actions = self._network(space, observation)
                values.append(space.dense(actions, self._actions[arguments[0]]))
            else:
                values.append(rules.apply(operation, [values[line] for line in arguments]))
        failed = values[self.tape.failed]
        after = rules.vector([values[line] for line in self.tape.next_state])
        return after, rules.range(failed) if isinstance(failed, Form | arb) else None


def _selectors(count: int) -> list[Any]:
    return [ball_matrix(column[:, None]) for column in np.eye(count)]


def _finite(ball: arb) -> arb | None:
    return ball if ball.is_finite() else None


class Operations:
    """The graph's operations, each under its name. "float32" has none, so it is undefined."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def apply(self, operation: str, arguments: list[Any]) -> Value | None:
        if operation == "where" and isinstance(arguments[0], arb) and arguments[0].is_exact():
            chosen: Value | None = arguments[2 if arguments[0].is_zero() else 1]
            return chosen
        for index, argument in enumerate(arguments):
            if argument is None:
                return None
            if type(argument) is float:
                # An infinity may only be a bound that is never reached.
                if operation not in (
                    "less",
                    "less_equal",
                    "minimum" if argument > 0 else "maximum",
                ):
                    return None
                if any(type(other) is float for other in arguments[index + 1 :]):
                    return None
                arguments[index] = _BEYOND if argument > 0 else -_BEYOND
        try:
            if operation in CURVES:
                return self.bend(arguments[0], CURVES[operation])
            return None if operation == "float32" else getattr(self, operation)(*arguments)
        except Undefined:
            return None

    def form(self, a: Value) -> Form:
        return a if isinstance(a, Form) else self.space.constant([a])

    def vector(self, entries: Sequence[Any]) -> Form:
        if not all(isinstance(entry, Form | arb) for entry in entries):
            raise Undefined
        return self.space.join([self.form(entry) for entry in entries])

    def range(self, a: Value) -> arb:
        return self.space.ranges(a)[0] if isinstance(a, Form) else a

    def gap(self, a: Value, b: Value) -> arb:
        """The values of a − b."""
        if isinstance(a, Form) and isinstance(b, Form):
            return self.range(self.subtract(a, b))
        return self.range(a) - self.range(b)

    def bend(self, a: Value, curve: curves.Curve) -> Form:
        return self.space.bend(self.form(a), [curve])

    def add(self, a: Value, b: Value) -> Form:
        return self.space.add(self.form(a), self.form(b))

    def negative(self, a: Value) -> Value:
        return self.space.scale(a, -ONE) if isinstance(a, Form) else -a

    def subtract(self, a: Value, b: Value) -> Form:
        return self.add(a, self.negative(b))

    def multiply(self, a: Value, b: Value) -> Form:
        if isinstance(b, arb):
            return self.space.scale(self.form(a), b)
        return self.space.scale(b, a) if isinstance(a, arb) else self.space.multiply(a, b)

    def divide(self, a: Value, b: Value) -> Form:
        return self.multiply(a, 1 / b if isinstance(b, arb) else self.bend(b, curves.RECIPROCAL))

    def power(self, a: Value, b: Value) -> Form:
        if isinstance(b, arb) and b.is_exact():
            return self.bend(a, curves.power(b))
        return self.bend(self.multiply(b, self.bend(a, CURVES["log"])), CURVES["exp"])

    def arctan2(self, y: Value, x: Value) -> Form:
        up, right = self.range(y), self.range(x)
        if right > 0 and right.lower() >= up.abs_lower():
            return self.bend(self.divide(y, x), CURVES["arctan"])
        if up > 0 or up < 0:
            from_axis = self.bend(self.divide(x, y), CURVES["arctan"])
            return self.subtract(up.sgn() * arb.pi() / 2, from_axis)
        return self.space.jump(UNIT * arb.pi())

    def sign(self, a: Value) -> Value:
        return self._stairs(self.range(a).lower().sgn(), self.range(a).upper().sgn())

    def floor(self, a: Value) -> Value:
        return self._stairs(self.range(a).lower().floor(), self.range(a).upper().floor())

    def _stairs(self, lowest: arb, highest: arb) -> Value:
        return lowest if lowest == highest else self.space.jump(lowest.union(highest))

    def maximum(self, a: Value, b: Value) -> Value:
        gap = self.gap(a, b)
        if gap >= 0 or gap <= 0:
            return a if gap >= 0 else b
        # With the constant as the base, the intervals stay exact.
        a, b = (b, a) if isinstance(a, arb) else (a, b)
        return larger(self.space, self.form(a), self.form(b))

    def minimum(self, a: Value, b: Value) -> Value:
        gap = self.gap(a, b)
        if gap >= 0 or gap <= 0:
            return b if gap >= 0 else a
        return self.negative(self.maximum(self.negative(a), self.negative(b)))

    def where(self, undecided: Value, yes: Value, no: Value) -> Form:
        return self.add(no, self.multiply(self.space.jump(_EITHER), self.subtract(yes, no)))

    def less(self, a: Value, b: Value) -> arb:
        gap = self.gap(a, b)
        return _truth(gap < 0, gap >= 0)

    def less_equal(self, a: Value, b: Value) -> arb:
        return self.logical_not(self.less(b, a))

    def equal(self, a: Value, b: Value) -> arb:
        gap = self.gap(a, b)
        return _truth(gap.is_zero(), gap < 0 or gap > 0)

    def logical_not(self, a: arb) -> arb:
        return _truth(a == 0, a == 1)

    def logical_and(self, a: arb, b: arb) -> arb:
        return _truth(a == 1 and b == 1, a == 0 or b == 0)

    def logical_or(self, a: arb, b: arb) -> arb:
        return _truth(a == 1 or b == 1, a == 0 and b == 0)


def _truth(surely: bool, surely_not: bool) -> arb:
    return ONE if surely else ZERO if surely_not else _EITHER
