"""Check environments in a child process.

The child sees what a trainer will see, and the caller is spared the simulator's import, the
plant's prints and its crashes.
"""

import os
import pickle
import signal
import subprocess
import sys
import warnings
from collections.abc import Sequence

from lac_core.plants.profile import Finding, PlantReport
from lac_core.plants.source import PlantSource

SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_PATIENCE_SECONDS = 120


def python_command(module: str, *arguments: str) -> list[str]:
    """Run one of our modules, with the working directory off the front of the import path."""
    return [sys.executable, "-P", "-m", module, *arguments]


def probe(sources: Sequence[PlantSource], steps: int = 20) -> list[PlantReport]:
    try:
        child = subprocess.run(
            python_command(__name__),
            input=pickle.dumps((sources, steps)),
            capture_output=True,
            env=os.environ | SINGLE_THREADED,
            timeout=_PATIENCE_SECONDS + len(sources),
        )
    except subprocess.TimeoutExpired:
        problem = f"It did not answer within {_PATIENCE_SECONDS} s. Look for an endless loop."
    else:
        if child.returncode == 0 and child.stdout:
            reports: list[PlantReport] = pickle.loads(child.stdout)
            return reports
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        problem = f"It ended the process ({exit_cause(child.returncode)}). {last_words[:300]}"
    return [PlantReport([Finding("construction", False, problem, blocks=True)]) for _ in sources]


def exit_cause(status: int) -> str:
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    from lac_core.plants.check import check_plant

    sources, steps = pickle.load(sys.stdin.buffer)
    pickle.dump([check_plant(source, steps) for source in sources], answers)
    answers.close()
    os._exit(0)


if __name__ == "__main__":
    _serve()
