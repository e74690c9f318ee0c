"""A stack of independent ReLU networks, with a hand-written backward pass.

Tensors are [network, feature, sample]. Each layer's bias is the last column of its weight
matrix, and meets a row of ones under the layer's input, so that a layer is one matrix product.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lac_core.learners.kernels.matmul import Call, product

_ALIGNMENT = 32  # floats: two vectors of the widest kind, the unit of torch's inner loops
_relu_gradient = torch.ops.aten.threshold_backward.grad_input


def padded(size: int) -> int:
    """The next multiple of the alignment above `size`.

    With that stride every network's block is aligned alike and the stack is never contiguous, so
    a kernel rounds for each network as it would for that network alone.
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


def _buffer(networks: int, shape: tuple[int, int], device: torch.device) -> Tensor:
    """Memory of its own, or NumPy would suspect an overlap and multiply into a copy."""
    return _blocks(_stack(networks, [shape], device), [shape])[0]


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
        values = [_buffer(networks, (size + 1, samples), device).fill_(1) for size in self.sizes]
        grads = [
            _buffer(networks, (size, samples), device) for size in (part_sizes[-1], *self.sizes[1:])
        ]
        forward: list[Call] = []
        to_weights: list[Call] = []
        to_input: list[Call] = []
        for index, weights in enumerate(self.weights):
            inputs, outputs, grad = values[index], values[index + 1][:, :-1], grads[index + 1]
            forward.append(product(weights, inputs, outputs))
            mask: list[Call] = []
            if self._relu_output or weights is not self.weights[-1]:
                forward.append(outputs.relu_)
                mask = [partial(_relu_gradient, grad, outputs, 0, grad_input=grad)]
            back = product(weights[:, :, -1 - grads[index].shape[1] : -1].mT, grad, grads[index])
            weight_grad = product(grad, inputs.mT, self._weight_grads[index])
            to_weights[:0] = [*mask, weight_grad, back] if index else [*mask, weight_grad]
            to_input[:0] = [*mask, back]
        by_copy = values[0][:, :-1].unflatten(0, (self.members, self.copies)).transpose(0, 1)
        return _Pass(
            by_copy.split(list(part_sizes), dim=2),
            values[-1][:, :-1],
            grads[0].unflatten(0, (-1, self.copies)),
            grads[-1],
            forward,
            to_weights,
            to_input,
        )


@dataclass
class _Pass:
    """Buffers for one batch size, and calls bound to them: making a view costs as much as a sum."""

    part_slots: Sequence[Tensor]
    outputs: Tensor
    input_grad: Tensor
    output_grad: Tensor
    to_outputs: list[Call]
    to_weights: list[Call]
    to_input: list[Call]

    def forward(self, parts: Sequence[Tensor]) -> Tensor:
        for slot, part in zip(self.part_slots, parts, strict=True):
            slot.copy_(part)
        for call in self.to_outputs:
            call()
        return self.outputs.clone()

    def backward(self, grad: Tensor, train: bool) -> Tensor | None:
        self.output_grad.copy_(grad)
        for call in self.to_weights if train else self.to_input:
            call()
        return None if train else self.input_grad.sum(1)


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
