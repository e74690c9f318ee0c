"""Play a trained policy step by step, in a child process.

The caller is spared the simulator's import, and the plant's prints and crashes.
"""

import contextlib
import os
import subprocess
import tempfile
from typing import Any, NamedTuple

import orjson

from lac_core.errors import RunError
from lac_core.plants.probe import SINGLE_THREADED, exit_cause, python_command
from lac_core.store.run import Run


class Frame(NamedTuple):
    """A state, with the action that led to it and that step's cost."""

    step: int
    action: list[float]
    cost: float | None
    #: L(s), if the controller has one.
    lyapunov: float | None
    #: The state of interest; without one, the first entries of the observation.
    signal: list[float]
    reference: list[float]
    kicked: bool
    #: "failed", "arrived" or "finished" once the episode is over.
    ending: str


class Answer(NamedTuple):
    frames: list[Frame]
    #: The last frame's `lac_envs.geometry.Scene` as plain data, if the plant draws itself.
    scene: dict[str, Any] | None
    #: The plant's time step, if it tells.
    dt: float | None


class Playback:
    """Making one runs the plant's code. Methods block, and raise `RunError` if the plant does."""

    def __init__(self, run: Run) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115  (closed in `close`)
        # The child is killed, and so cannot remove its own temporary files.
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._child = subprocess.Popen(
            python_command("lac_core.evidence.player", str(run.path.absolute())),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=os.environ | SINGLE_THREADED | {"TMPDIR": self._scratch.name},
        )

    def reset(self, seed: int) -> Answer:
        return self._ask("reset", seed)

    def step(self, count: int) -> Answer:
        return self._ask("step", count)

    def kick(self, direction: int) -> Answer:
        return self._ask("kick", direction)

    def close(self) -> None:
        """May be called while another thread waits for an answer."""
        self._child.kill()
        self._child.wait()
        self._scratch.cleanup()
        with contextlib.suppress(OSError), self._output:
            assert self._child.stdin
            self._child.stdin.close()

    def _ask(self, command: str, argument: int) -> Answer:
        assert self._child.stdin and self._child.stdout
        with contextlib.suppress(OSError, ValueError):
            self._child.stdin.write(f"{command} {argument}\n".encode())
            self._child.stdin.flush()
        if not (line := self._child.stdout.readline()):
            raise RunError(f"The plant ended its process ({self._last_words()}).")
        answer = orjson.loads(line)
        if "error" in answer:
            raise RunError(answer["error"])
        return Answer([Frame(*frame) for frame in answer["frames"]], answer["scene"], answer["dt"])

    def _last_words(self) -> str:
        cause, words = exit_cause(self._child.wait()), ""
        with contextlib.suppress(ValueError):
            self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 300))
            words = self._output.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"{cause}; it last printed: {words}" if words else cause
