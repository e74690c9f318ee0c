"""Stored evidence, as the Evidence page lists it and reads it out."""

import os
from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import datetime
from itertools import zip_longest

from rich.console import Console
from rich.text import Text
from textual.geometry import Size

from lac_core.errors import LacError
from lac_core.evidence import tables
from lac_core.evidence.certificate.view import VERDICT_STYLES, Cut, certificate_view
from lac_core.evidence.protocols import catalogue
from lac_core.evidence.results import FOLDER, Evidence
from lac_core.evidence.terminal_view import terminal_view
from lac_core.reports.plots.terminal_plot import Look
from lac_core.store.run import POLICY, Run
from lac_tui.widgets.table import Cell, Column, Line
from lac_tui.widgets.words import plain

COLUMNS = (
    Column("result", stretch=16),
    Column("runs", right=True),
    Column("verdicts"),
    Column("made", spare=1),
)
DAMAGED = "This stored result is damaged. Run it again to replace it."
_NARROWEST_COLUMN = 84
#: From the best to the worst.
_VERDICT_STYLES = {"supported": "green", "inconclusive": "yellow"} | VERDICT_STYLES


def stamps(runs: Sequence[Run]) -> Hashable:
    """Changes when a result is stored, or goes stale."""
    paths = (f"{run.path}/{name}" for run in runs for name in (FOLDER, POLICY))
    return tuple((path, _time(path)) for path in paths)


def _time(path: str) -> float:
    try:
        return os.path.getmtime(path)  # noqa: PTH204
    except OSError:
        return 0.0


def line(group: Sequence[Evidence], runs: Sequence[Run]) -> Line:
    findings = group[0].findings
    counts = Counter(item.findings.rows[0].get("verdict") for item in group)
    verdicts = [verdict for verdict in _VERDICT_STYLES if counts[verdict]]
    summary = Cell(
        ", ".join(f"{counts[verdict]} {verdict}" for verdict in verdicts),
        _VERDICT_STYLES[verdicts[-1]] if verdicts else "",
    )
    made = _local_time(max(item.findings.created for item in group))
    # The LQR beside them is none of the runs.
    share = f"{len({item.run.path for item in group} & {run.path for run in runs})}/{len(runs)}"
    return Line(findings.key, (findings.title, share, summary, Cell(made, "dim")))


def _local_time(text: str) -> str:
    try:
        return f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M}"
    except ValueError, OverflowError:
        return ""


def report(group: Sequence[Evidence], pool: bool, size: Size, look: Look, turn: int = 0) -> Text:
    """What the command prints, in two columns if there is room and it is short."""
    has_room = size.width >= 2 * _NARROWEST_COLUMN
    width = size.width // 2 - 2 if has_room else size.width
    try:
        if group[0].findings.kind == "certify":
            view = certificate_view(group, pool, width, look, Cut(turn=turn), size.height - 12)
        else:
            view = terminal_view(group, pool, width, look)
        rows = Console(width=width).render_lines(view, pad=has_room)
    except LookupError, TypeError, ValueError, LacError:
        return plain(DAMAGED, "red")
    lines = [Text.assemble(*((part.text, part.style or "") for part in row)) for row in rows]
    gaps = [index for index, line in enumerate(lines) if not line.plain.strip()]
    if has_room and gaps and len(lines) <= 2 * size.height:
        gap = min(gaps, key=lambda index: abs(2 * index - len(lines)))
        pairs = zip_longest(lines[:gap], lines[gap + 1 :], fillvalue=Text(" " * width))
        lines = [Text("    ").join(pair) for pair in pairs]
    return Text("\n").join([*lines, *(plain(f"\nNote: {n}", "dim") for n in tables.notes(group))])


def protocols_for(runs: Sequence[Run]) -> dict[str, str]:
    """The built-in protocols that apply to any of the runs, with what each does."""
    envs = {"any", *(run.settings["env"] for run in runs)}
    return {row["name"]: row["what"] for row in catalogue() if envs & set(row["for"].split())}
