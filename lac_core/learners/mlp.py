"""A stack of independent ReLU networks, with a hand-written backward pass.

Tensors are [network, feature, sample]. Each layer's bias is the last column of its weight
matrix, and meets a row of ones under the layer's input, so that a layer is one matrix product.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

_ALIGNMENT = 32  # floats: two vectors of the widest kind, the unit of torch's inner loops
_relu_gradient = torch.ops.aten.threshold_backward.grad_input


def padded(size: int) -> int:
    """The next multiple of the alignment above `size`.

    With that stride every network's block is aligned alike and the stack is never contiguous, so
    on a CPU `bmm` makes for each network the BLAS call that it would make for that network alone.
    This keeps results independent of how members are grouped.
    """
    return (size // _ALIGNMENT + 1) * _ALIGNMENT


def _blocks(flat: Tensor, shapes: Sequence[tuple[int, int]]) -> list[Tensor]:
    """Views of the rows of `flat` as one matrix for each shape."""
    chunks = flat.split([padded(math.prod(shape)) for shape in shapes], dim=1)
    return [
        chunk[:, : math.prod(shape)].unflatten(1, shape)
        for chunk, shape in zip(chunks, shapes, strict=True)
    ]


def _stack(networks: int, shapes: Sequence[tuple[int, int]], device: torch.device) -> Tensor:
    size = sum(padded(math.prod(shape)) for shape in shapes)
    return torch.zeros(networks, size, device=device)


def _onednn_bmm(left: Tensor, right: Tensor, *, out: Tensor) -> None:
    """On AMD's AVX-512 cores, oneDNN multiplies twice as fast as the BLAS behind `bmm`."""
    for a, b, result in zip(left, right.mT, out, strict=True):
        result.copy_(torch.ops.mkldnn._linear_pointwise.default(a, b, None, "none", [], ""))


def _multiplier(weights: Tensor, samples: int) -> Callable[..., object]:
    """Chosen by size and never by timing, which would make results differ between runs."""
    _, outputs, inputs = weights.shape
    # Smaller products do not repay oneDNN's cost per call.
    large = min(outputs, inputs) >= 128 and outputs * inputs * samples >= 2**22
    on_cpu = weights.device.type == "cpu"
    return _onednn_bmm if large and on_cpu and torch.backends.mkldnn.is_available() else torch.bmm


@dataclass
class _Layer:
    """Views for one layer at one batch size, made once: making a view costs as much as a sum."""

    weights: Tensor
    weights_back: Tensor
    weight_grad: Tensor
    inputs: Tensor
    inputs_back: Tensor
    input_grad: Tensor
    outputs: Tensor
    output_grad: Tensor
    relu: bool
    #: Called as `torch.bmm` is.
    multiply: Callable[..., object]


class Mlp:
    """`copies` networks for each of `members`, with all parameters in one flat tensor."""

    def __init__(
        self,
        sizes: Sequence[int],
        members: int,
        device: torch.device,
        *,
        copies: int = 1,
        relu_output: bool = False,
    ) -> None:
        self.sizes, self.members, self.copies = tuple(sizes), members, copies
        self._relu_output = relu_output
        shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise(sizes)]
        flat, flat_grad = (_stack(members * copies, shapes, device) for _ in range(2))
        self.params, self.grads = flat.view(members, -1), flat_grad.view(members, -1)
        self.weights, self._weight_grads = _blocks(flat, shapes), _blocks(flat_grad, shapes)
        self._plans: dict[tuple[int, ...], _Pass] = {}
        # Autograd visits a function only if one of its inputs asks for a gradient.
        self._anchor = torch.zeros((), requires_grad=True)

    def initialise(self, member: int, rng: np.random.Generator) -> None:
        for network in range(member * self.copies, (member + 1) * self.copies):
            for weights in self.weights:
                bound = 1 / math.sqrt(weights.shape[2] - 1)
                weights[network] = torch.from_numpy(rng.uniform(-bound, bound, weights.shape[1:]))

    def __call__(self, *parts: Tensor, train: bool = False) -> Tensor:
        """Map parts [member, feature, sample] to outputs [member × copy, output, sample].

        With `train`, backward overwrites `grads`. Otherwise it reaches the last part alone.
        Activations are reused, so a pass must be differentiated before the next of its size.
        """
        key = (parts[0].shape[2], *(part.shape[1] for part in parts))
        if key not in self._plans:
            self._plans[key] = self._plan(key[0], key[1:])
        if train or parts[-1].requires_grad:
            anchor = self._anchor if train else None
            output: Tensor = _Differentiable.apply(self._plans[key], anchor, *parts)
            return output
        return self._plans[key].forward(parts)

    def _plan(self, samples: int, part_sizes: Sequence[int]) -> "_Pass":
        networks, device = self.members * self.copies, self.params.device
        with_ones = [(size + 1, samples) for size in self.sizes]
        plain = [(size, samples) for size in (part_sizes[-1], *self.sizes[1:])]
        values = _blocks(_stack(networks, with_ones, device).fill_(1), with_ones)
        grads = _blocks(_stack(networks, plain, device), plain)
        layers = [
            _Layer(
                weights=weights,
                weights_back=weights[:, :, -1 - grads[index].shape[1] : -1].mT,
                weight_grad=self._weight_grads[index],
                inputs=values[index],
                inputs_back=values[index].mT,
                input_grad=grads[index],
                outputs=values[index + 1][:, :-1],
                output_grad=grads[index + 1],
                relu=self._relu_output or weights is not self.weights[-1],
                multiply=_multiplier(weights, samples),
            )
            for index, weights in enumerate(self.weights)
        ]
        by_copy = values[0][:, :-1].unflatten(0, (self.members, self.copies)).transpose(0, 1)
        return _Pass(layers, by_copy.split(list(part_sizes), dim=2), self.copies)


@dataclass
class _Pass:
    layers: list[_Layer]
    part_slots: Sequence[Tensor]
    copies: int

    def forward(self, parts: Sequence[Tensor]) -> Tensor:
        for slot, part in zip(self.part_slots, parts, strict=True):
            slot.copy_(part)
        for layer in self.layers:
            layer.multiply(layer.weights, layer.inputs, out=layer.outputs)
            if layer.relu:
                layer.outputs.relu_()
        return self.layers[-1].outputs.clone()

    def backward(self, grad: Tensor, train: bool) -> Tensor | None:
        first = self.layers[0]
        self.layers[-1].output_grad.copy_(grad)
        for layer in reversed(self.layers):
            grad = layer.output_grad
            if layer.relu:
                _relu_gradient(grad, layer.outputs, 0, grad_input=grad)
            if train:
                layer.multiply(grad, layer.inputs_back, out=layer.weight_grad)
            if layer is not first or not train:
                layer.multiply(layer.weights_back, grad, out=layer.input_grad)
        return None if train else first.input_grad.unflatten(0, (-1, self.copies)).sum(1)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: _Pass, anchor: Tensor | None, *parts: Tensor) -> Tensor:
        ctx.plan, ctx.train = plan, anchor is not None
        return plan.forward(parts)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return (None,) * (len(ctx.plan.part_slots) + 1) + (ctx.plan.backward(grad, ctx.train),)


def tune_process() -> None:
    """Set this process up for training: one thread, and no slow arithmetic on denormals.

    Adam's moments for inactive units decay through the denormal range.
    """
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
