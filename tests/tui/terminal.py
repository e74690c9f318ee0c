"""`lac-tui` in a real pseudo-terminal, for the tests and the benchmark."""

import contextlib
import os
import sys
import time
from pathlib import Path

import pexpect
import pyte

PATIENCE_SECONDS = 120


class Terminal:
    def __init__(self, *arguments, size=(80, 24), command=None, env=None, **options):
        self.screen = pyte.Screen(*size)
        self.received, self._emulated = b"", 0
        self._stream = pyte.ByteStream(self.screen)
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.child = pexpect.spawn(
            command or str(Path(sys.executable).with_name("lac-tui")),
            list(map(str, arguments)),
            dimensions=size[::-1],
            env=inherited | {"TERM": "xterm-256color"} | (env or {}),
            **options,
        )
        self.child.delaybeforesend = None

    @property
    def text(self):
        # Emulation is slow, and waits until here so that it is not timed.
        new, self._emulated = self.received[self._emulated :], len(self.received)
        # pyte would print the final letter of these requests about the keyboard.
        self._stream.feed(new.replace(b"\x1b[>25u", b"").replace(b"\x1b[<u", b""))
        return "\n".join(self.screen.display)

    def read(self, seconds):
        """What arrives first, or nothing after `seconds`."""
        try:
            data = self.child.read_nonblocking(1 << 20, seconds)
        except pexpect.TIMEOUT:
            return b""
        self.received += data
        return data

    def wait_for(self, text):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while text not in self.text:
            assert time.monotonic() < deadline, f"{text!r} never appeared in:\n{self.text}"
            self.read(0.5)

    def hang_up(self):
        """Drop the connection, as sshd does. `close` would send signals as well."""
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), self.child.child_fd)

    def exit_status(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        with contextlib.suppress(pexpect.EOF):
            while True:
                assert time.monotonic() < deadline, f"It is still showing:\n{self.text}"
                self.read(0.5)
        return self.child.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)
