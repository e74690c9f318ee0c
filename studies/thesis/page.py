"""Write the tables and figures of docs/results.md from the stored results."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import lac_core
from lac_core.reports.plots.figures import save_figure
from lac_core.reports.plots.learning_curves import learning_curves
from lac_core.reports.tables.formats import Row, number
from lac_core.store.run import open_runs
from studies.bench import Bench, where
from studies.cells import column, groups, plus_minus, with_sd, with_tables

from .reproduction import CONDITIONS

PAGE = Path(__file__).parents[2] / "docs" / "results.md"


def publish(bench: Bench) -> Path:
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8"), bench), encoding="utf-8")
    draw(bench, PAGE.with_name("images"))
    return PAGE


def filled(text: str, bench: Bench) -> str:
    beside_thesis = {
        preset: lac_core.table(folder, vs_thesis=True)[0]
        for preset in CONDITIONS
        if (folder := bench.results / "runs" / preset).exists()
    }
    tables = {
        "cost": [_cost(preset, row) for preset, row in beside_thesis.items()],
        "lambda": [_lambda(p, row) for p, row in beside_thesis.items() if row["algo"] == "lac"],
        "recipes": list(_recipes(bench.load("recipes"))),
        "centring": list(_centring(where(bench.load("recipes"), task="cartpole"))),
    }
    return with_tables(text, tables)


def draw(bench: Bench, folder: Path) -> None:
    runs, _ = open_runs([bench.results / "runs"])
    for metric in ("cost", "lambda"):
        charts, _ = learning_curves(runs, [metric], smooth=5, log=metric == "cost", per_seed=False)
        save_figure(charts, folder / f"reproduction-{metric}.png", force=True)


def _cost(preset: str, row: Row) -> Row:
    return {
        "Preset": preset,
        "Seeds": row["seeds"],
        "Cost": plus_minus(row["cost_mean"], row["cost_sd"]),
        "Failed tests": f"{row['test_failures']} of {row['test_count']}",
        "Converged": row["converged"],
        "Thesis": plus_minus(row["thesis_cost_mean"], row["thesis_cost_sd"]),
        "Table": row["thesis_table"],
        "p": number(row["thesis_p"], 2),
        "Verdict": row["vs_thesis"],
    }


def _lambda(preset: str, row: Row) -> Row:
    return {
        "Preset": preset,
        "λ": plus_minus(row["lambda_mean"], row["lambda_sd"]),
        "Converged": row["lambda_converged"],
        "Thesis": plus_minus(row["thesis_lambda_mean"], row["thesis_lambda_sd"]),
        "Verdict": row["lambda_vs_thesis"],
    }


def _recipes(rows: Sequence[Row]) -> Iterator[Row]:
    for name, seeds in groups(rows, "task", "algo"):
        costs, reference = column(seeds, "cost"), seeds[0]["reference"]
        yield {
            "Preset": _preset(name),
            "Algorithm": name["algo"],
            "Cost": with_sd(costs),
            "Reference": number(reference, 3),
            "Ratio": f"{np.mean(costs) / reference:.3f}",
            "Worst seed": f"{max(costs) / reference:.3f}",
            "Failed": _failed(seeds, "failures"),
            "CPU s": number(seeds[0]["cpu_seconds"], 2),
        }


def _centring(rows: Sequence[Row]) -> Iterator[Row]:
    for name, seeds in groups(rows, "task", "algo"):
        distances = column(seeds, "end_distance")
        yield {
            "Preset": _preset(name),
            "At the start, m": number(seeds[0]["start_distance"], 3),
            "After 30 s, m": with_sd(distances),
            "Worst seed": number(max(distances), 2),
            "Failed": _failed(seeds, "long_failures"),
        }


def _preset(name: Row) -> str:
    return f"{name['task']}-fast{'-sac' if name['algo'] == 'sac' else ''}"


def _failed(seeds: Sequence[Row], name: str) -> str:
    return f"{sum(column(seeds, name)):.0f} of {sum(column(seeds, 'episodes')):.0f}"
