"""Evidence for reading in a terminal: the main figures, the reasons and the plots."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from lac_core.config.nesting import KEYWORD
from lac_core.evidence import tables
from lac_core.evidence.charts import charts
from lac_core.evidence.results import Evidence, Findings
from lac_core.plants.profile import Labels
from lac_core.reports.plots.charts import Lines, in_terminal
from lac_core.reports.plots.terminal_plot import Look
from lac_core.reports.tables.formats import Format, Row, count, number, printable, render

_PLOT_HEIGHT, _WIDEST_PLOT, _MOST_CURVES, _MOST_GRID_ROWS = 12, 100, 8, 24
_VERDICT_STYLES = {"supported": "bold green", "refuted": "bold red", "inconclusive": "bold yellow"}
_MARKS = {"for": ("✓", "green"), "against": ("✗", "red"), "open": ("?", "yellow")}


def terminal_view(
    evidence: Sequence[Evidence], pool: bool, width: int, look: Look
) -> RenderableType:
    """For evidence that answers one request."""
    findings, found = evidence[0].findings, tables.series(evidence, pool)
    axes = findings.details.get("axes", [])
    title = f"{findings.title}: {findings.rows[0]['episodes']:,} episodes a run"
    if axes:
        title += " and cell"
    parts: list[RenderableType] = [Text(printable(title), "bold")]
    if findings.kind == "audit" and not pool:
        parts += [part for one in found for part in _reasons(one)]
    if len(axes) == 2 and len(findings.rows) > _MOST_GRID_ROWS:
        parts.append(Text("--format csv lists the cells.", "dim"))
    elif len(evidence) > 1 or findings.kind != "audit" or pool:
        for _, condition in itertools.groupby(found, lambda one: one.title):
            parts += _table(list(condition), findings, width)
    # Only one run's audit has room for its plots; a figure shows them all.
    if findings.kind == "robust" or (findings.kind == "audit" and len(evidence) == 1):
        for chart in charts(evidence, pool):
            if not isinstance(chart, Lines) or _adds_to_the_table(chart):
                parts += ["", in_terminal(chart, min(width, _WIDEST_PLOT), _PLOT_HEIGHT, look)]
    return Group(*parts)


def _adds_to_the_table(chart: Lines) -> bool:
    """Named cases have no order to draw, and a rate that stays at zero is better read."""
    is_blank = not any(np.any(curve.y) for curve in chart.curves)
    return len(chart.curves) <= _MOST_CURVES and not chart.x.names and not is_blank


def _table(found: Sequence[tables.Series], findings: Findings, width: int) -> Iterator[Text]:
    """Of one condition."""
    seeds, axes = found[0].names.get("seeds"), findings.details.get("axes", [])
    pooled = f", {count(seeds, 'seed')}" if seeds else ""
    yield Text(f"\n{printable(found[0].title)}{pooled}", "bold")
    rows = []
    for one in found:
        seed = {} if one.names.get("seed") is None else {"seed": one.names["seed"]}
        for row in one.rows:
            place = {axis.removeprefix(KEYWORD): row[axis] for axis in axes}
            rows.append(seed | place | tables.main_figures(row))
    text = render(rows, Format.TEXT, keys=max(1, len(seed) + len(axes)), width=width)
    yield Text(text.rstrip(), no_wrap=True, overflow="ignore")


def _reasons(one: tables.Series) -> Iterator[RenderableType]:
    details, verdict = one.evidence[0].findings.details, str(one.rows[0]["verdict"])
    yield Text.assemble(f"\n{printable(one.label)}: ", (verdict, _VERDICT_STYLES[verdict]))
    grid = Table.grid(padding=(0, 1))
    for bearing, text in details["reasons"]:
        mark, style = _MARKS.get(bearing, ("·", "dim"))
        grid.add_row(Text(f"  {mark}", style), Text(printable(text)))
    for text in _observations(one.rows[0], details, one.evidence[0].run.plant.labels):
        grid.add_row(Text("  ·", "dim"), Text(printable(text)))
    yield grid


def _entries(what: str, values: Sequence[float], labels: Sequence[str]) -> str:
    numbers = [number(value, 3) for value in values]
    if len(labels) != len(numbers):
        return f"{what} ({', '.join(numbers)})"
    return ", ".join(f"{name} = {value}" for name, value in zip(labels, numbers, strict=True))


def _observations(row: Row, details: dict[str, Any], labels: Labels) -> Iterator[str]:
    """What the audit measured besides its reasons."""
    if found := details.get("equilibrium"):
        state = _entries("state", found["state"], labels.states)
        action = _entries("action", found["action"], labels.actions)
        yield f"The equilibrium lies at {state}, {action}."
    if row["recovered"] is not None:
        yield f"Of the starts on the map round it, {100 * row['recovered']:.0f} % recover."
    if row["l_over_c_min"] is not None:
        span = f"{number(row['l_over_c_min'], 3)} to {number(row['l_over_c_max'], 3)}"
        rises = number(100 * row["l_rises"], 3)
        yield f"L rises on {rises} % of the steps, and L ÷ c runs from {span}."
