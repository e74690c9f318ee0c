"""A network in NumPy. This is what each layer means, and the other backends are held to it."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lac_core.networks import layers
from lac_core.networks.layers import Floats, Layer, Network


def evaluate(network: Network, rows: Floats) -> Floats:
    """Map rows [..., input] to rows [..., output]. Rows of float64 are computed in float64."""
    for layer in network:
        rows = RULES[type(layer)](layer, rows)
    return rows


def at_target(layer: layers.Anchored, dtype: DTypeLike) -> Floats:
    """What the layer subtracts."""
    return evaluate(layer.inner, layer.target.astype(dtype))


def folded(network: Network) -> Network:
    """The same function, faster on rows of float64: what it subtracts is worked out once."""

    def in_float64(layer: Layer) -> Layer:
        if isinstance(layer, layers.Dense):
            return layers.Dense(layer.weights.astype(np.float64), layer.biases.astype(np.float64))
        return layer

    result: list[Layer] = []
    for layer in layers.rebuilt(network, in_float64):
        if isinstance(layer, layers.Anchored):
            result += [*layer.inner, layers.Shift(-at_target(layer, np.float64))]
        else:
            result.append(layer)
    return tuple(result)


def _dense(layer: layers.Dense, x: Floats) -> Floats:
    result: Floats = x @ layer.weights
    result += layer.biases
    return result


def _silu(layer: layers.Silu, x: Floats) -> Floats:
    # Where exp overflows, the quotient is rightly zero.
    with np.errstate(over="ignore"):
        result: Floats = x / (1 + np.exp(-x))
    return result


def _clip(layer: layers.Clip, x: Floats) -> Floats:
    low, high = layer.float32_limits if x.dtype == np.float32 else (layer.low, layer.high)
    return np.minimum(np.maximum(x, low), high)


def _anchored(layer: layers.Anchored, x: Floats) -> Floats:
    return evaluate(layer.inner, x) - at_target(layer, x.dtype)


def _branches(layer: layers.Branching, x: Floats) -> list[Floats]:
    return [evaluate(branch, x) for branch in layer.branches]


RULES: dict[type[Layer], Callable[[Any, Floats], Floats]] = {
    layers.Dense: _dense,
    layers.Relu: lambda layer, x: np.maximum(x, 0),
    layers.Tanh: lambda layer, x: np.tanh(x),
    layers.Silu: _silu,
    layers.Normalise: lambda layer, x: (x - layer.offset) / layer.scale,
    layers.Shift: lambda layer, x: x + layer.offset,
    layers.Stretch: lambda layer, x: layer.low + (x + 1) * layer.half_range,
    layers.Clip: _clip,
    layers.SumOfSquares: lambda layer, x: np.square(x).sum(-1, keepdims=True),
    layers.Anchored: _anchored,
    layers.Sum: lambda layer, x: reduce(np.add, _branches(layer, x)),
    layers.Largest: lambda layer, x: reduce(np.maximum, _branches(layer, x)),
    layers.Join: lambda layer, x: np.concatenate(_branches(layer, x), axis=-1),
}
