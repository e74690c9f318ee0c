"""What studies share: training through lac, results as CSV files, and a command."""

import argparse
import csv
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lac_core
from lac_core.errors import LacError
from lac_core.reports.tables.formats import Format, Row, render

#: Nothing is tuned on these.
SEEDS = (1, 2, 3, 4, 5)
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

    def train_seeds(
        self, preset: str, seeds: Sequence[int] = SEEDS, **changes: Any
    ) -> tuple[list[Path], float | None]:
        """The runs, and the CPU seconds that a seed took, unless training was interrupted."""
        earlier = {folder.resolve() for folder in self.out.glob("*/*/seed-*")}
        start = _cpu_of_children()
        runs = self.train(preset, seeds=seeds, **changes)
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


def run_study(
    name: str, parts: Mapping[str, Callable[[Bench], None]], publish: Callable[[Bench], Path]
) -> None:
    """The command of a study. `publish` writes its tables and figures, and says where."""
    parser = argparse.ArgumentParser(
        f"python -m studies.{name}",
        description="Run the study, or some parts of it, and write its tables and figures.",
    )
    parser.add_argument(
        "--parts",
        nargs="*",
        choices=list(parts),
        default=list(parts),
        help="all by default; with none, tables and figures are redrawn from the stored results",
    )
    parser.add_argument("--out", type=Path, default=f"runs/{name}-study", help="folder of the runs")
    parser.add_argument(
        "--results",
        type=Path,
        default=Path(__file__).parent / name / "results",
        help="folder of the results, which are replaced",
    )
    parser.add_argument("--jobs", type=int, default=1, help="cores to train on; times are for 1")
    arguments = parser.parse_args()
    bench = Bench(arguments.out, arguments.results, arguments.jobs)
    try:
        bench.results.mkdir(parents=True, exist_ok=True)
        for part in parts:
            if part in arguments.parts:
                parts[part](bench)
        print(f"The tables are in {publish(bench)}.")
    except (LacError, OSError) as error:
        raise SystemExit(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. The same command goes on from here.") from None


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
