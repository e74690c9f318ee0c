"""How kernels are compiled and cached."""

import hashlib
from pathlib import Path
from typing import Any

import numba

#: Division by zero gives infinity, as it does in NumPy.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

#: A part of a kernel, which Python does not call.
part: Any = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
#: The same, merged into its caller. Lanes then stay in registers.
merged: Any = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
#: What Python calls. It is compiled once, and kept on disk.
kernel: Any = numba.njit(cache=True, **_OPTIONS)


def sources_digest(folder: Path) -> str:
    """Numba renews a cached kernel only when its own file or its closure changes.

    A kernel with parts in other files must therefore hold this in its closure.
    """
    files = sorted([*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
