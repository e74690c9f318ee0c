"""Write the tables of docs/against-lqr.md from the stored results."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

from lac_core.reports.tables.formats import Row, number
from studies.bench import Bench, where
from studies.cells import column, groups, with_sd, with_tables
from studies.plants.regulation import RECIPES

PAGE = Path(__file__).parents[2] / "docs" / "against-lqr.md"


def publish(bench: Bench) -> Path:
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8"), bench), encoding="utf-8")
    return PAGE


def filled(text: str, bench: Bench) -> str:
    model, target, no_target = (
        list(_regulation(where(bench.load("regulation"), recipe=recipe))) for recipe in RECIPES
    )
    tables = {
        "model": model,
        "target": target,
        "no_target": no_target,
        "wide": list(_wide(bench.load("wide"))),
        "black_boxes": list(_black_boxes(bench.load("gymnasium") + bench.load("motor"))),
        "ablation": list(_ablation(bench.load("ablation"))),
    }
    return with_tables(text, tables)


def _regulation(rows: Sequence[Row]) -> Iterator[Row]:
    for name, seeds in groups(rows, "plant"):
        yield {
            "Plant": name["plant"],
            "Cost ÷ LQR's": _of(max, seeds, "cost_ratio", ".4f"),
            "Failed": _share(seeds, "failures"),
            "Last error": _of(max, seeds, "last_error", ".0e"),
            "L falls": _of(min, seeds, "lyapunov_falls", ".1%"),
            "CPU s": number(seeds[0]["cpu_seconds"], 2),
        }


def _wide(rows: Sequence[Row]) -> Iterator[Row]:
    for name, seeds in groups(rows, "plant"):
        yield {
            "Plant": name["plant"],
            "LQR loses": _of(max, seeds, "lqr_failures", ".0f"),
            "model loses, best seed": _of(min, seeds, "failures", ".0f"),
            "Worst seed": _of(max, seeds, "failures", ".0f"),
            "Cost ÷ LQR's": _of(max, seeds, "cost_ratio", ".3f"),
        }


def _black_boxes(rows: Sequence[Row]) -> Iterator[Row]:
    for name, seeds in groups(rows, "plant", "controller"):
        yield {
            "Plant": name["plant"],
            "Controller": name["controller"],
            "Cost": with_sd(column(seeds, "cost")),
            "Worst seed": number(max(column(seeds, "cost")), 3) if len(seeds) > 1 else None,
            "Failed": _share(seeds, "failures"),
            "Arrived": _share(seeds, "arrivals") if any(column(seeds, "arrivals")) else None,
            "CPU s": number(seeds[0]["cpu_seconds"], 2),
        }


def _ablation(rows: Sequence[Row]) -> Iterator[Row]:
    for name, runs in groups(rows, "variant"):
        yield {
            "Variant": name["variant"],
            "Cost ÷ LQR's": _of(median, runs, "cost_ratio", ".3f"),
            "Worst": _of(max, runs, "cost_ratio", ".3f"),
            "Failed": _share(runs, "failures"),
            "Last error": _of(median, runs, "last_error", ".0e"),
            "L falls": _of(median, runs, "lyapunov_falls", ".1%"),
        }


def _of(
    summary: Callable[[list[float]], float], rows: Sequence[Row], name: str, form: str
) -> str | None:
    """Of the rows that have a value."""
    values = [row[name] for row in rows if row[name] is not None]
    return format(summary(values), form) if values else None


def _share(rows: Sequence[Row], name: str) -> str:
    return f"{sum(column(rows, name)):.0f} of {sum(column(rows, 'episodes')):.0f}"
