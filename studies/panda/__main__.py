"""The Panda experiment: python -m studies.panda"""

from pathlib import Path

from studies.bench import Bench, run_study

from . import experiments, figures, tables, tuning

PARTS = {
    "targets": experiments.targets,
    "tuning": tuning.tune,
    "comparison": experiments.comparison,
    "appendix": experiments.appendix,
}


def publish(bench: Bench) -> Path:
    page = bench.results / "README.md"
    page.write_text(tables.document(bench), encoding="utf-8")
    figures.draw(bench)
    return page


if __name__ == "__main__":
    run_study("panda", PARTS, publish)
