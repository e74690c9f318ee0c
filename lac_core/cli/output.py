"""Standard output that ends a command quietly when it can take no more."""

import io
import signal
import sys
from typing import Any

from lac_core.errors import StoreError
from lac_core.store.files import write_remedy

_STANDARD_OUTPUT = 1


class _Output(io.FileIO):
    """After a failure it drops what is left, or Python would report it again on exit."""

    _has_failed = False

    def write(self, data: Any, /) -> int:
        if self._has_failed:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self._has_failed = True
            if isinstance(error, BrokenPipeError):
                # Its reader, such as `head`, has what it wants. Shells know this status.
                sys.exit(128 + signal.SIGPIPE)
            raise StoreError(
                f"Cannot write the output: {error.strerror}. {write_remedy(error)}"
            ) from None


def open_output() -> io.TextIOWrapper:
    """In UTF-8, so that λ and users' names reach a file whole, whatever locale SSH sends along."""
    try:
        file = _Output(_STANDARD_OUTPUT, "w", closefd=False)
    except OSError:
        raise StoreError("Standard output is closed. To discard it, add > /dev/null.") from None
    return io.TextIOWrapper(
        io.BufferedWriter(file), "utf-8", "backslashreplace", line_buffering=True
    )
