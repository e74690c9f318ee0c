"""Train and judge through lac's own functions, and keep each result as a CSV file."""

import csv
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lac_core
from lac_core.reports.formats import Format, Row, render

from .design import SEEDS, Task

MEASURES = ("episodes", "cost", "cost_sd", "final_error", "error_variance", "violation_rate")
_CPU_FILE = "cpu-seconds.txt"


@dataclass(frozen=True)
class Bench:
    #: Where the runs go, and where the results do.
    out: Path
    results: Path
    jobs: int = 1

    def train(self, preset: str, **request: Any) -> list[Path]:
        print(f"Training {preset} {request}", file=sys.stderr)
        return lac_core.train(preset, out=self.out, jobs=self.jobs, **request)

    def train_seeds(self, preset: str, **changes: Any) -> tuple[list[Path], float | None]:
        """The runs, and the CPU seconds that a seed took, unless training was interrupted."""
        earlier = {folder.resolve() for folder in self.out.glob("*/*/seed-*")}
        start = _cpu_of_children()
        runs = self.train(preset, seeds=SEEDS, **changes)
        record = runs[0].parent / _CPU_FILE
        if earlier.isdisjoint(run.resolve() for run in runs):
            record.write_text(f"{(_cpu_of_children() - start) / len(runs):.1f}\n")
        return runs, float(record.read_text()) if record.exists() else None

    def save(self, name: str, rows: Sequence[Row]) -> None:
        columns = dict.fromkeys(column for row in rows for column in row)
        table = [{column: _rounded(row.get(column)) for column in columns} for row in rows]
        self.results.mkdir(parents=True, exist_ok=True)
        (self.results / f"{name}.csv").write_text(render(table, Format.CSV), encoding="utf-8")

    def load(self, name: str) -> list[Row]:
        """No rows if the part that writes them has not been run."""
        if not (path := self.results / f"{name}.csv").exists():
            return []
        with path.open(encoding="utf-8", newline="") as file:
            return [
                {key: _parsed(cell) for key, cell in row.items()} for row in csv.DictReader(file)
            ]


def judge(task: Task, runs: Sequence[Path], **request: Any) -> list[Row]:
    """One row a run, from `lac eval`."""
    rows = lac_core.evaluate(*runs, window=task.window, **request)
    return [pick(row, "seed", *MEASURES) for row in rows]


def pick(row: Row, *columns: str) -> Row:
    return {column: row[column] for column in columns}


def where(rows: Sequence[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _rounded(value: Any) -> Any:
    return float(f"{value:.5g}") if isinstance(value, float) else value


def _parsed(cell: str) -> float | str | None:
    try:
        return float(cell)
    except ValueError:
        return cell or None
