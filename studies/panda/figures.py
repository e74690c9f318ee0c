"""The study's figures, from its CSV files."""

from collections.abc import Sequence

import numpy as np

from lac_core.reports.plots.charts import Lines, Scale
from lac_core.reports.plots.figures import save_figure
from lac_core.reports.plots.terminal_plot import Curve
from lac_core.reports.tables.formats import Row
from studies.bench import Bench, where
from studies.cells import column, groups

from .design import PLANAR
from .tables import MM

_SWEEPS = {"panda-noise": "torque noise ÷ action bound", "panda-payload": "payload (kg)"}


def draw(bench: Bench) -> None:
    if curves := bench.load("curves"):
        charts = [
            _learning(task.name, where(curves, task=task.name), measure)
            for measure in ("cost", "lambda")
            for task in PLANAR
        ]
        title = "Training: means of five seeds, with 95 % intervals"
        save_figure(charts, bench.results / "learning.png", force=True, title=title)
    if cells := bench.load("robustness"):
        charts = [
            _sweep(task.name, where(cells, task=task.name, protocol=protocol), label)
            for protocol, label in _SWEEPS.items()
            for task in PLANAR
        ]
        title = "Disturbances: means of five seeds, from the best seed to the worst"
        save_figure(charts, bench.results / "robustness.png", force=True, title=title)


def _learning(task: str, rows: Sequence[Row], measure: str) -> Lines:
    curves = [
        Curve(
            column(epochs, "epoch"),
            column(epochs, measure),
            low=column(epochs, f"{measure}_low"),
            high=column(epochs, f"{measure}_high"),
            label=names["method"],
        )
        for names, epochs in groups(rows, "method")
    ]
    epochs = Scale("epoch", [], [])
    if measure == "cost":
        return Lines(f"{task}: test cost", epochs, curves, log=True)
    return Lines(f"{task}: λ (SAC has none)", epochs, curves, y_limits=(0, 1))


def _sweep(task: str, rows: Sequence[Row], label: str) -> Lines:
    curves = []
    for names, cells in groups(rows, "method"):
        cases = [(case["case"], column(s, "final_error", MM)) for case, s in groups(cells, "case")]
        # Undisturbed errors are far smaller, and would squeeze the rest of a logarithmic axis.
        sizes, errors = zip(*cases[1:], strict=True)
        mean, low, high = (figure(errors, axis=1) for figure in (np.mean, np.min, np.max))
        curves.append(Curve(sizes, mean, low, high, names["method"], points=True))
    return Lines(f"{task}: error (mm)", Scale(label), curves, log=True)
