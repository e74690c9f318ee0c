"""Each layer's forward and backward pass, as calls that are bound to fixed buffers.

Tensors are [network, feature, sample]. A dense layer's bias is the last column of its weight
matrix, and meets a row of ones under the layer's input, so that the layer is one matrix product.
The calls are bound once, because making a view costs as much as a sum.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lac_core.learners.kernels.buffers import buffer
from lac_core.learners.kernels.matmul import Call, product
from lac_core.networks import layers
from lac_core.networks.layers import Layer, Network, rule_for

_aten = torch.ops.aten


@dataclass(frozen=True)
class Signal:
    """What passes from one layer to the next."""

    with_ones: Tensor
    #: The loss's gradient by the last features: all of them, except at the network's input.
    grad: Tensor
    #: Whether a dense layer comes before it. If not, training has no use for its gradient.
    is_learned: bool

    @classmethod
    def empty(cls, networks: int, size: int, samples: int, device: torch.device) -> Signal:
        with_ones = buffer(networks, (size + 1, samples), device).fill_(1)
        return cls(with_ones, buffer(networks, (size, samples), device), is_learned=True)

    @property
    def values(self) -> Tensor:
        return self.with_ones[:, :-1]

    @property
    def tracked(self) -> Tensor:
        """The values that `grad` belongs to."""
        return self.values[:, -self.grad.shape[1] :]

    def resized(self, size: int, samples: int | None = None) -> Signal:
        networks, _, own_samples = self.grad.shape
        return Signal.empty(networks, size, samples or own_samples, self.grad.device)

    def twin(self, samples: int | None = None) -> Signal:
        """The same features, in memory of their own."""
        twin = self.resized(self.values.shape[1], samples)
        return Signal(twin.with_ones, twin.grad[:, -self.grad.shape[1] :], self.is_learned)


class Tape:
    """Records a network's calls. Its tensors are given in the order of `layers.walk`."""

    def __init__(
        self, weights: Iterable[Tensor], weight_grads: Iterable[Tensor], targets: Iterable[Tensor]
    ) -> None:
        self.weights, self.weight_grads = iter(weights), iter(weight_grads)
        self.targets = iter(targets)
        self.forward: list[Call] = []
        #: Two backward passes, each to be called from its last call to its first.
        self.to_weights: list[Call] = []
        self.to_input: list[Call] = []

    def record(self, network: Network, signal: Signal) -> Signal:
        for layer in network:
            signal = rule_for(layer, _RULES, "Training")(self, layer, signal)
        return signal

    def pass_back(self, to: Signal, *calls: Call) -> None:
        """Add calls that run in the given order, and set the gradient of `to`."""
        self.to_input.extend(reversed(calls))
        if to.is_learned:
            self.to_weights.extend(reversed(calls))


def _dense(tape: Tape, layer: layers.Dense, x: Signal) -> Signal:
    weights, y = next(tape.weights), x.resized(layer.outputs)
    tracked_weights = weights[:, :, :-1][:, :, -x.grad.shape[1] :]
    tape.forward.append(product(weights, x.with_ones, y.values))
    tape.pass_back(x, product(tracked_weights.mT, y.grad, x.grad))
    tape.to_weights.append(product(y.grad, x.with_ones.mT, next(tape.weight_grads)))
    return y


def _relu(tape: Tape, layer: layers.Relu, x: Signal) -> Signal:
    tape.forward.append(x.values.relu_)
    gradient = _aten.threshold_backward.grad_input
    tape.pass_back(x, partial(gradient, x.grad, x.tracked, 0, grad_input=x.grad))
    return x


def _tanh(tape: Tape, layer: layers.Tanh, x: Signal) -> Signal:
    y = replace(x.twin(), grad=x.grad)
    tape.forward.append(partial(torch.tanh, x.values, out=y.values))
    tape.pass_back(x, partial(_aten.tanh_backward.grad_input, x.grad, y.tracked, grad_input=x.grad))
    return y


def _silu(tape: Tape, layer: layers.Silu, x: Signal) -> Signal:
    y = replace(x.twin(), grad=x.grad)
    tape.forward.append(partial(_aten.silu.out, x.values, out=y.values))
    tape.pass_back(x, partial(_aten.silu_backward.grad_input, x.grad, x.tracked, grad_input=x.grad))
    return y


def _shift(tape: Tape, layer: layers.Shift, x: Signal) -> Signal:
    y = replace(x.twin(), grad=x.grad)
    offset = x.values.new_tensor(layer.offset)[:, None]
    tape.forward.append(partial(torch.add, x.values, offset, out=y.values))
    return y


def _sum_of_squares(tape: Tape, layer: layers.SumOfSquares, x: Signal) -> Signal:
    y, squares = x.resized(1), x.values.new_zeros(x.values.shape)
    tape.forward.append(partial(torch.mul, x.values, x.values, out=squares))
    tape.forward.append(partial(torch.sum, squares, 1, keepdim=True, out=y.values))
    tape.pass_back(
        x, partial(torch.mul, x.tracked, y.grad, out=x.grad), partial(x.grad.add_, x.grad)
    )
    return y


def _anchored(tape: Tape, layer: layers.Anchored, x: Signal) -> Signal:
    """The target goes through the inner layers as one more sample."""
    start = x.twin(samples=x.grad.shape[2] + 1)
    tape.forward.append(partial(start.values[..., :-1].copy_, x.values))
    tape.forward.append(partial(start.values[..., -1:].copy_, next(tape.targets)))
    tape.pass_back(x, partial(x.grad.copy_, start.grad[..., :-1]))
    end = tape.record(layer.inner, start)
    y = end.twin(samples=x.grad.shape[2])
    at_samples, at_target = end.values[..., :-1], end.values[..., -1:]
    tape.forward.append(partial(torch.sub, at_samples, at_target, out=y.values))
    to_target = end.grad[..., -1:]
    tape.pass_back(
        end,
        partial(end.grad[..., :-1].copy_, y.grad),
        partial(torch.sum, y.grad, 2, keepdim=True, out=to_target),
        to_target.neg_,
    )
    return y


def _sum(tape: Tape, layer: layers.Sum, x: Signal) -> Signal:
    # A branch may overwrite its input and its gradient, so each gets copies.
    starts = [x.twin() for _ in layer.branches]
    tape.forward.extend(partial(start.values.copy_, x.values) for start in starts)
    tape.pass_back(x, x.grad.zero_, *(partial(x.grad.add_, start.grad) for start in starts))
    ends = list(map(tape.record, layer.branches, starts, strict=True))
    y = x.resized(ends[0].values.shape[1])
    tape.forward.append(y.values.zero_)
    for end in ends:
        tape.forward.append(partial(y.values.add_, end.values))
        tape.pass_back(end, partial(end.grad.copy_, y.grad[:, -end.grad.shape[1] :]))
    return y


_RULES: dict[type[Layer], Callable[[Tape, Any, Signal], Signal]] = {
    layers.Dense: _dense,
    layers.Relu: _relu,
    layers.Tanh: _tanh,
    layers.Silu: _silu,
    layers.Shift: _shift,
    layers.SumOfSquares: _sum_of_squares,
    layers.Anchored: _anchored,
    layers.Sum: _sum,
}
