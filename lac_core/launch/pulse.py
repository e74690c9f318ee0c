"""A worker's sign that it is getting on, by which a slow group is told from a plant that hangs.

One step of a large group can take many seconds, but it is made of many short calls. So a thread
looks at which call lac's code is waiting for, and gives a sign whenever that is a new one. It
costs the training loop nothing, and covers making plants, restoring and checkpointing too.
"""

import contextlib
import sys
import threading
import time
from multiprocessing.connection import Connection
from types import FrameType
from typing import NamedTuple

_LOOK_SECONDS = 0.25
#: A call that is not the plant's, such as a burst on a small GPU or a write to a busy file
#: server, counts as progress for this long.
_LONGEST_LIBRARY_CALL = 120.0


class _Call(NamedTuple):
    """Every call has frames of its own, so two are equal only while the same one goes on."""

    caller: FrameType
    instruction: int
    called: FrameType | None


def start_pulse(connection: Connection) -> None:
    """Send the time, for as long as the calling thread makes progress."""
    threading.Thread(target=_watch, args=(threading.get_ident(), connection), daemon=True).start()


def _watch(thread: int, connection: Connection) -> None:
    before, began = None, 0.0
    with contextlib.suppress(OSError):
        while True:
            now, call = time.monotonic(), _awaited_call(sys._current_frames().get(thread))
            if call != before:
                before, began = call, now
                connection.send(now)
            elif call and not _is_in(call.caller, "lac_core.plants"):
                connection.send(min(now, began + _LONGEST_LIBRARY_CALL))
            time.sleep(_LOOK_SECONDS)


def _awaited_call(frame: FrameType | None) -> _Call | None:
    """That of the innermost frame which is ours."""
    called = None
    while frame and not _is_in(frame, "lac_core"):
        frame, called = frame.f_back, frame
    return _Call(frame, frame.f_lasti, called) if frame else None


def _is_in(frame: FrameType, package: str) -> bool:
    return str(frame.f_globals.get("__package__")).startswith(package)
