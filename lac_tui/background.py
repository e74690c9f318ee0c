"""Slow work, kept off the thread that answers keys."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from textual.worker import get_current_worker

from lac_core.plants.probe import exit_cause

_LAC = "import sys; from lac_core.cli.app import main; sys.argv[0] = 'lac'; main()"


async def in_thread[Result](work: Callable[[], Result]) -> Result:
    """For workers. Unlike `asyncio.to_thread`, this never keeps the user from quitting."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    result = await asyncio.wrap_future(future)
    # A closing application removes its widgets before it cancels the workers that use them.
    if not get_current_worker().node.app.is_running:
        raise asyncio.CancelledError
    return result


class Outcome(NamedTuple):
    succeeded: bool
    #: What the command said on standard error.
    messages: list[str]


class Command:
    """A `lac` command in a session of its own, so that it finishes even if the terminal goes."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._process: subprocess.Popen[bytes] | None = None

    async def outcome(self) -> Outcome:
        """Start it, and wait."""
        try:
            with tempfile.TemporaryFile() as messages:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _LAC, *self._arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=messages,
                    start_new_session=True,
                )
                status = await in_thread(self._process.wait)
                messages.seek(0)
                lines = messages.read().decode(errors="replace").splitlines()
        except (OSError, ValueError) as error:
            return Outcome(False, [f"Cannot start lac: {error}."])
        said = [line.removeprefix("Error: ") for line in lines if line.strip()]
        silence = [f"lac ended: {exit_cause(status)}."] if status else []
        return Outcome(status == 0, said or silence)

    def kill(self) -> None:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
