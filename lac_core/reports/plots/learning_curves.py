"""The charts of `lac plot`: one for each metric and environment, as in the thesis's figures."""

from collections.abc import Iterator, Sequence

import numpy as np

from lac_core.errors import UsageError, suggest
from lac_core.reports.plots.charts import Lines, Scale, value_range
from lac_core.reports.plots.terminal_plot import Curve
from lac_core.reports.statistics.curves import mean_band
from lac_core.reports.statistics.summary import Result, curve_of, named_conditions, read_results
from lac_core.reports.tables.formats import Row
from lac_core.store.metrics import read_metrics
from lac_core.store.run import Run
from lac_core.store.status import State

MAX_CURVES = 28
_MOST_SETTINGS = 4
_USUAL = {"test_cost": "test cost", "lambda": "λ"}
_ALIASES = {"cost": "test_cost", "λ": "lambda"}


def learning_curves(
    runs: Sequence[Run], metrics: Sequence[str], smooth: int, log: bool | None, per_seed: bool
) -> tuple[list[Lines], list[str]]:
    """Charts, and a note on each run that could not be read."""
    wanted = [_ALIASES.get(metric, metric) for metric in metrics]
    results, notes = read_results(runs, wanted or _USUAL)
    by_env: dict[str, list[tuple[Row, list[Result]]]] = {}
    for name, group in named_conditions(results):
        plant = f"{name['env']} plant={name['plant']}" if "plant" in name else name["env"]
        by_env.setdefault(plant, []).append((name, group))

    charts: list[Lines] = []
    for metric in wanted or _USUAL:
        panels = {
            env: curves
            for env, conditions in by_env.items()
            if (curves := list(_curves(conditions, metric, smooth, per_seed)))
        }
        if not panels and (wanted or not charts):
            logged = {key for r in results if r.state for key in _first_row(r.run)}
            hint = suggest(metric, logged) or f" They have: {', '.join(sorted(logged)) or 'none'}."
            raise UsageError(f"None of these runs has logged {metric!r} yet.{hint}")
        for env, curves in panels.items():
            if len(curves) > MAX_CURVES:
                raise UsageError(
                    f"That is {len(curves)} curves for {env}, and a chart holds {MAX_CURVES}. "
                    "Name fewer folders."
                )
            # λ lies between 0 and 1, and a close-up of it at 1 would look like a change.
            limits = (0.0, 1.0) if metric == "lambda" and not log else None
            is_wide = value_range(np.concatenate([np.asarray(curve.y) for curve in curves]))[1]
            title = f"{env}: {_USUAL.get(metric, metric)}"
            is_log = is_wide and not limits if log is None else log
            charts.append(Lines(title, Scale("steps", [], []), curves, limits, is_log))
    return charts, notes


def _first_row(run: Run) -> Row:
    return next(iter(read_metrics(run.path)), {})


def _labels(conditions: Sequence[tuple[Row, list[Result]]]) -> list[str]:
    """The settings that differ. If those are many, the names that the user gave."""
    names = [name for name, _ in conditions]
    telling = [key for key in names[0] if len({name[key] for name in names} - {None}) > 1]
    titles = [group[0].run.title for _, group in conditions]
    if len(telling) > _MOST_SETTINGS and len(set(titles)) == len(titles):
        return titles
    labels = []
    for name in names:
        # An absent keyword is a difference too.
        shown = (key for key in name if key in ("alpha3", *telling) or "env_kwargs." in key)
        parts = [f"{key}={name[key]}" for key in shown if key != "algo" and name[key] is not None]
        labels.append(" ".join([name["algo"].upper(), *parts]).replace("alpha3=", "α₃="))
    return labels


def _curves(
    conditions: Sequence[tuple[Row, list[Result]]], metric: str, smooth: int, per_seed: bool
) -> Iterator[Curve]:
    labels = _labels(conditions)
    for index, (_, group) in enumerate(conditions):
        for seeds in [[result] for result in group] if per_seed else [group]:
            # A failed run's curve ends for a reason, and would bend the mean where it does.
            drawn = [r for r in seeds if r.state and (per_seed or r.state is not State.FAILED)]
            band = mean_band([curve_of(result, metric) for result in drawn], smooth)
            if (known := np.isfinite(band.mean)).any():
                steps = band.x[known] * group[0].run.settings["steps_per_epoch"]
                # What is never negative gets no negative bound.
                low = band.low if (band.mean < 0).any() else band.low.clip(0)
                mean, low, high = (values[known] for values in (band.mean, low, band.high))
                text = f"{labels[index]} ({_which(seeds, per_seed)})"
                yield Curve(steps, mean, low, high, text, None if per_seed else index)


def _which(seeds: Sequence[Result], per_seed: bool) -> str:
    if per_seed:
        state = seeds[0].state
        return f"seed {seeds[0].run.seed}{'' if state is State.DONE else f', {state}'}"
    left_out = sum(result.state in (State.FAILED, None) for result in seeds)
    unfinished = sum(result.state is not State.DONE for result in seeds) - left_out
    remarks = {"unfinished": unfinished, "failed and left out": left_out}
    return ", ".join([f"n={len(seeds) - left_out}", *(f"{n} {w}" for w, n in remarks.items() if n)])
