"""Evidence for reading in a terminal: the main figures, the reasons and the plots."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from lac_core.evaluation import tables
from lac_core.evaluation.charts import Map, charts, in_terminal
from lac_core.evaluation.options import KEYWORD
from lac_core.evaluation.results import Evidence, Findings
from lac_core.reports.formats import Format, Row, number, printable, render
from lac_core.reports.terminal_plot import Look

_PLOT_HEIGHT, _WIDEST_PLOT, _MOST_CURVES = 12, 100, 8
_VERDICT_STYLES = {"supported": "bold green", "refuted": "bold red", "inconclusive": "bold yellow"}
_MARKS = {"for": ("✓", "green"), "against": ("✗", "red"), "open": ("?", "yellow")}
#: The columns that are shown, with their intervals. The other formats have all.
_SHOWN = {
    "eval": "failure_rate cost final_error violation_rate final_cost error error_variance "
    "survivor_cost survivor_final_error",
    "robust": "failure_rate cost final_error violation_rate survivor_cost",
    "audit": "verdict supported inconclusive refuted floor margin l_rises l_over_c_min "
    "l_over_c_max spectral_radius recovered violation_rate",
}


def readout(evidence: Sequence[Evidence], pool: bool, width: int, look: Look) -> RenderableType:
    """For evidence that answers one request."""
    findings, found = evidence[0].findings, tables.series(evidence, pool)
    axes = findings.details.get("axes", [])
    title = f"{findings.title}: {findings.rows[0]['episodes']:,} episodes a run"
    parts: list[RenderableType] = [Text(printable(title + " and cell" * bool(axes)), "bold")]
    if len(axes) == 2:
        parts.append(Text("--format csv or md lists the cells.", "dim"))
    else:
        for _, condition in itertools.groupby(found, lambda one: (one.title, one.names["env"])):
            parts += _condition(list(condition), findings, width)
    # Only one run's audit has room for its plots; a figure shows them all.
    if findings.kind == "robust" or (findings.kind == "audit" and len(evidence) == 1):
        for chart in charts(evidence, pool):
            if isinstance(chart, Map) or len(chart.curves) <= _MOST_CURVES:
                parts += ["", in_terminal(chart, min(width, _WIDEST_PLOT), _PLOT_HEIGHT, look)]
    return Group(*parts)


def _condition(
    found: Sequence[tables.Series], findings: Findings, width: int
) -> Iterator[RenderableType]:
    seeds, axes = found[0].names.get("seeds"), findings.details.get("axes", [])
    pooled = f", {seeds} seed{'s' * (seeds > 1)}" if seeds else ""
    yield Text(f"\n{printable(found[0].title)}{pooled}", "bold")
    rows = []
    for one in found:
        seed = {} if one.names.get("seed") is None else {"seed": one.names["seed"]}
        for row in one.rows:
            place = {axis.removeprefix(KEYWORD): row[axis] for axis in axes}
            shown = [name for name in _SHOWN[findings.kind].split() if name in row]
            rows.append(seed | place | {name: _with_interval(row, name) for name in shown})
        if findings.kind == "audit" and seed:
            yield from _reasons(one.evidence[0])
    text = render(rows, Format.TEXT, keys=max(1, len(seed) + len(axes)), width=width)
    yield Text(text.rstrip(), no_wrap=True, overflow="ignore")


def _with_interval(row: Row, name: str) -> Any:
    value, low, high = (row.get(name + suffix) for suffix in ("", "_low", "_high"))
    if name == "spectral_radius" and value is not None:
        return f"{value:.5f}"
    if value is None or f"{name}_low" not in row:
        return value
    return number(value) + ("" if None in (low, high) else f" [{_short(low)}, {_short(high)}]")


def _short(value: Any) -> str:
    return number(float(f"{value:.3g}"))


def _reasons(item: Evidence) -> Iterator[RenderableType]:
    details, verdict = item.findings.details, str(item.findings.rows[0]["verdict"])
    yield Text.assemble(f"seed {item.run.seed}: ", (verdict, _VERDICT_STYLES[verdict]))
    grid = Table.grid(padding=(0, 1))
    for bearing, text in details["reasons"]:
        mark, style = _MARKS.get(bearing, ("·", "dim"))
        grid.add_row(Text(f"  {mark}", style), Text(printable(text)))
    if found := details.get("equilibrium"):
        state, action = (", ".join(map(_short, found[key])) for key in ("state", "action"))
        grid.add_row(Text("  ·", "dim"), Text(f"It lies at state ({state}), action ({action})."))
    yield grid
    yield ""
