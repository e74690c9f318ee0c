"""The thesis's table: one row a condition, with statistics across its finished seeds."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any

import numpy as np

from lac_core.config.algorithms import traits
from lac_core.errors import StoreError
from lac_core.reports.conditions import by_condition, condition_columns
from lac_core.reports.statistics.convergence import (
    Series,
    convergence_epoch,
    final_value,
    interquartile_mean,
    lambda_convergence_epoch,
    levelling_epoch,
    spread,
)
from lac_core.reports.tables.formats import Row
from lac_core.store.metrics import read_metrics
from lac_core.store.run import Run
from lac_core.store.status import State, read_status

DEFAULT_WINDOW = 10
_SIMULATORS = ("mujoco", "gymnasium")
_SUMMARISED = (
    *("test_cost", "test_failures", "test_failure_charge"),
    *("lambda", "idle_cost", "idle_failures"),
)
_NOTHING = np.empty(0)
_AT_CAP = 0.995
#: A controller must save this share of the idle cost to count as better.
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Result:
    """A run, and its metrics by name. `state` is None if they are damaged."""

    run: Run
    state: State | None
    series: Mapping[str, Series]


def read_results(
    runs: Iterable[Run], metrics: Iterable[str] | None = _SUMMARISED
) -> tuple[list[Result], list[str]]:
    """Results, and a note on each run that could not be read. None asks for every metric."""
    results, notes = [], []
    for run in runs:
        state = read_status(run.path).state
        try:
            rows = read_metrics(run.path, run.settings["epochs"] if state is State.DONE else None)
            names = dict.fromkeys(itertools.chain(*rows)) if metrics is None else metrics
            results.append(Result(run, state, as_series(rows, names)))
        except StoreError as error:
            results.append(Result(run, None, {}))
            notes.append(str(error))
    return results, notes


def curve_of(result: Result, metric: str) -> Series:
    """To draw. A controller that is not trained has one level, from the first epoch to the last."""
    series = result.series[metric]
    if traits(result.run.settings["algo"]).trains or np.isnan(series).all():
        return series
    return np.full(len(series), np.nanmean(series))


def as_series(rows: Sequence[Mapping[str, Any]], names: Iterable[str]) -> dict[str, Series]:
    """Columns of metrics, with NaN wherever a row holds no number."""
    return {name: _numbers([row.get(name) for row in rows]) for name in names}


def _numbers(values: list[Any]) -> Series:
    if not set(map(type, values)) <= {float, int, NoneType}:
        values = [value if type(value) in (float, int) else None for value in values]
    return np.array(values, float)


def seeds_by_condition(results: Iterable[Result]) -> list[list[Result]]:
    return by_condition(results, lambda result: result.run, lambda r: r.state is State.DONE)


def named_conditions(results: Iterable[Result]) -> list[tuple[Row, list[Result]]]:
    """Each condition's `condition_columns` and its seeds, in the order of a table."""
    groups = seeds_by_condition(results)
    names = condition_columns([[result.run for result in group] for group in groups])
    simulators = [sorted({_simulator(result.run) for result in group} - {""}) for group in groups]
    if len({version for versions in simulators for version in versions}) > 1:
        for name, versions in zip(names, simulators, strict=True):
            name["simulator"] = "; ".join(versions) or None
    return sorted(zip(names, groups, strict=True), key=lambda c: [*map(_in_order, c[0].values())])


def _simulator(run: Run) -> str:
    """Batched plants are our own equations. Any other may rest on these packages."""
    versions = {} if run.plant.batched else run.provenance.get("versions", {})
    return ", ".join(f"{name} {versions[name]}" for name in _SIMULATORS if name in versions)


def statistics_so_far(results: Sequence[Result], window: int) -> Row:
    """Until a seed has finished, the figures are `provisional`: as if all ended where they are.

    Finished and unfinished seeds are never mixed.
    """
    early = [
        replace(result, state=State.DONE)
        for result in results
        if result.state not in (State.FAILED, None)
        and np.isfinite(result.series.get("test_cost", _NOTHING)[-window:]).any()
    ]
    if not early or any(result.state is State.DONE for result in results):
        return condition_statistics(results, window) | {"provisional": False}
    failed = [result for result in results if result.state is State.FAILED]
    return condition_statistics([*early, *failed], window) | {"provisional": True}


# Values near the largest float overflow, and the figure then reads inf or nan.
@np.errstate(over="ignore", invalid="ignore")
def condition_statistics(
    results: Sequence[Result], window: int, lambda_window: int | None = None
) -> Row:
    lambda_window = lambda_window or window
    absent = dict.fromkeys(_SUMMARISED, _NOTHING)
    done = [{**absent, **result.series} for result in results if result.state is State.DONE]
    failed = sum(result.state is State.FAILED for result in results)
    costs = [series["test_cost"] for series in done]
    algorithm = traits(results[0].run.settings["algo"])
    lambdas = [series["lambda"] for series in done if algorithm.has_multiplier]
    failures = [np.nansum(series["test_failures"][-window:]) for series in done]
    charged = spread([_charged_cost(series, window) for series in done])
    # A controller that fails, or does no good, has not converged, however steady its cost.
    sound = [
        not (count or is_no_better_than_idle(series))
        for count, series in zip(failures, done, strict=True)
    ]
    settling = convergence_epoch if algorithm.has_temperature else levelling_epoch
    tests = sum(np.isfinite(series[-window:]).sum() for series in costs)
    return {
        "seeds": len(done),
        "failed": failed,
        "unfinished": len(results) - len(done) - failed,
        **_final("cost", costs, window),
        "test_failures": int(np.nan_to_num(sum(failures))),
        "test_count": int(tests * results[0].run.settings.get("test_episodes", 0)),
        "charged_mean": charged.mean,
        "charged_sd": charged.sd if np.isfinite(charged.sd or 0) else None,
        **_convergence("", costs if algorithm.trains else [], sound, window, settling),
        **_final("lambda", lambdas, lambda_window),
        **_convergence("lambda_", lambdas, sound, lambda_window, lambda_convergence_epoch),
        "constraint": _constraint(lambdas, results[0].run.settings),
    }


def is_no_better_than_idle(series: Mapping[str, Series]) -> bool:
    """In the last test, whose episodes were played once more with the action nearest to 0."""
    cost, idle, failures = (
        series[name][-1:] for name in ("test_cost", "idle_cost", "idle_failures")
    )
    # An episode that fails stops costing, so costs compare only if the idle ones have no failure.
    return bool((failures == 0).any() and (cost >= idle - _LEAST_GAIN * abs(idle)).any())


def _constraint(lambdas: Sequence[Series], settings: Mapping[str, Any]) -> str | None:
    """The thesis's λ falls whenever its condition holds on average, and rises to 1 otherwise."""
    if not (traits(settings["algo"]).has_temperature and settings.get("lr_lambda")):
        return None
    least = _AT_CAP * settings.get("lambda0", 1)
    never = sum(len(s) > 0 and s.min() >= least and s[-1] >= _AT_CAP for s in lambdas)
    if not never:
        return None
    return "never met" if never == len(lambdas) else f"never met in {never} of {len(lambdas)}"


def _charged_cost(series: Mapping[str, Series], window: int) -> float:
    """With each failure charged as `lac eval` charges it: infinitely, if no price is known."""
    cost = final_value(series["test_cost"], window)
    has_failed = series["test_failures"][-window:] > 0
    if not has_failed.any():
        return cost
    charges = series["test_failure_charge"][-window:]
    if len(charges) < len(has_failed) or np.isnan(charges[has_failed]).any():
        return math.inf
    tests = int(np.isfinite(series["test_cost"][-window:]).sum())
    return float(cost + charges[has_failed].sum() / max(tests, 1))


def _final(name: str, seeds: Sequence[Series], window: int) -> Row:
    values = [final_value(series, window) for series in seeds]
    figures = spread(values)._asdict() | {"iqm": interquartile_mean(values)}
    return {f"{name}_{figure}": value for figure, value in figures.items()}


def _convergence(
    prefix: str,
    seeds: Sequence[Series],
    sound: Sequence[bool],
    window: int,
    find: Callable[[Series, int], int | None],
) -> Row:
    found = (find(series, window) for series in itertools.compress(seeds, sound))
    epochs = [epoch for epoch in found if epoch is not None]
    figures = spread(epochs)
    return {
        f"{prefix}converged": f"{len(epochs)} of {len(seeds)}" if seeds else None,
        f"{prefix}convergence_mean": figures.mean,
        f"{prefix}convergence_sd": figures.sd,
    }


def _in_order(value: Any) -> tuple[bool, float, str]:
    return (False, value, "") if isinstance(value, int | float) else (True, 0, str(value))
