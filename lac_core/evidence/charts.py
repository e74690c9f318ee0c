"""What there is to see in evidence, as charts."""

from collections.abc import Sequence

import numpy as np

from lac_core.config.nesting import KEYWORD
from lac_core.controllers.policy import Floats
from lac_core.evidence.results import Evidence
from lac_core.evidence.tables import Series, series
from lac_core.plants.profile import label
from lac_core.reports.plots.charts import Chart, Lines, Map, Scale, value_range
from lac_core.reports.plots.terminal_plot import Curve

MEASURES = {"failure_rate": "failure rate", "cost": "cost", "violation_rate": "limit violations"}
_OUTCOMES = ("fails", "survives", "recovers")


def charts(evidence: Sequence[Evidence], pool: bool = True) -> list[Chart]:
    """For evidence that answers one request."""
    found, findings = series(evidence, pool), evidence[0].findings
    if findings.kind != "robust":
        return [_cost_curves(found), *filter(None, map(_recovery, found))]
    axes = findings.details["axes"]
    values = [list(dict.fromkeys(row[axis] for row in findings.rows)) for axis in axes]
    scales = [
        Scale.of(axis.removeprefix(KEYWORD), listed)
        for axis, listed in zip(axes, values, strict=True)
    ]
    result: list[Chart] = []
    for measure, title in MEASURES.items():
        everything = np.concatenate([_column(one, measure) for one in found])
        if not np.isfinite(everything).any():
            continue
        limits, log = ((0.0, 1.0), False) if measure.endswith("_rate") else value_range(everything)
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


def _column(one: Series, name: str) -> Floats:
    return np.array([row[name] for row in one.rows], float)


def _curve(one: Series, x: Scale, measure: str) -> Curve:
    y, low, high = (_column(one, measure + suffix) for suffix in ("", "_low", "_high"))
    return Curve(x.values, y, low, high, one.label, points=True)


def _cost_curves(found: Sequence[Series]) -> Lines:
    curves = []
    for one in found:
        seeds = [item.findings.details["cost_curve"] for item in one.evidence]
        mean = np.mean([curve[: min(map(len, seeds))] for curve in seeds], axis=0)
        curves.append(Curve(np.arange(len(mean)), mean, label=one.label))
    log = value_range(np.concatenate([np.asarray(curve.y) for curve in curves]))[1]
    return Lines(
        "mean step cost of the episodes still running", Scale("step", [], []), curves, log=log
    )


def _recovery(one: Series) -> Map | None:
    """For a condition, the map of its first seed: each seed has an equilibrium of its own."""
    item = one.evidence[0]
    if not (found := item.findings.details.get("recovery")):
        return None
    scales = [
        Scale(label(item.run.plant.labels.states, axis, f"state[{axis}]"), values, [])
        for axis, values in zip(found["axes"], found["values"], strict=True)
    ]
    x, y = (*scales, Scale("", [0], []))[:2]
    values = np.array(found["outcomes"], float)
    return Map(f"starts: {item.run.name}", x, y, values, (0.0, 2.0), classes=_OUTCOMES)
