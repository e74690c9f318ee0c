"""Rows from the evidence that answers one request: one a run, or one a condition."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lac_core.evidence import intervals
from lac_core.evidence.certificate.wording import at_least
from lac_core.evidence.intervals import Estimate, columns
from lac_core.evidence.results import Evidence
from lac_core.reports.conditions import by_condition, condition_columns, plant_name
from lac_core.reports.tables.formats import Format, Row, number, render

VERDICTS = ("supported", "inconclusive", "refuted")
PROOF_VERDICTS = ("proved", "partial", "unknown", "refuted")
_DEFAULT_CONFIDENCE = 0.95
_MAIN_SCORES = ("failure_rate", "cost", "final_error", "violation_rate", "survivor_cost")
_MAIN_OF_PROOF = ("verdict", "share", "volume", "estimated_share", "offset", "ball", "check")
_MAIN_OF_AUDIT = ("verdict", *VERDICTS, "failure_rate", "floor", "margin", "spectral_radius")


@dataclass(frozen=True)
class Series:
    """One controller's rows: a run's, or a condition's over its seeds."""

    #: The columns that name it, and its condition as the user named it.
    names: Row
    title: str
    rows: list[Row]
    evidence: Sequence[Evidence]

    @property
    def label(self) -> str:
        seed = self.names.get("seed")
        return self.title if seed is None else f"{self.title} seed {seed}"


def series(evidence: Sequence[Evidence], pool: bool) -> list[Series]:
    groups = by_condition(evidence, lambda item: item.run)
    runs, found = [group[0].run for group in groups], []
    columns_of = condition_columns([[item.run for item in group] for group in groups])
    titles = Counter(run.title for run in runs)
    plants = Counter(zip((run.title for run in runs), map(plant_name, columns_of), strict=True))
    for run, names, group in zip(runs, columns_of, groups, strict=True):
        # An edited preset gives new conditions the old name.
        title = run.title
        if titles[title] > 1:
            is_telling = plants[title, plant_name(names)] == 1
            title += f" ({plant_name(names) if is_telling else run.condition})"
        if pool:
            found.append(Series(names | {"seeds": len(group)}, title, _pooled(group), group))
        else:
            found += [
                Series(names | {"seed": item.run.seed}, title, item.findings.rows, [item])
                for item in group
            ]
    return found


def table(evidence: Sequence[Evidence], pool: bool = False) -> list[Row]:
    return [one.names | row for one in series(evidence, pool) for row in one.rows]


def key_count(evidence: Sequence[Evidence], row: Row) -> int:
    """How many leading columns of a table say whose row it is."""
    axes = evidence[0].findings.details.get("axes", [])
    return list(row).index("seeds" if "seeds" in row else "seed") + 1 + len(axes)


def render_rows(rows: Sequence[Row], form: Format, keys: int, width: int = 100) -> str:
    """CSV and JSON get every column. The formats that people read get the main ones."""
    if form not in (Format.CSV, Format.JSON):
        rows = [dict(list(row.items())[:keys]) | main_figures(row) for row in rows]
        filled = {name for row in rows for name, value in row.items() if value is not None}
        keys = len(filled.intersection(list(rows[0])[:keys]))
        names = [name for name in dict.fromkeys(n for row in rows for n in row) if name in filled]
        rows = [{name: row.get(name) for name in names} for row in rows]
    return render(rows, form, keys, width)


def main_figures(row: Row) -> Row:
    """Each with its interval, as text."""
    if "share" in row:
        bounds = {name: at_least(row[name]) for name in ("share", "volume")}
        return {name: row[name] for name in _MAIN_OF_PROOF if name in row} | bounds
    if "verdict" in row:
        return {name: _with_interval(row, name) for name in _MAIN_OF_AUDIT if name in row}
    # Without a reference error, the cost tells of the steady state.
    steady = "final_cost" if row["final_error"] is None else "final_error"
    names = (name.replace("final_error", steady) for name in _MAIN_SCORES)
    return {name: _with_interval(row, name) for name in names}


def _with_interval(row: Row, name: str) -> Any:
    value, low, high = (row.get(name + suffix) for suffix in ("", "_low", "_high"))
    if name == "spectral_radius" and value is not None:
        return f"{value:.5f}"
    if value is None or f"{name}_low" not in row:
        return value
    return number(value) + (
        "" if None in (low, high) else f" [{number(low, 3)}, {number(high, 3)}]"
    )


def notes(evidence: Sequence[Evidence]) -> list[str]:
    """Each remark once, naming the runs unless it holds for all."""
    runs: dict[str, list[str]] = {}
    for item in evidence:
        for note in item.findings.notes:
            runs.setdefault(note, []).append(item.run.name)
    return [
        note if len(names) == len(evidence) else f"{_some(names)}: {note}"
        for note, names in runs.items()
    ]


def _some(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def _pooled(group: Sequence[Evidence]) -> list[Row]:
    findings = group[0].findings
    if findings.kind == "certify":
        rows: list[Row] = [item.findings.rows[0] for item in group]
        weakest = max(rows, key=lambda row: (PROOF_VERDICTS.index(row["verdict"]), -row["share"]))
        least = {name: min(row[name] for row in rows) for name in ("share", "volume")}
        return [weakest | least]
    if findings.kind == "audit":
        verdicts = Counter(item.findings.rows[0]["verdict"] for item in group)
        worst = next(verdict for verdict in reversed(VERDICTS) if verdicts[verdict])
        return [{"verdict": worst} | {verdict: verdicts[verdict] for verdict in VERDICTS}]
    settings = findings.request.get("first", findings.request)
    level = intervals.two_sided(settings.get("confidence", _DEFAULT_CONFIDENCE))
    fixed = [*findings.details.get("axes", []), "episodes"]
    cells = zip(*(item.findings.rows for item in group), strict=False)
    return [_pooled_cell(seeds, fixed, level) for seeds in cells]


def _pooled_cell(seeds: Sequence[Row], fixed: Sequence[str], level: float) -> Row:
    row = {name: seeds[0][name] for name in fixed}
    for name in seeds[0]:
        if name in row:
            continue
        values = [seed[name] for seed in seeds]
        if name.startswith("survivor_") and any(value is not None for value in values):
            # Where no episode failed, all are survivors.
            plain = name.removeprefix("survivor_")
            values = [seed[name if seed["failure_rate"] else plain] for seed in seeds]
        if f"{name}_low" in seeds[0]:
            row |= columns(name, None if None in values else _across(seeds, name, level))
        else:
            row[name] = None if None in values else sum(values) / len(values)
    return row


def _across(seeds: Sequence[Row], name: str, level: float) -> Estimate:
    def bound(value: Any, unknown: float) -> float:
        return unknown if value is None else float(value)

    estimates = [
        Estimate(s[name], bound(s[f"{name}_low"], -math.inf), bound(s[f"{name}_high"], math.inf))
        for s in seeds
    ]
    pooled = intervals.across_seeds(estimates, level)
    return pooled._replace(high=min(1.0, pooled.high)) if name.endswith("_rate") else pooled
