"""The tables of docs/proof-results.md."""

from pathlib import Path

from lac_core.evidence.certificate.wording import at_least, percent
from lac_core.reports.tables.formats import Row, number
from studies.bench import Bench
from studies.cells import column, with_tables

from .cases import CASES

_PAGE = Path(__file__).parents[2] / "docs" / "proof-results.md"


def publish(bench: Bench) -> Path:
    tables: dict[str, list[Row]] = {"benchmarks": [], "learned": []}
    for name, case in CASES.items():
        if not (rows := bench.load(name)):
            continue
        if case.published:
            share = min(row["volume"] / row["basin"] for row in rows)
            whole = max(row["training_seconds"] + row["proving_seconds"] for row in rows)
            tables["benchmarks"].append(
                {
                    "Benchmark": case.title,
                    "Best published": number(case.published),
                    "Proved": at_least(min(column(rows, "volume"))),
                    "On their grid": at_least(min(column(rows, "on_grid"))),
                    "Of its basin": f"{at_least(100 * share, 3)} %",
                    "Training and proof": f"{whole:.0f} s",
                }
            )
        else:
            proved = sum(row["verdict"] == "proved" for row in rows)
            tables["learned"].append(
                {
                    "Plant": case.title,
                    "Preset": case.preset,
                    "Seeds proved whole": f"{proved} of {len(rows)}",
                    "Least share": percent(min(column(rows, "share"))),
                    "Longest proof": f"{max(column(rows, 'proving_seconds')):.1f} s",
                }
            )
    _PAGE.write_text(with_tables(_PAGE.read_text("utf-8"), tables), "utf-8")
    return _PAGE
