"""A stack of independent networks of one architecture, with a written backward pass.

Tensors are [network, feature, sample].
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lac_core.learners.kernels.buffers import buffer, flat_stack, matrices
from lac_core.learners.kernels.tape import Signal, Tape
from lac_core.networks.layers import (
    Anchored,
    Dense,
    Floats,
    Layer,
    Network,
    dense_layers,
    rebuilt,
    walk,
)


class Mlp:
    """`copies` networks for each of `members`, with all parameters in one flat tensor."""

    def __init__(
        self, architecture: Network, members: int, device: torch.device, *, copies: int = 1
    ) -> None:
        self.architecture, self.members, self.copies = architecture, members, copies
        networks = members * copies
        shapes = [(layer.outputs, layer.inputs + 1) for layer in dense_layers(architecture)]
        params, grads = flat_stack(networks, shapes, device), flat_stack(networks, shapes, device)
        self.params, self.grads = params.view(members, -1), grads.view(members, -1)
        #: Of each dense layer: [network, output, input], and the biases as one more column.
        self.weights, self.weight_grads = matrices(params, shapes), matrices(grads, shapes)
        #: Of each anchored layer: [network, input, 1]. Overwrite one to move a network's target.
        self.targets = [
            torch.tensor(layer.target, dtype=torch.float32, device=device)
            .view(1, -1, 1)
            .repeat(networks, 1, 1)
            for layer in walk(architecture)
            if isinstance(layer, Anchored)
        ]
        self._passes: dict[tuple[int, ...], _Pass] = {}
        # Autograd visits a function only if one of its inputs asks for a gradient.
        self._wants_gradient = torch.zeros((), requires_grad=True)

    def initialise(self, member: int, rng: np.random.Generator) -> None:
        for network in range(member * self.copies, (member + 1) * self.copies):
            for weights in self.weights:
                bound = 1 / math.sqrt(weights.shape[2] - 1)
                weights[network] = torch.from_numpy(rng.uniform(-bound, bound, weights.shape[1:]))

    def clone(self) -> Mlp:
        """Other networks with the same parameters. Anchored layers' targets are shared."""
        clone = Mlp(self.architecture, self.members, self.params.device, copies=self.copies)
        clone.params.copy_(self.params)
        clone.targets = self.targets
        return clone

    def __call__(self, *parts: Tensor, train: bool = False) -> Tensor:
        """Map parts [member, feature, sample] to outputs [member × copy, output, sample].

        With `train`, backward overwrites `grads`. Otherwise it reaches the last part alone.
        Activations are reused, so a pass must be differentiated before the next of its size.
        """
        samples, part_sizes = parts[0].shape[2], [part.shape[1] for part in parts]
        key = (samples, *part_sizes)
        if key not in self._passes:
            self._passes[key] = _Pass(self, samples, part_sizes)
        if train or parts[-1].requires_grad:
            marker = self._wants_gradient if train else None
            output: Tensor = _Differentiable.apply(self._passes[key], marker, *parts)
            return output
        return self._passes[key].forward(parts)

    def network(self, index: int | None = None) -> Network:
        """A NumPy copy of the whole stack, or of one network."""
        weights, targets = iter(self.weights), iter(self.targets)

        def transposed(stack: Tensor) -> Floats:
            chosen = stack if index is None else stack[index]
            return chosen.cpu().numpy().mT

        def vector(rows: Floats) -> Floats:
            return rows.copy() if index is None else rows.flatten()

        def learned(layer: Layer) -> Layer:
            if isinstance(layer, Dense):
                matrix = transposed(next(weights))
                return Dense(matrix[..., :-1, :].copy(), vector(matrix[..., -1:, :]))
            if isinstance(layer, Anchored):
                return Anchored(layer.inner, vector(transposed(next(targets))))
            return layer

        return rebuilt(self.architecture, learned)


class _Pass:
    """The buffers and calls for one size of batch."""

    def __init__(self, stack: Mlp, samples: int, part_sizes: list[int]) -> None:
        networks, device = stack.members * stack.copies, stack.params.device
        inputs = Signal(
            buffer(networks, (sum(part_sizes) + 1, samples), device).fill_(1),
            buffer(networks, (part_sizes[-1], samples), device),
            is_learned=False,
        )
        self._tape = Tape(stack.weights, stack.weight_grads, stack.targets)
        outputs = self._tape.record(stack.architecture, inputs)
        self._outputs, self._output_grad = outputs.values, outputs.grad
        by_member = (stack.members, stack.copies)
        self.slots = inputs.values.unflatten(0, by_member).transpose(0, 1).split(part_sizes, dim=2)
        self._input_grad = inputs.grad.unflatten(0, by_member)

    def forward(self, parts: Sequence[Tensor]) -> Tensor:
        for slot, part in zip(self.slots, parts, strict=True):
            slot.copy_(part)
        for call in self._tape.forward:
            call()
        return self._outputs.clone()

    def backward(self, grad: Tensor, train: bool) -> Tensor | None:
        self._output_grad.copy_(grad)
        for call in reversed(self._tape.to_weights if train else self._tape.to_input):
            call()
        return None if train else self._input_grad.sum(1)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, calls: _Pass, marker: Tensor | None, *parts: Tensor) -> Tensor:
        ctx.calls, ctx.train = calls, marker is not None
        return calls.forward(parts)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        to_earlier_parts = [None for _ in ctx.calls.slots[:-1]]
        return None, None, *to_earlier_parts, ctx.calls.backward(grad, ctx.train)


def tune_process() -> None:
    """Set this process up for training: one thread, and no slow arithmetic on denormals.

    Adam's moments for inactive units decay through the denormal range.
    """
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
