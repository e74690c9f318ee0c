"""A network's layers on forms."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, arb_mat

from lac_core.evidence.certificate.check.curves import CURVES, ONE, RELU, SILU, Undefined, clip
from lac_core.evidence.certificate.check.forms import Form, Space
from lac_core.networks import layers

Rule = Callable[[Space, Form], Form]

_ACTIVATIONS = {layers.Relu: RELU, layers.Tanh: CURVES["tanh"], layers.Silu: SILU}
#: With factors below this, no partial sum of a dense layer overflows.
_LARGEST_FACTOR = 1e150


def balls(array: Any) -> list[arb]:
    return [arb(x) for x in np.asarray(array, np.float64).ravel().tolist()]


def ball_matrix(array: Any) -> arb_mat:
    return arb_mat(len(array), len(array[0]), balls(array))


def diagonal(entries: list[arb]) -> arb_mat:
    matrix = arb_mat(len(entries), len(entries))
    for index, entry in enumerate(entries):
        matrix[index, index] = entry
    return matrix


def network_rule(network: layers.Network) -> Rule:
    return _chain(*map(_layer_rule, network))


def _chain(*rules: Rule) -> Rule:
    return lambda space, x: reduce(lambda value, rule: rule(space, value), rules, x)


def _shift(offsets: list[arb]) -> Rule:
    return lambda space, x: space.add(x, space.constant(offsets))


def _times(weights: arb_mat) -> Rule:
    if not all(abs(weight) < _LARGEST_FACTOR for weight in weights.entries()):
        raise Undefined

    def rule(space: Space, x: Form) -> Form:
        if not all(abs(entry) < _LARGEST_FACTOR for entry in x.ranges):
            raise Undefined
        return space.dense(x, weights)

    return rule


def _layer_rule(layer: Any) -> Rule:
    match type(layer):
        case layers.Dense:
            return _chain(_times(ball_matrix(layer.weights)), _shift(balls(layer.biases)))
        case layers.Relu | layers.Tanh | layers.Silu:
            curve = _ACTIVATIONS[type(layer)]
            return lambda space, x: space.bend(x, [curve] * len(x.ranges))
        case layers.Normalise:
            factors = diagonal([1 / scale for scale in balls(layer.scale)])
            return _chain(_shift(balls(-layer.offset)), _times(factors))
        case layers.Shift:
            return _shift(balls(layer.offset))
        case layers.Stretch:
            low, factors = balls(layer.low), diagonal(balls(layer.half_range))
            return _chain(_shift([ONE] * len(low)), _times(factors), _shift(low))
        case layers.Clip:
            clips = [
                clip(*ends) for ends in zip(layer.low.tolist(), layer.high.tolist(), strict=True)
            ]
            return lambda space, x: space.bend(x, clips)
        case layers.SumOfSquares:
            return _sum_of_squares
        case layers.Anchored:
            inner, space = network_rule(layer.inner), Space(0, 1)
            at_target = space.ranges(inner(space, space.constant(balls(layer.target))))
            return _chain(inner, _shift([-value for value in at_target]))
        case layers.Sum | layers.Largest | layers.Join:
            branches = [network_rule(branch) for branch in layer.branches]
            return lambda space, x: _merge(layer, space, [rule(space, x) for rule in branches])
    raise Undefined


def _sum_of_squares(space: Space, x: Form) -> Form:
    width = len(x.ranges)
    return space.dense(space.bend(x, [CURVES["square"]] * width), arb_mat(width, 1, [1] * width))


def _merge(layer: layers.Branching, space: Space, parts: list[Form]) -> Form:
    if isinstance(layer, layers.Join):
        return space.join(parts)
    if isinstance(layer, layers.Sum):
        return reduce(space.add, parts)
    return reduce(lambda a, b: larger(space, a, b), parts)


def larger(space: Space, a: Form, b: Form) -> Form:
    excess = space.add(a, space.scale(b, -ONE))
    return space.add(b, space.bend(excess, [RELU] * len(b.ranges)))
