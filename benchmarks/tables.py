"""Time `lac table`, `lac ls` and `lac plot` on recorded runs of 489 epochs."""

import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lac_core.reports.formats import Format, Row, render

LAC = str(Path(sys.executable).with_name("lac"))
record = runpy.run_path(str(Path(__file__).parents[1] / "tests/tui/recorded.py"))["record"]
COMMANDS = ("ls", "table", "table --baseline alpha3=1", "plot", "table --by epoch --format csv")


def seconds(command: str, out: str) -> float:
    start = time.perf_counter()
    subprocess.run([LAC, *command.split(), out], capture_output=True, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    rows: list[Row] = [{"lac": command} for command in COMMANDS]
    for seeds in (20, 200):
        with tempfile.TemporaryDirectory() as out:
            runs = record(out, "cartpole-alpha0.2", f"1:{seeds}", {"alpha3": "0.1:2:0.1"})
            for row in rows:
                row[f"{len(runs)} runs, s"] = seconds(row["lac"], out)
    print(render(rows, Format.TEXT), end="")
