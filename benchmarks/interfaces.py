"""Each command and each Python function: wall time and peak memory, start-up included."""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lac_core.reports.tables.formats import Row

recorded = runpy.run_path(str(Path(__file__).parents[1] / "tests/tui/recorded.py"))
SIZES = ("small", "usual", "10 × usual")
#: The usual folder is the thesis's grid, and the usual condition has five seeds.
GRID, SEEDS = (5, 75, 750), (1, 5, 50)
_TINY = "extends = 'compgrn-fast'\nalgo = 'lac'\nseeds = [1]\nupdate_ratio = 0.1\n"
_TINY += recorded["TINY"]
_SPACE = "lr_actor = { low = 1e-4, high = 1e-2, log = true }"
_SWEEP = "--preset tiny.toml --seeds 1:{n}"
_TUNE = "trials={n}, space='space.toml', seeds=[1]"
_ACT = "policy = lac_core.load_policy('{run}'); [policy([0, 0, 0.1, 0]) for _ in range({n})]"


class Case(NamedTuple):
    """In `command`, {runs} is a folder of {n} recorded runs, and {run} one of them."""

    name: str
    command: str
    unit: str = ""
    sizes: Sequence[int] = (1,)
    #: Run before, and not timed.
    setup: str = ""


CASES = (
    Case("--version", "lac --version"),
    Case("presets", "lac presets"),
    Case("envs", "lac envs"),
    Case("envs --check", "lac envs --check Pendulum-v1"),
    Case("run", "lac run --preset demo --set epochs=2 --seeds 1:{n}", "seeds", SEEDS),
    Case("run, long", "lac run --preset tiny.toml --set epochs={n}", "epochs", (5, 50, 500)),
    Case("run, wide", f"lac run {_SWEEP}", "tiny runs", GRID),
    Case("run --dry-run", f"lac run {_SWEEP} --dry-run", "runs", GRID),
    Case("stop", "lac stop", "runs", GRID, f"lac run {_SWEEP} --set epochs=9999 --detach"),
    Case("resume", "lac resume {runs}", "finished runs", GRID),
    Case(
        "tune",
        "lac tune --preset tiny.toml --space space.toml --seeds 1 --trials {n}",
        "tiny trials",
        (2, 20, 200),
    ),
    Case("ls", "lac ls {runs}", "runs", GRID),
    Case("table", "lac table {runs} --baseline alpha3=0.1", "runs", GRID),
    Case("table --by epoch", "lac table {runs} --by epoch --format csv", "runs", GRID),
    Case("plot", "lac plot {runs}", "runs", GRID),
    Case("plot --figure", "lac plot {runs} --figure curves.pdf", "runs", GRID),
    Case("track --tensorboard", "lac track {runs} --tensorboard board", "runs", GRID),
    Case("track --wandb", "lac track {runs} --wandb benchmark", "runs", SEEDS),
    Case("eval", "lac eval {runs}", "runs", SEEDS),
    Case("eval, one run", "lac eval {run} --episodes {n}", "episodes", (10, 1000, 10_000)),
    Case("audit", "lac audit {runs}", "runs", SEEDS),
    Case("robust", "lac robust {runs}", "runs", SEEDS),
    Case("robust -p han-grid", "lac robust {run} -p han-grid --no-lqr"),
    Case("export", "lac export {run} --onnx policy.onnx"),
    Case("export --c", "lac export {run} --c policy.c"),
    Case("train()", "lac_core.train('tiny.toml', seeds='1:{n}')", "tiny runs", GRID),
    Case("tune()", f"lac_core.tune('tiny.toml', {_TUNE})", "tiny trials", (2, 20, 200)),
    Case("table()", "lac_core.table('{runs}')", "runs", GRID),
    Case("load_policy(), then calls", _ACT, "calls", (1, 10_000, 100_000)),
    Case("evaluate()", "lac_core.evaluate('{runs}')", "runs", SEEDS),
    Case("audit()", "lac_core.audit('{runs}')", "runs", SEEDS),
    Case("robust()", "lac_core.robust('{runs}')", "runs", SEEDS),
    Case("export()", "lac_core.export('{run}', 'policy.onnx')"),
)


@cache
def recorded_runs(scratch: Path, count: int) -> Path:
    """Finished CartPole runs of 489 epochs, in up to 15 conditions."""
    folder, conditions = scratch / f"recorded-{count}", min(15, max(1, count // 5))
    alphas = [step / 10 for step in range(1, conditions + 1)]
    seeds = f"1:{count // conditions}"
    for run in recorded["record"](folder, "cartpole-alpha0.1", seeds, {"alpha3": alphas}):
        recorded["give_policy"](run)
    return folder


def measure(command: str, folder: Path) -> tuple[float, float]:
    """Seconds, and megabytes of the largest process."""
    if command.startswith("lac "):
        words = [str(Path(sys.executable).with_name("lac")), *shlex.split(command)[1:]]
    else:
        words = [sys.executable, "-c", f"import lac_core; {command}"]
    # A process starts with its parent's peak memory, so a small one stands in between.
    words = [sys.executable, "-S", "-c", _REPORT_PEAK, *words]
    offline, start = os.environ | {"WANDB_MODE": "offline"}, time.perf_counter()
    done = subprocess.run(words, cwd=folder, env=offline, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"This failed: {command}\n{done.stderr[-1000:]}")
    return time.perf_counter() - start, int(done.stdout) / 1e3


_REPORT_PEAK = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(usage.ru_maxrss)
sys.exit(bool(status))
"""


def rows(scratch: Path, names: Sequence[str]) -> Iterator[Row]:
    for case in CASES:
        if names and case.name not in names:
            continue
        row: Row = {"": case.name, "sizes": ""} | dict.fromkeys(SIZES, "")
        if case.unit:
            row["sizes"] = f"{' / '.join(f'{size:,}' for size in case.sizes)} {case.unit}"
        for column, size in zip(SIZES, case.sizes, strict=False):
            seconds, megabytes = _once(case, size, scratch)
            row[column] = f"{seconds:.2f} s, {megabytes:.0f} MB"
        print(*row.values(), sep="   ", file=sys.stderr)
        yield row


def _once(case: Case, size: int, scratch: Path) -> tuple[float, float]:
    folder = scratch / "work"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "tiny.toml").write_text(_TINY)
    (folder / "space.toml").write_text(_SPACE)
    runs = recorded_runs(scratch, size if "{runs}" in case.command else 1)
    values = {"n": size, "runs": runs, "run": next(runs.glob("*/*/seed-1"))}
    if case.setup:
        measure(case.setup.format(**values), folder)
    return measure(case.command.format(**values), folder)
