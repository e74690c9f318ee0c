"""The layers. A network is a tuple of them, applied in order to rows [..., entry].

A layer is data alone. Each backend has one table from a layer's type to its rule.

A stack of networks has a leading member axis: its rows are [member, row, entry], its weights
[member, input, output], and its vectors [member, 1, entry].
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lac_core.errors import UsageError

Floats = NDArray[np.floating[Any]]


class Layer:
    """Its fields are arrays, a network, or a tuple of networks."""


type Network = tuple[Layer, ...]


@dataclass(frozen=True, eq=False)
class Dense(Layer):
    """x @ weights + biases. No other layer has anything to learn."""

    weights: Floats
    biases: Floats

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[-2])

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[-1])


@dataclass(frozen=True, eq=False)
class Relu(Layer):
    """max(x, 0)"""


@dataclass(frozen=True, eq=False)
class Tanh(Layer):
    """tanh x"""


@dataclass(frozen=True, eq=False)
class Silu(Layer):
    """x ÷ (1 + exp(−x))"""


@dataclass(frozen=True, eq=False)
class Normalise(Layer):
    """(x − offset) ÷ scale"""

    offset: Floats
    scale: Floats


@dataclass(frozen=True, eq=False)
class Shift(Layer):
    """x + offset"""

    offset: Floats


@dataclass(frozen=True, eq=False)
class Stretch(Layer):
    """low + (x + 1) · half_range, which takes [−1, 1] over a box."""

    low: Floats
    half_range: Floats


@dataclass(frozen=True, eq=False)
class Clip(Layer):
    """x, held within [low, high]."""

    low: Floats
    high: Floats

    @cached_property
    def float32_limits(self) -> tuple[Floats, Floats]:
        return rounded_inwards(self.low, self.high, np.float32)


@dataclass(frozen=True, eq=False)
class SumOfSquares(Layer):
    """‖x‖², as one entry."""


@dataclass(frozen=True, eq=False)
class Anchored(Layer):
    """inner(x) − inner(target), which is zero at the target."""

    inner: Network
    target: Floats


@dataclass(frozen=True, eq=False)
class Branching(Layer):
    """Gives x to each branch, and combines their results. An empty branch passes x on."""

    branches: tuple[Network, ...]


class Sum(Branching):
    """The sum of the branches, such as a linear path beside hidden layers."""


class Largest(Branching):
    """The largest of the branches, entry by entry."""


class Join(Branching):
    """The branches' entries, one after another."""


def rule_for[Rule](layer: Layer, rules: Mapping[type[Layer], Rule], backend: str) -> Rule:
    if type(layer) not in rules:
        raise UsageError(f"{backend} has no rule for a {type(layer).__name__} layer.")
    return rules[type(layer)]


def rounded_inwards(low: Floats, high: Floats, dtype: DTypeLike) -> tuple[Floats, Floats]:
    """The widest limits of `dtype` within the given ones; the nearest, where it has none within."""
    near_low, near_high = low.astype(dtype), high.astype(dtype)
    inner_low = np.where(near_low < low, np.nextafter(near_low, np.inf), near_low)
    inner_high = np.where(near_high > high, np.nextafter(near_high, -np.inf), near_high)
    fits = inner_low <= inner_high
    return np.where(fits, inner_low, near_low), np.where(fits, inner_high, near_high)


def blank_dense(inputs: int, outputs: int) -> Dense:
    """A layer of zeros that takes no memory, for stating an architecture."""
    zero = np.float32(0)
    return Dense(np.broadcast_to(zero, (inputs, outputs)), np.broadcast_to(zero, outputs))


def times(factor: float) -> Dense:
    """Multiplies one entry."""
    return Dense(np.full((1, 1), factor, np.float32), np.zeros(1, np.float32))


def perceptron(sizes: Sequence[int], activation: Layer) -> Network:
    """Blank dense layers from each size to the next, with the activation between them."""
    layers: list[Layer] = []
    for inputs, outputs in pairwise(sizes):
        layers += [blank_dense(inputs, outputs), activation]
    return tuple(layers[:-1])


def into_box(low: Floats, high: Floats) -> Network:
    """From [−1, 1] to a box. Rounding never carries the result out of it."""
    near_low, near_high = low.astype(np.float32), high.astype(np.float32)
    return Stretch(near_low, (near_high - near_low) / 2), Clip(low, high)


def walk(network: Network) -> Iterator[Layer]:
    """Every layer, each before those that it holds."""
    for layer in network:
        yield layer
        if isinstance(layer, Anchored):
            yield from walk(layer.inner)
        elif isinstance(layer, Branching):
            for branch in layer.branches:
                yield from walk(branch)


def dense_layers(network: Network) -> list[Dense]:
    return [layer for layer in walk(network) if isinstance(layer, Dense)]


def rebuilt(network: Network, change: Callable[[Layer], Layer]) -> Network:
    """The network with `change` applied to every layer, in the order of `walk`."""
    layers = []
    for layer in map(change, network):
        if isinstance(layer, Anchored):
            layer = replace(layer, inner=rebuilt(layer.inner, change))
        elif isinstance(layer, Branching):
            layer = type(layer)(tuple(rebuilt(branch, change) for branch in layer.branches))
        layers.append(layer)
    return tuple(layers)


def in_float32(network: Network) -> Network:
    """The network with its constants rounded as the exports round them."""

    def rounded(layer: Any) -> Any:
        if isinstance(layer, Clip):
            return Clip(*layer.float32_limits)
        arrays = {name: value for name, value in vars(layer).items() if type(value) is np.ndarray}
        return replace(layer, **{name: array.astype(np.float32) for name, array in arrays.items()})

    return rebuilt(network, rounded)
