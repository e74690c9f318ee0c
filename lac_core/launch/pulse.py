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

_LOOK_SECONDS = 0.25


def start_pulse(connection: Connection) -> None:
    """Send the time, for as long as the calling thread makes progress."""
    threading.Thread(target=_watch, args=(threading.get_ident(), connection), daemon=True).start()


def _watch(thread: int, connection: Connection) -> None:
    before = None
    with contextlib.suppress(OSError):
        while True:
            call = _awaited_call(sys._current_frames().get(thread))
            if call != before:
                connection.send(time.monotonic())
            before = call
            time.sleep(_LOOK_SECONDS)


def _awaited_call(frame: FrameType | None) -> tuple[FrameType, int, FrameType | None] | None:
    """Our innermost frame, its instruction, and the frame that it called. Each call has its own."""
    called = None
    while frame and not str(frame.f_globals.get("__package__")).startswith("lac_core"):
        frame, called = frame.f_back, frame
    return (frame, frame.f_lasti, called) if frame else None
