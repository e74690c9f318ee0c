"""`lac-tui`'s speed and memory, in a real pseudo-terminal, on recorded runs of 489 epochs."""

import re
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from lac_core.reports.tables.formats import Row
from lac_core.store.metrics import append_metrics
from lac_core.store.status import Progress, State, write_progress

_TESTS = Path(__file__).parents[1] / "tests" / "tui"
recorded = runpy.run_path(str(_TESTS / "recorded.py"))
Terminal = runpy.run_path(str(_TESTS / "terminal.py"))["Terminal"]

RUNS, CELLS = (5, 750), (200, 50)
STARTS, QUIET_SECONDS, WATCH_SECONDS, EPOCH_SECONDS = 3, 0.3, 10, 2
BRAILLE = rb"\xe2[\xa0-\xa3]"
DOWN, UP, RIGHT, LEFT, F2 = "\x1b[B", "\x1b[A", "\x1b[C", "\x1b[D", "\x1bOQ"
PLOT_KEYS = (DOWN, DOWN, UP, UP, *"yaaay", RIGHT, RIGHT, LEFT, *"vv")
#: What shows that a key has opened its page.
PAGES = {"3": b"last 10 epochs", "5": b"robust", "4": b"no policy", "2": b"thesis cost"}
ESCAPE = "\x1b"
#: For each page, the keys of its other actions. Escape closes what a key has opened.
ACTIONS: dict[str, dict[str, Sequence[str]]] = {
    "1": {
        "unfold, fold": "\r\r",
        "zoom": "zzz",
        "log, configuration": ("o", ESCAPE, "i", ESCAPE),
        "help": ("?", ESCAPE),
        "palette": ("\x10", *"grn", ESCAPE),
        "theme": "tt",
        "ask before deleting": ("d", ESCAPE),
    },
    "3": {"tick, sort, window": "sSwww  ", "export dialog": ("x", ESCAPE)},
    "5": {"ask for an audit": ("a", ESCAPE)},
    "2": {"search presets, edit the form": (*"grn", "\r", DOWN, DOWN, "2", F2)},
}
CURSOR_COLOUR = b"48;5;24m"
TARGETS = {
    "first paint": "1 s",
    "all runs loaded": "3 s",
    "key while loading": "100 ms",
    "key to response": "100 ms",
    "first visit to a page": "100 ms",
    "later visit": "100 ms",
    "idle": "2 %, no bytes",
    "ten live runs": "10 %",
    "peak memory": "250 MB",
    "exit after hang-up": "5 s",
}
Figures = Iterator[tuple[str, str]]


class Timed:
    def __init__(self, folder: Path) -> None:
        self.began, self._key = time.perf_counter(), ""
        self.terminal = Terminal(
            folder, "--theme", "dark", size=CELLS, env={"COLORTERM": ""}, ignore_sighup=True
        )
        self.process = psutil.Process(self.terminal.child.pid)

    def until(self, pattern: bytes, start: int = 0) -> float:
        """Seconds from the start of the process."""
        deadline = time.perf_counter() + 30
        while not re.compile(pattern).search(self.terminal.received, start):
            assert time.perf_counter() < deadline, f"no answer to {self._key!r}"
            self.terminal.read(1)
        return time.perf_counter() - self.began

    def settle(self, quiet: float = QUIET_SECONDS) -> float:
        """When the last byte came."""
        last = time.perf_counter()
        while self.terminal.read(quiet):
            last = time.perf_counter()
        return last

    def press(
        self, key: str, sign: bytes = b".", quiet: float = QUIET_SECONDS
    ) -> tuple[float, float]:
        """Seconds to the sign of an answer, by default any byte, and to the last byte."""
        began, start = time.perf_counter(), len(self.terminal.received)
        self._key = key
        self.terminal.child.send(key)
        self.until(sign, start)
        return time.perf_counter() - began, self.settle(quiet) - began

    def watch(self, each_second: Callable[[int], None]) -> str:
        began, sent = time.perf_counter(), len(self.terminal.received)
        cpu = sum(self.process.cpu_times()[:2])
        for second in range(WATCH_SECONDS):
            each_second(second)
            while (left := began + second + 1 - time.perf_counter()) > 0:
                self.terminal.read(left)
        cpu, sent = sum(self.process.cpu_times()[:2]) - cpu, len(self.terminal.received) - sent
        return f"{100 * cpu / WATCH_SECONDS:.1f} %, {sent / WATCH_SECONDS:,.0f} bytes/s"


def median_and_worst(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds) * 1e3:.0f} ms (worst {max(seconds) * 1e3:.0f})"


def starting(folder: Path, runs: int) -> Figures:
    loaded, times = f"{runs} done".encode(), []
    for _ in range(STARTS):
        timed = Timed(folder)
        with timed.terminal:
            times.append([timed.until(sign) for sign in (b"Evidence", BRAILLE, loaded)])
    names = ("first paint", "first curves", "all runs loaded")
    for name, seconds in zip(names, zip(*times, strict=True), strict=True):
        yield name, f"{statistics.median(seconds):.2f} s"

    delays = []
    for _ in range(STARTS):
        timed, is_loading = Timed(folder), True
        with timed.terminal:
            timed.until(CURSOR_COLOUR)
            while is_loading:
                timed.settle(0.02)
                delays.append(timed.press(DOWN, CURSOR_COLOUR, quiet=0)[0])
                is_loading = loaded not in timed.terminal.received
    yield "key while loading", median_and_worst(delays)


def using(folder: Path, runs: int) -> Figures:
    timed = Timed(folder)
    with timed.terminal:
        timed.until(f"{runs} done".encode())
        timed.settle(2)
        yield "idle", timed.watch(lambda _: None)
        first, last = zip(*map(timed.press, PLOT_KEYS * 2), strict=True)
        yield "key to response", median_and_worst(first)
        yield "key to finished plots", median_and_worst(last)
        for visit in ("first visit to a page", "later visit"):
            yield visit, median_and_worst([timed.press(*page)[0] for page in PAGES.items()])
            timed.press(F2)
        for page, actions in ACTIONS.items():
            if page != "1":
                timed.press(page)
            for action, keys in actions.items():
                answers = [timed.press(key) for key in keys]
                # A terminal tells Escape from a key's first byte by waiting, so it is not counted.
                kept = (
                    first for key, (first, _) in zip(keys, answers, strict=True) if key != ESCAPE
                )
                yield action, median_and_worst(list(kept))

        live = recorded["record"](folder, "cartpole-alpha0.1", "1:5", {"alpha3": [1, 2]}, day=9)
        locks = [recorded["interrupt"](run, 300, State.RUNNING) for run in live]
        timed.until(b"10 running")
        timed.press("g")
        yield "ten live runs", timed.watch(trainers(live))
        recorded["give_policy"](live[0])
        timed.terminal.child.send("4")
        timed.until(b"playing")
        yield "replay", timed.watch(lambda _: None)
        timed.press(" ")
        yield (
            "kick, step, restart",
            median_and_worst([timed.press(k)[0] for k in (RIGHT, ".", "n")]),
        )
        status = Path(f"/proc/{timed.process.pid}/status").read_text()
        yield "peak memory", f"{int(status.split('VmHWM:')[1].split()[0]) / 1e3:.0f} MB"

        timed.terminal.hang_up()
        began = time.perf_counter()
        timed.terminal.child.wait()
        yield "exit after hang-up", f"{time.perf_counter() - began:.1f} s"
        for lock in locks:
            lock.release()


def trainers(runs: Sequence[Any]) -> Callable[[int], None]:
    """Writes what trainers write, without their CPU. In every second, some end an epoch."""
    rows = [iter(recorded["metrics"](run)[300:]) for run in runs]

    def write(second: int) -> None:
        for index, run in enumerate(runs):
            steps = (300 + second / EPOCH_SECONDS) * run.settings["steps_per_epoch"]
            write_progress(run.path, Progress(int(steps), 90.0 - second))
            if (second + index) % EPOCH_SECONDS == 0:
                append_metrics(run.path, [next(rows[index])])

    return write


def rows() -> list[Row]:
    table: dict[str, Row] = {}
    for runs in RUNS:
        with tempfile.TemporaryDirectory() as name:
            folder, alphas = Path(name), [step / 10 for step in range(1, runs // 5 + 1)]
            recorded["record"](folder, "cartpole-alpha0.1", "1:5", {"alpha3": alphas}, name="sweep")
            for what, figure in (*starting(folder, runs), *using(folder, runs)):
                row = table.setdefault(what, {"": what, "at most": TARGETS.get(what, "")})
                row[f"{runs} runs"] = figure
    return list(table.values())
