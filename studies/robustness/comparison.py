"""From cells to one score a seed, and from five scores each to a difference with its interval."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lac_core.evidence import results, tables
from lac_core.evidence.charts import MEASURES, charts
from lac_core.reports.plots.charts import Chart, Lines
from lac_core.reports.statistics.inference import Sample, holm, welch
from lac_core.reports.tables.formats import Row
from lac_core.store.run import open_runs

from .design import Plant, contender


def seed_scores(plant: Plant, protocol: str | None, rows: Sequence[Row]) -> list[Row]:
    """The mean over a protocol's cells. Costs span decades, so theirs is geometric."""
    measure = plant.measure if protocol else "cost"
    cells: dict[tuple[str, int | None], list[float]] = {}
    for row in rows:
        cells.setdefault((contender(row), row["seed"]), []).append(row[measure])
    names = {"plant": plant.name, "protocol": protocol or "undisturbed", "measure": measure}
    return [
        names | {"contender": name, "seed": seed, "score": _mean(values, measure)}
        for (name, seed), values in cells.items()
    ]


def _mean(values: Sequence[float], measure: str) -> float:
    return float(np.exp(np.log(values).mean()) if measure == "cost" else np.mean(values))


def compare(scores: Sequence[Row], rival: str) -> Row:
    """Welch's test over seeds: of LAC − rival for rates, and of LAC ÷ rival for costs."""
    row = {name: scores[0][name] for name in ("plant", "protocol", "measure")} | {"against": rival}
    samples = {
        column: [score["score"] for score in scores if score["contender"] == name]
        for column, name in (("lac", "LAC"), ("rival", rival), ("lqr", "LQR"))
    }
    row |= {name: _mean(own, row["measure"]) if own else None for name, own in samples.items()}
    to_scale, back = (np.log, np.exp) if row["measure"] == "cost" else (np.positive, np.positive)
    low, high, p = welch(*(Sample.of(to_scale(samples[name])) for name in ("lac", "rival")))
    effect = back([(low + high) / 2, low, high]).tolist()
    return row | dict(zip(("effect", "low", "high", "p"), [*effect, p], strict=True))


def with_holm(rows: Sequence[Row]) -> list[Row]:
    """Adds p-values that allow for the number of comparisons."""
    adjusted = holm(np.nan_to_num([row["p"] for row in rows], nan=1.0).tolist())
    return [row | {"p_holm": value} for row, value in zip(rows, adjusted, strict=True)]


def curves(plant: Plant, protocol: str, runs: Sequence[Path]) -> list[Chart]:
    """The plant's measure against what the protocol varies, if that is one thing."""
    stored = results.stored(open_runs(runs)[0], "robust")
    latest = results.by_request(e for e in stored if e.findings.request["protocol"] == protocol)[-1]
    names = [contender(one.names) for one in tables.series(latest, pool=True)]
    return [
        replace(
            chart,
            title=f"{plant.name}, {protocol}: {chart.title}",
            curves=[replace(c, label=name) for c, name in zip(chart.curves, names, strict=True)],
        )
        for chart in charts(latest)
        if isinstance(chart, Lines) and chart.title == MEASURES[plant.measure]
    ]
