"""Run the study, or some parts of it, and write its tables and figures."""

import argparse
from pathlib import Path

from lac_core.errors import LacError

from . import experiments, figures, tables, tuning
from .bench import Bench

PARTS = {
    "targets": experiments.targets,
    "tuning": tuning.tune,
    "comparison": experiments.comparison,
    "appendix": experiments.appendix,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m studies.panda", description=__doc__)
    parser.add_argument(
        "--parts",
        nargs="*",
        choices=list(PARTS),
        default=list(PARTS),
        help="all by default; with none, tables and figures are redrawn from the CSV files",
    )
    parser.add_argument("--out", type=Path, default="runs/panda-study", help="folder of the runs")
    parser.add_argument(
        "--results",
        type=Path,
        default=Path(__file__).parent / "results",
        help="folder of the CSV files, tables and figures, which are replaced",
    )
    parser.add_argument("--jobs", type=int, default=1, help="cores to train on; times are for 1")
    arguments = parser.parse_args()
    bench = Bench(arguments.out, arguments.results, arguments.jobs)
    try:
        bench.results.mkdir(parents=True, exist_ok=True)
        for name, part in PARTS.items():
            if name in arguments.parts:
                part(bench)
        (bench.results / "README.md").write_text(tables.document(bench), encoding="utf-8")
        figures.draw(bench)
    except (LacError, OSError) as error:
        raise SystemExit(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. The same command goes on from here.") from None
    print(f"The tables are in {bench.results / 'README.md'}.")


if __name__ == "__main__":
    main()
