"""Charts as one PNG, PDF or SVG figure."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lac_core.errors import UsageError
from lac_core.reports.outputs import check_free, new_file
from lac_core.reports.plots.charts import Chart, Lines, Map, Scale
from lac_core.reports.plots.portraits import Portrait, draw_portrait

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.lines import Line2D

MAX_PANELS = 36
_SUFFIXES = (".png", ".pdf", ".svg")
# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_DASHES = ("-", "--", ":", "-.")
#: Characters that fit across one panel.
_TITLE_WIDTH, _LEGEND_WIDTH = 44, 56


def check_figure(path: Path, force: bool) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"A figure's name must end in {', '.join(_SUFFIXES)}, unlike {path.name}.")
    check_free(path, force)


def save_figure(charts: Sequence[Chart], path: Path, force: bool = False, title: str = "") -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    check_figure(path, force)
    if len(charts) > MAX_PANELS:
        raise UsageError(
            f"That is {len(charts)} panels, and a figure holds {MAX_PANELS}. Name fewer runs."
        )
    columns = 2 if len(charts) == 4 else min(3, len(charts))
    rows = math.ceil(len(charts) / columns)
    figure = Figure(layout="constrained")
    figure.suptitle(_wrapped(title, _TITLE_WIDTH * columns))
    legend: dict[str, Line2D] = {}
    for index, chart in enumerate(charts, 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set_title(_wrapped(chart.title, _TITLE_WIDTH), fontsize="medium")
        if isinstance(chart, Portrait):
            draw_portrait(axes, chart, legend)
            axes.set(xlabel=_literal(chart.labels[0]), ylabel=_literal(chart.labels[1]))
            continue
        if isinstance(chart, Lines):
            _draw_lines(axes, chart, legend)
        else:
            _draw_map(axes, chart)
        axes.ticklabel_format(axis="x", scilimits=(-4, 4), useMathText=True)
        _label(axes.xaxis, chart.x)
    room = _LEGEND_WIDTH * columns
    across = max(1, room // (10 + max(map(len, legend), default=0)))
    if legend:
        # Given explicitly, labels that begin with an underscore are shown too.
        entries = list(legend.values()), [_wrapped(label, room) for label in legend]
        figure.legend(*entries, loc="outside lower center", ncols=across, frameon=False)
    figure.set_size_inches(4.6 * columns, 3.3 * rows + 0.3 + 0.25 * math.ceil(len(legend) / across))
    # Journals refuse Matplotlib's default, Type 3 fonts.
    with new_file(path, force) as file, rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)


def _literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _wrapped(text: str, width: int) -> str:
    return _literal(textwrap.fill(text, width, break_on_hyphens=False))


def _label(axis: Axis, scale: Scale) -> None:
    axis.set_label_text(_literal(scale.label))
    if scale.names:
        axis.set_ticks(scale.values, list(map(_literal, scale.names)), fontsize="small")


def _draw_lines(axes: Axes, chart: Lines, legend: dict[str, Line2D]) -> None:
    """Adds to the figure's `legend`, so that a label has one colour in every panel."""
    handles = []
    for index, curve in enumerate(chart.curves):
        order = np.argsort(curve.x)
        x, y = np.asarray(curve.x)[order], np.asarray(curve.y)[order]
        lap, colour = divmod([*legend, curve.label].index(curve.label), len(_COLOURS))
        dashes = "" if chart.x.names else _DASHES[lap % len(_DASHES)]
        if chart.x.names:
            # Cases have no order to join, and stand side by side.
            x = x + 0.08 * (index - (len(chart.curves) - 1) / 2)
        marker = "o" if curve.points else ""
        handles += axes.plot(x, y, dashes + marker, color=_COLOURS[colour], ms=3.5)
        legend.setdefault(curve.label, handles[-1])
    if chart.log:
        axes.set_yscale("log")
    if chart.log_x:
        axes.set_xscale("log")
    if chart.x_limits:
        axes.set_xlim(chart.x_limits)
    low, high = chart.y_limits or axes.get_ylim()
    for curve, line in zip(chart.curves, handles, strict=True):
        if curve.low is not None and curve.high is not None:
            under, over = np.array([curve.low, curve.high])[:, np.argsort(curve.x)]
            if chart.x.names:
                axes.vlines(line.get_xdata(), under, over, color=line.get_color())
            else:
                axes.fill_between(
                    line.get_xdata(), under, over, color=line.get_color(), alpha=0.15, lw=0
                )
    if chart.y_limits or chart.log:
        # A band that reaches zero must not stretch a logarithmic axis.
        axes.set_ylim((low / 2, high * 2) if chart.log else (low - 0.03, high + 0.03))
    axes.grid(alpha=0.25)


def _draw_map(axes: Axes, chart: Map) -> None:
    across, up = np.argsort(chart.x.values), np.argsort(chart.y.values)
    low, high = chart.limits or (None, None)
    mesh = axes.pcolormesh(
        _edges(chart.x.values),
        _edges(chart.y.values),
        chart.values[np.ix_(up, across)],
        norm="log" if chart.log else "linear",
        vmin=low,
        vmax=high,
    )
    if count := len(chart.classes):
        borders = np.arange(count + 1) - 0.5
        bar = axes.figure.colorbar(mesh, ax=axes, boundaries=borders)
        bar.set_ticks(range(count), labels=chart.classes)
    else:
        axes.figure.colorbar(mesh, ax=axes)
    _label(axes.yaxis, chart.y)


def _edges(values: Sequence[float]) -> list[float]:
    """Cell borders halfway between the values."""
    ordered = sorted(values)
    inner = [(a + b) / 2 for a, b in itertools.pairwise(ordered)]
    if not inner:
        return [ordered[0] - 0.5, ordered[0] + 0.5]
    return [2 * ordered[0] - inner[0], *inner, 2 * ordered[-1] - inner[-1]]
