"""How kernels are compiled and cached."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import event

#: Division by zero gives infinity, as in NumPy. No kernel allocates, so none counts references.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

type _Decorator = Callable[[Callable[..., Any]], Any]

#: A part of a kernel, which Python does not call.
part: _Decorator = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
#: The same, merged into its caller. Lanes then stay in registers.
merged: _Decorator = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
#: What Python calls. It is compiled once, and kept on disk.
kernel: _Decorator = numba.njit(cache=True, **_OPTIONS)


@contextlib.contextmanager
def announcing(say: Callable[[], None]) -> Iterator[None]:
    """Calls `say` if the block begins to compile something that is not on disk."""
    waiting = [say]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if waiting:
                waiting.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def sources_digest(file: str) -> str:
    """Numba renews a cached kernel only when its own file or its closure changes.

    A kernel with parts in the files beside its own must therefore hold this in its closure.
    """
    files = sorted([*Path(file).parent.glob("*.py"), *Path(__file__).parent.glob("*.py")])
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()
