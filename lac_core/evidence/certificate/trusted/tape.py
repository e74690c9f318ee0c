"""The closed loop as one list of scalar operations, of the few kinds that can be enclosed."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lac_core.errors import UsageError
from lac_core.evidence.certificate.loop import Loop
from lac_core.networks import layers
from lac_core.networks.layers import Layer, Network, rule_for
from lac_envs.conventions import Float64
from lac_envs.modelling.graph import walk

#: The bounds on rounding hold up to these sizes.
MOST_INPUTS, MOST_NODES = 32, 20_000
_LARGEST_WHOLE_POWER = 1024


class Op(IntEnum):
    #: A bias plus weighted nodes. Each of those numbers is exact, or rounded once.
    LINEAR = 0
    MULTIPLY = 1
    #: Of a, b, a − b and a test: a where the test is positive, and else b.
    SELECT = 2
    SQUARE = 3
    #: Its bias is a ceiling that its result is known to keep.
    RELU = 4
    #: ±1, or anything between at 0. A condition is 1 where it holds, and else −1.
    SIGN = 5
    FLOOR = 6
    TANH = 7
    SILU = 8
    SIN = 9
    COS = 10
    EXP = 11
    LOG = 12
    SQRT = 13
    RECIPROCAL = 14
    ARCTAN = 15


class Tape(NamedTuple):
    """The first `inputs` nodes are the states and then the uncertain parameters."""

    inputs: int
    ops: NDArray[np.int64]
    #: Node k takes the nodes `sources[starts[k] : starts[k + 1]]`.
    starts: NDArray[np.int64]
    sources: NDArray[np.int64]
    weights: Float64
    biases: Float64
    #: How far a constant may be from its bias.
    doubts: Float64
    #: The nodes of the next state, and that of `failed`, which is 0 or 1.
    outputs: NDArray[np.int64]
    failed: int
    #: Over eight times the relative error of the longest sum.
    rounding: float


class _Writer:
    def __init__(self, inputs: int) -> None:
        blank: tuple[Any, ...] = (Op.LINEAR, (), (), 0.0)
        self.nodes, self._inputs = [blank] * inputs, inputs
        self._known: dict[tuple[Any, ...], int] = {}
        #: Exact bounds on a squashed action, by which a clip after it costs little or nothing.
        self.ranges: dict[int, list[Fraction]] = {}

    def node(self, op: Op, *sources: int, weights: Sequence[float] = (), bias: float = 0.0) -> int:
        node = op, sources, tuple(weights) or (0.0,) * len(sources), float(bias)
        if node not in self._known:
            self._known[node] = len(self.nodes)
            self.nodes.append(node)
        return self._known[node]

    def rounded(self, a: int, weight: float, bias: float, meaning: Any) -> int:
        """A node's errors cancel between its uses, so only what means the same may share it."""
        if (key := (a, meaning)) not in self._known:
            self._known[key] = len(self.nodes)
            self.nodes.append((Op.LINEAR, (a,), (weight,), bias))
        return self._known[key]

    def constant(self, value: float) -> int:
        return self.node(Op.LINEAR, bias=value)

    def value(self, node: int) -> float | None:
        """Of a constant."""
        _, sources, _, bias = self.nodes[node]
        return None if sources or node < self._inputs else float(bias)

    def linear(self, *terms: tuple[float, int], bias: float = 0.0) -> int:
        kept = [(float(weight), node) for weight, node in terms]
        return self.node(Op.LINEAR, *(n for _, n in kept), weights=[w for w, _ in kept], bias=bias)

    def add(self, a: int, b: int) -> int:
        return self.linear((1, a), (1, b))

    def subtract(self, a: int, b: int) -> int:
        return self.linear((1, a), (-1, b))

    def negative(self, a: int) -> int:
        return self.linear((-1, a))

    def multiply(self, a: int, b: int) -> int:
        for factor, other in ((self.value(a), b), (self.value(b), a)):
            if factor is not None:
                return self.linear((factor, other))
        return self.node(Op.SQUARE, a) if a == b else self.node(Op.MULTIPLY, a, b)

    def divide(self, a: int, b: int) -> int:
        if (divisor := self.value(b)) and 1e-300 < abs(divisor) < 1e300:
            return self.rounded(a, 1 / divisor, 0.0, divisor)
        return self.multiply(a, self.node(Op.RECIPROCAL, b))

    def power(self, base: int, exponent: int) -> int:
        whole = self.value(exponent)
        if not whole or not whole.is_integer() or abs(whole) > _LARGEST_WHOLE_POWER:
            return self.node(Op.EXP, self.multiply(exponent, self.node(Op.LOG, base)))
        result = base = base if whole > 0 else self.node(Op.RECIPROCAL, base)
        for digit in f"{abs(int(whole)):b}"[1:]:
            result = self.node(Op.SQUARE, result)
            result = self.multiply(result, base) if digit == "1" else result
        return result

    def relu(self, a: int, ceiling: float = math.inf) -> int:
        return self.node(Op.RELU, a, bias=ceiling)

    def maximum(self, a: int, b: int, sign: int = 1) -> int:
        """With a sign of −1, the minimum."""
        limit, ceiling, ends = self.value(b), math.inf, []
        if a in self.ranges and limit is not None and math.isfinite(limit):
            gaps = [max(sign * (Fraction(limit) - end), Fraction()) for end in self.ranges[a]]
            if not any(gaps):
                return a
            ceiling = math.nextafter(float(max(gaps)), math.inf)
            ends = [end + sign * gap for end, gap in zip(self.ranges[a], gaps, strict=True)]
        node = self.linear((1, a), (sign, self.relu(self.linear((sign, b), (-sign, a)), ceiling)))
        if ends:
            self.ranges[node] = ends
        return node

    def minimum(self, a: int, b: int) -> int:
        return self.maximum(a, b, -1)

    def clip(self, a: int, low: int, high: int) -> int:
        return self.minimum(self.maximum(a, low), high)

    def absolute(self, a: int) -> int:
        return self.linear((2, self.relu(a)), (-1, a))

    def less(self, a: int, b: int) -> int:
        return self.node(Op.SIGN, self.subtract(b, a))

    def equal(self, a: int, b: int) -> int:
        return self.linear((-2, self.node(Op.SQUARE, self.less(a, b))), bias=1)

    def vote(self, a: int, b: int, bias: int) -> int:
        """`or` with a bias of 1, and `and` with −1."""
        return self.node(Op.SIGN, self.linear((1, a), (1, b), bias=bias))

    def where(self, test: int, a: int, b: int) -> int:
        return self.node(Op.SELECT, a, b, self.subtract(a, b), test)

    def hyperbolic(self, a: int, sign: int) -> int:
        up, down = self.node(Op.EXP, a), self.node(Op.EXP, self.negative(a))
        return self.linear((0.5, up), (0.5 * sign, down))

    def arcsin(self, a: int) -> int:
        cosine = self.node(Op.SQRT, self.linear((-1, self.node(Op.SQUARE, a)), bias=1))
        return self.node(Op.ARCTAN, self.divide(a, cosine))

    def arctan2(self, y: int, x: int) -> int:
        """By the half angle, which fails only on the cut."""
        length = self.node(Op.SQRT, self.add(self.multiply(x, x), self.multiply(y, y)))
        return self.linear((2, self.node(Op.ARCTAN, self.divide(y, self.add(length, x)))))


def _graph_rules(w: _Writer) -> dict[str, Callable[..., int]]:
    def own(op: Op) -> Callable[[int], int]:
        return lambda a: w.node(op, a)

    def refuse(a: int) -> int:
        raise UsageError(
            "The model rounds to float32, which cannot be bounded down to an equilibrium. "
            "Take to_float32 out of its equations."
        )

    plain = ("square", "sign", "floor", "tanh", "sin", "cos", "exp", "log", "sqrt", "arctan")
    written = ("add", "subtract", "negative", "multiply", "divide", "power", "maximum", "minimum")
    written_too = ("absolute", "less", "equal", "where", "arcsin", "arctan2")
    return {
        **{name: own(Op[name.upper()]) for name in plain},
        **{name: getattr(w, name) for name in (*written, *written_too)},
        # Not `less`: choices by the two would share a node, though they differ where a = b.
        "less_equal": lambda a, b: w.negative(w.less(b, a)),
        "logical_not": w.negative,
        "logical_or": lambda a, b: w.vote(a, b, 1),
        "logical_and": lambda a, b: w.vote(a, b, -1),
        "tan": lambda a: w.divide(w.node(Op.SIN, a), w.node(Op.COS, a)),
        "sinh": lambda a: w.hyperbolic(a, -1),
        "cosh": lambda a: w.hyperbolic(a, 1),
        "arccos": lambda a: w.rounded(w.arcsin(a), -1.0, np.pi / 2, "arccos"),
        "float32": refuse,
    }


def _network(w: _Writer, network: Network, x: list[int]) -> list[int]:
    def each(rule: Callable[..., int], *arrays: Any) -> list[int]:
        columns = (np.broadcast_to(array, (1, len(x)))[0].tolist() for array in arrays)
        return [rule(*entry) for entry in zip(x, *columns, strict=True)]

    def across(rule: Callable[[int, int], int], layer: Any) -> list[int]:
        results = [_network(w, branch, x) for branch in layer.branches]
        return [reduce(rule, column) for column in zip(*results, strict=True)]

    def dense(layer: Any) -> list[int]:
        columns = zip(layer.weights.T.tolist(), layer.biases.ravel().tolist(), strict=True)
        return [w.linear(*zip(column, x, strict=True), bias=bias) for column, bias in columns]

    def anchored(layer: Any) -> list[int]:
        target = [w.constant(entry) for entry in layer.target.ravel().tolist()]
        here, there = _network(w, layer.inner, x), _network(w, layer.inner, target)
        return list(map(w.subtract, here, there, strict=True))

    def shift(a: int, offset: float) -> int:
        return w.linear((1, a), bias=offset)

    def stretch(a: int, low: float, half_range: float) -> int:
        node = w.linear((half_range, shift(a, 1)), bias=low)
        if a in w.ranges:
            w.ranges[node] = [Fraction(low) + (e + 1) * Fraction(half_range) for e in w.ranges[a]]
        return node

    def tanh(a: int) -> int:
        w.ranges[node := w.node(Op.TANH, a)] = [Fraction(-1), Fraction(1)]
        return node

    def normalise(a: int, offset: float, scale: float) -> int:
        return w.divide(shift(a, -offset), w.constant(scale))

    def clip(a: int, low: float, high: float) -> int:
        return w.clip(a, w.constant(low), w.constant(high))

    rules: dict[type[Layer], Callable[[Any], list[int]]] = {
        layers.Dense: dense,
        layers.Relu: lambda _: [w.relu(a) for a in x],
        layers.Tanh: lambda _: list(map(tanh, x)),
        layers.Silu: lambda _: [w.node(Op.SILU, a) for a in x],
        layers.Normalise: lambda layer: each(normalise, layer.offset, layer.scale),
        layers.Shift: lambda layer: each(shift, layer.offset),
        layers.Stretch: lambda layer: each(stretch, layer.low, layer.half_range),
        layers.Clip: lambda layer: each(clip, layer.low, layer.high),
        layers.SumOfSquares: lambda _: [w.linear(*((1, w.node(Op.SQUARE, a)) for a in x))],
        layers.Anchored: anchored,
        layers.Sum: lambda layer: across(w.add, layer),
        layers.Largest: lambda layer: across(w.maximum, layer),
        layers.Join: lambda layer: [a for part in layer.branches for a in _network(w, part, x)],
    }
    for layer in network:
        x = rule_for(layer, rules, "The prover")(layer)
    return x


def write_tape(loop: Loop) -> Tape:
    graph = loop.graph
    known = {symbol: node for node, symbol in enumerate((*graph.state, *graph.parameters))}
    inputs, w = len(known), _Writer(len(known))
    rules = _graph_rules(w)
    action = _network(w, loop.network, walk(graph.observation, known, rules, w.constant))
    known |= zip(graph.action, action, strict=True)
    *outputs, failed = walk([*graph.next_state, graph.failed], known, rules, w.constant)
    if inputs > MOST_INPUTS or len(w.nodes) > MOST_NODES:
        raise UsageError(
            f"This loop has {inputs} states and {len(w.nodes):,} operations a step. The prover "
            f"takes up to {MOST_INPUTS} and {MOST_NODES:,}. Use a smaller model or actor."
        )
    ops, sources, weights, biases = zip(*w.nodes, strict=True)
    counts = [len(each) for each in sources]
    joined = np.array([node for each in sources for node in each], np.int64)
    longest_sum = max([*counts, *np.bincount(joined).tolist(), inputs])
    return Tape(
        inputs,
        np.array(ops, np.int64),
        np.cumsum([0, *counts]),
        joined,
        np.array([weight for each in weights for weight in each], np.float64),
        np.array(biases),
        np.zeros(len(ops)),
        np.array(outputs, np.int64),
        failed,
        float(longest_sum + 2 * inputs + 16) * 2.0**-50,
    )
