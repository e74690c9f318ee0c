"""Stacked matrix products on fixed buffers, each through the library that is fastest for it.

The choice goes by size and never by timing, which would make results differ between runs. On a
CPU each matrix of a stack gets the call that it would get alone, so results do not depend on how
members are grouped.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

Call = Callable[[], object]

_AVX512_KERNELS = {"SkylakeX", "Cooperlake", "SapphireRapids"}


def product(left: Tensor, right: Tensor, out: Tensor) -> Call:
    """A call that sets `out` to `left @ right`, as these are then."""
    if out.device.type != "cpu":
        return partial(torch.bmm, left, right, out=out)
    sizes = (*left.shape[1:], right.shape[2])
    # Smaller products do not repay oneDNN's cost per call.
    if min(sizes) >= 128 and np.prod(sizes) >= 2**22 and blas_wastes_avx512():
        return partial(_onednn, list(zip(left, right.mT, out, strict=True)))
    # On AMD's cores NumPy's BLAS is two to five times as fast as PyTorch's.
    return partial(np.matmul, left.numpy(), right.numpy(), out.numpy())


@cache
def blas_wastes_avx512() -> bool:
    """True of MKL on AMD, and of an OpenBLAS that is pinned to an older CPU's kernels."""
    kernels = {library.get("architecture") for library in threadpool_info()}
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and not kernels & _AVX512_KERNELS


def _onednn(matrices: list[tuple[Tensor, Tensor, Tensor]]) -> None:
    for left, transposed_right, out in matrices:
        out.copy_(
            torch.ops.mkldnn._linear_pointwise.default(left, transposed_right, None, "none", [], "")
        )
