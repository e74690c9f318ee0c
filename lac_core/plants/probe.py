"""Check environments in a child process.

The child sees what a trainer will see, and the caller is spared the simulator's import, the
plant's prints and its crashes.
"""

import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from lac_core.plants.profile import Finding, PlantReport
from lac_core.plants.source import PlantSource

SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_PATIENCE_SECONDS = 120


def python_command(module: str, *arguments: str) -> list[str]:
    """Run one of our modules, with the working directory off the front of the import path."""
    return [sys.executable, "-P", "-m", module, *arguments]


class ChildError(Exception):
    """The message says what became of the child, in a sentence."""


def in_child(function: str, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    """The results of "module:function" for each of the `calls`. Only the child imports it."""
    try:
        child = subprocess.run(
            python_command(__name__, function),
            input=pickle.dumps(calls),
            capture_output=True,
            env=os.environ | SINGLE_THREADED,
            timeout=_PATIENCE_SECONDS + len(calls),
        )
    except subprocess.TimeoutExpired:
        raise ChildError(
            f"It did not answer within {_PATIENCE_SECONDS} s. Look for an endless loop."
        ) from None
    if child.returncode or not child.stdout:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = exit_cause(child.returncode)
        raise ChildError(f"It ended the process ({cause}). {last_words[:300]}")
    return list(pickle.loads(child.stdout))


def probe(sources: Sequence[PlantSource], steps: int = 20) -> list[PlantReport]:
    try:
        return in_child("lac_core.plants.check:check_plant", [(each, steps) for each in sources])
    except ChildError as error:
        finding = Finding("construction", False, str(error), blocks=True)
        return [PlantReport([finding]) for _ in sources]


def exit_cause(status: int) -> str:
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


def _serve(name: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    function = pkgutil.resolve_name(name)
    pickle.dump([function(*arguments) for arguments in pickle.load(sys.stdin.buffer)], answers)
    answers.close()
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
