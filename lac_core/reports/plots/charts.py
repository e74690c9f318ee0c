"""Charts as data, for the commands, the TUI and figures alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.text import Text

from lac_core.reports.plots.axis import Floats
from lac_core.reports.plots.portraits import Portrait as Portrait
from lac_core.reports.plots.portraits import portrait_text
from lac_core.reports.plots.terminal_plot import Curve, Look, heat_map, line_plot

#: Values that span more than this factor go on a logarithmic scale.
_WIDE = 30


@dataclass(frozen=True)
class Scale:
    """An axis. Text values stand at 0, 1, 2 and so on."""

    label: str = ""
    values: Sequence[float] = ()
    names: Sequence[str] = ()

    @classmethod
    def of(cls, label: str, values: Sequence[Any]) -> Scale:
        if any(isinstance(value, str | bool) for value in values):
            return cls(label, list(range(len(values))), list(map(str, values)))
        return cls(label, list(values), [])

    @property
    def caption(self) -> str:
        return ", ".join(f"{i}: {name}" for i, name in enumerate(self.names)) or self.label


@dataclass(frozen=True)
class Lines:
    title: str = ""
    x: Scale = Scale()
    curves: Sequence[Curve] = ()
    y_limits: tuple[float, float] | None = None
    log: bool = False
    x_limits: tuple[float, float] | None = None
    log_x: bool = False
    #: In a live view: said after the title, and in place of the plot when no curve has a point.
    note: str = ""
    when_empty: str = ""


@dataclass(frozen=True)
class Map:
    title: str
    x: Scale
    y: Scale
    #: [y, x]
    values: Floats
    limits: tuple[float, float] | None = None
    log: bool = False
    #: If the values are 0, 1, 2 and so on, what each stands for.
    classes: tuple[str, ...] = ()


Chart = Lines | Map | Portrait


def value_range(values: Floats) -> tuple[tuple[float, float] | None, bool]:
    """The limits of the finite values, and whether they suit a logarithmic scale."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return None, False
    low, high = float(finite.min()), float(finite.max())
    return (low, high), low > 0 and high > _WIDE * low


def in_terminal(chart: Chart, width: int, height: int, look: Look | None = None) -> Text:
    """`height` applies to lines. A map takes a row for each of its own."""
    look = look or Look()
    if isinstance(chart, Portrait):
        return portrait_text(chart, width, height, look)
    if isinstance(chart, Lines):
        return line_plot(
            chart.curves,
            width,
            height,
            title=chart.title,
            x_label=chart.x.caption,
            log=chart.log,
            log_x=chart.log_x,
            x_limits=chart.x_limits,
            y_limits=chart.y_limits,
            look=look,
        )
    key = ", ".join(f"{index} {name}" for index, name in enumerate(chart.classes))
    return heat_map(
        chart.values,
        chart.x.values,
        chart.y.values,
        width,
        title=chart.title,
        x_label=chart.x.caption,
        y_label=chart.y.caption,
        limits=chart.limits,
        log=chart.log,
        monochrome=look.monochrome,
    ).append(f"   ({key})" if key else "")
