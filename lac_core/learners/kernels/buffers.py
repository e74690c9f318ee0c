"""Memory for stacks of networks, laid out so that no network's rounding depends on the others."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_ALIGNMENT = 32  # floats: two vectors of the widest kind, the unit of torch's inner loops

Shape = tuple[int, int]


def padded(size: int) -> int:
    """The next multiple of the alignment above `size`.

    With that stride every network's block is aligned alike and the stack is never contiguous, so
    a kernel rounds for each network as it would for that network alone.
    """
    return (size // _ALIGNMENT + 1) * _ALIGNMENT


def flat_stack(networks: int, shapes: Sequence[Shape], device: torch.device) -> Tensor:
    """Zeros, with a row for each network that has room for a matrix of each shape."""
    size = sum(padded(math.prod(shape)) for shape in shapes)
    return torch.zeros(networks, size, device=device)


def matrices(flat: Tensor, shapes: Sequence[Shape]) -> list[Tensor]:
    """Views of the rows of `flat` as one matrix for each shape."""
    chunks = flat.split([padded(math.prod(shape)) for shape in shapes], dim=1)
    return [
        chunk[:, : math.prod(shape)].unflatten(1, shape)
        for chunk, shape in zip(chunks, shapes, strict=True)
    ]


def buffer(networks: int, shape: Shape, device: torch.device) -> Tensor:
    """Memory of its own, or NumPy would suspect an overlap and multiply into a copy."""
    return matrices(flat_stack(networks, [shape], device), [shape])[0]
