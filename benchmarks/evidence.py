"""Time `lac eval`, `audit` and `robust` on one core: python benchmarks/evidence.py [FOLDER]

Two small policies are trained first, into FOLDER if it is given, where they are kept for next time.
Times are those of the whole command, start-up included.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import lac_core
from lac_core.reports.formats import Format, Row, render

MEGABYTE_LIMIT = 1000
REPEATS = 2
PRESET = Path(__file__).parents[1] / "studies" / "robustness" / "candidates.toml"
GRN, CARTPOLE = "lac/GRN-v0", "lac/CartPole-v0"


class Case(NamedTuple):
    what: str
    env: str
    arguments: str
    target_seconds: float | None = None


CASES = (
    Case("1 GRN episode (start-up)", GRN, "eval --episodes 1"),
    Case("1,000 GRN episodes", GRN, "eval --episodes 1000", 2),
    Case("audit, GRN", GRN, "audit", 10),
    Case("audit, CartPole, with its recovery map", CARTPOLE, "audit", 10),
    Case("Han's grid, 400 × 100 episodes", CARTPOLE, "robust -p han-grid --no-lqr", 30),
    Case("the same, and again for LQR", CARTPOLE, "robust -p han-grid", 30),
)


def measure(command: list[str]) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1e3


def main(out: Path) -> None:
    lac = str(Path(sys.executable).with_name("lac"))
    rows: list[Row] = []
    for case in CASES:
        (run,) = lac_core.train(PRESET, env=case.env, horizon=5, seeds=1, out=out, jobs=1)
        command = [lac, *case.arguments.split(), str(run)]
        cpu, wall, memory = min(measure(command) for _ in range(REPEATS))
        figures = {"CPU s": round(cpu, 2), "wall s": round(wall, 2), "MB": round(memory)}
        rows.append({"work": case.what, **figures, "target s": case.target_seconds})
    print(render(rows, Format.MD), end="")
    for row in rows:
        if row["CPU s"] > (row["target s"] or row["CPU s"]) or row["MB"] > MEGABYTE_LIMIT:
            raise SystemExit(f"A target is missed: {row['work']}.")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "No effect with these settings")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
