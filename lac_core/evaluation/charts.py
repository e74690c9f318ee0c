"""What there is to see in evidence, as data for the terminal and for figures alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.text import Text

from lac_core.evaluation.options import KEYWORD
from lac_core.evaluation.results import Evidence
from lac_core.evaluation.tables import Series, series
from lac_core.learners.policy import Floats
from lac_core.reports.terminal_plot import Curve, Look, heat_map, line_plot

MEASURES = {"failure_rate": "failure rate", "cost": "cost", "violation_rate": "limit violations"}
_OUTCOMES = ("fails", "survives", "recovers")
#: Values that span more than this factor go on a logarithmic scale.
_WIDE = 30


@dataclass(frozen=True)
class Scale:
    """An axis. Text values stand at 0, 1, 2 and so on."""

    label: str
    values: list[float]
    names: list[str]

    @classmethod
    def of(cls, key: str, values: Sequence[Any]) -> "Scale":
        label = key.removeprefix(KEYWORD)
        if any(isinstance(value, str | bool) for value in values):
            return cls(label, list(range(len(values))), list(map(str, values)))
        return cls(label, list(values), [])

    @property
    def caption(self) -> str:
        return ", ".join(f"{i}: {name}" for i, name in enumerate(self.names)) or self.label


@dataclass(frozen=True)
class Lines:
    title: str
    x: Scale
    curves: list[Curve]
    limits: tuple[float, float] | None = None
    log: bool = False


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


Chart = Lines | Map


def charts(evidence: Sequence[Evidence], pool: bool = True) -> list[Chart]:
    """For evidence that answers one request."""
    found, findings = series(evidence, pool), evidence[0].findings
    if findings.kind != "robust":
        return [_cost_curves(found), *filter(None, map(_recovery, found))]
    axes = findings.details["axes"]
    values = [list(dict.fromkeys(row[axis] for row in findings.rows)) for axis in axes]
    scales = [Scale.of(axis, listed) for axis, listed in zip(axes, values, strict=True)]
    result: list[Chart] = []
    for measure, title in MEASURES.items():
        everything = np.concatenate([_column(one, measure) for one in found])
        if not np.isfinite(everything).any():
            continue
        limits, log = ((0.0, 1.0), False) if measure.endswith("_rate") else _range(everything)
        if len(axes) == 1:
            curves = [_curve(one, scales[0], measure) for one in found]
            result.append(
                Lines(title, scales[0], curves, limits if measure != "cost" else None, log)
            )
        else:
            for one in found:
                grid = _column(one, measure).reshape(len(values[0]), -1).T
                result.append(Map(f"{title}: {one.label}", scales[0], scales[1], grid, limits, log))
    return result


def in_terminal(chart: Chart, width: int, height: int, look: Look | None = None) -> Text:
    """`height` applies to lines. A map takes a row for each of its own."""
    look = look or Look()
    if isinstance(chart, Lines):
        return line_plot(
            chart.curves,
            width,
            height,
            title=chart.title,
            x_label=chart.x.caption,
            log=chart.log,
            y_limits=chart.limits,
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


def _column(one: Series, name: str) -> Floats:
    return np.array([row[name] for row in one.rows], float)


def _range(values: Floats) -> tuple[tuple[float, float] | None, bool]:
    """The limits of the finite values, and whether they suit a logarithmic scale."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return None, False
    low, high = float(finite.min()), float(finite.max())
    return (low, high), low > 0 and high > _WIDE * low


def _curve(one: Series, x: Scale, measure: str) -> Curve:
    y, low, high = (_column(one, measure + suffix) for suffix in ("", "_low", "_high"))
    return Curve(x.values, y, low, high, one.label, points=True)


def _cost_curves(found: Sequence[Series]) -> Lines:
    curves = []
    for one in found:
        seeds = [item.findings.details["cost_curve"] for item in one.evidence]
        mean = np.mean([curve[: min(map(len, seeds))] for curve in seeds], axis=0)
        curves.append(Curve(np.arange(len(mean)), mean, label=one.label))
    log = _range(np.concatenate([np.asarray(curve.y) for curve in curves]))[1]
    return Lines(
        "mean step cost of the episodes still running", Scale("step", [], []), curves, log=log
    )


def _recovery(one: Series) -> Map | None:
    """For a condition, the map of its first seed: each seed has an equilibrium of its own."""
    item = one.evidence[0]
    if not (found := item.findings.details.get("recovery")):
        return None
    scales = [
        Scale(f"state[{axis}]", values, [])
        for axis, values in zip(found["axes"], found["values"], strict=True)
    ]
    x, y = (*scales, Scale("", [0], []))[:2]
    values = np.array(found["outcomes"], float)
    return Map(f"starts: {item.run.name}", x, y, values, (0.0, 2.0), classes=_OUTCOMES)
