"""The thesis's table: one row a condition, with statistics across its finished seeds."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any

import numpy as np

from lac_core.config.algorithms import traits
from lac_core.config.presets import short_env
from lac_core.errors import StoreError
from lac_core.reports.statistics.convergence import (
    Series,
    convergence_epoch,
    final_value,
    interquartile_mean,
    lambda_convergence_epoch,
    spread,
)
from lac_core.reports.tables.formats import Row
from lac_core.store.metrics import read_metrics
from lac_core.store.run import Run
from lac_core.store.status import State, read_status

DEFAULT_WINDOW = 10
_SIMULATORS = ("mujoco", "gymnasium")
_SUMMARISED = ("test_cost", "test_failures", "lambda")
_NOTHING = np.empty(0)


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


def as_series(rows: Sequence[Mapping[str, Any]], names: Iterable[str]) -> dict[str, Series]:
    """Columns of metrics, with NaN wherever a row holds no number."""
    return {name: _numbers([row.get(name) for row in rows]) for name in names}


def _numbers(values: list[Any]) -> Series:
    if not set(map(type, values)) <= {float, int, NoneType}:
        values = [value if type(value) in (float, int) else None for value in values]
    return np.array(values, float)


def by_condition(results: Iterable[Result]) -> list[list[Result]]:
    """Group by condition. A seed that is stored twice, as in a copied folder, counts once."""
    groups: dict[str, dict[int, Result]] = {}
    for result in results:
        seeds = groups.setdefault(result.run.condition, {})
        if result.run.seed not in seeds or seeds[result.run.seed].state is not State.DONE:
            seeds[result.run.seed] = result
    return [list(seeds.values()) for seeds in groups.values()]


def named_conditions(results: Iterable[Result]) -> list[tuple[Row, list[Result]]]:
    """Each condition's `condition_columns` and its seeds, in the order of a table."""
    groups = by_condition(results)
    names = condition_columns([group[0].run for group in groups])
    simulators = [sorted({_simulator(result.run) for result in group} - {""}) for group in groups]
    if len({version for versions in simulators for version in versions}) > 1:
        for name, versions in zip(names, simulators, strict=True):
            name["simulator"] = "; ".join(versions) or None
    return sorted(zip(names, groups, strict=True), key=lambda c: [*map(_in_order, c[0].values())])


def key_columns(row: Row) -> list[str]:
    """The leading columns, which say what a row is about."""
    return list(itertools.takewhile(lambda name: name not in ("seeds", "state"), row))


def _simulator(run: Run) -> str:
    """Batched plants are our own equations. Any other may rest on these packages."""
    versions = {} if run.plant.batched else run.provenance.get("versions", {})
    return ", ".join(f"{name} {versions[name]}" for name in _SIMULATORS if name in versions)


def condition_columns(runs: Sequence[Run]) -> list[Row]:
    """For one run of each condition: env, algo, alpha3, and whatever else tells them apart."""
    stored = [run.settings for run in runs]
    if len({frozenset(settings) for settings in stored}) > 1:
        # Loading the schema takes a tenth of a second, which most tables can do without.
        from lac_core.config.schema import completed

        stored = [completed(settings) for settings in stored]
    flat = [_flat_settings(settings) for settings in stored]
    columns = ["env", "algo", "alpha3"]
    for name in dict.fromkeys(name for settings in flat for name in settings):
        # A setting that an algorithm does not use is absent, and that alone tells nothing new.
        users = [s for s in flat if name in s or name.startswith("env_kwargs.")]
        if name not in columns and len({repr(settings.get(name)) for settings in users}) > 1:
            columns.append(name)
    rows = [{column: settings.get(column) for column in columns} for settings in flat]
    if len({repr(row) for row in rows}) < len(rows):
        # Equal settings, but the plant's file was edited in between.
        return [row | {"condition": run.condition} for row, run in zip(rows, runs, strict=True)]
    return rows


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
    lambdas = [s["lambda"] for s in done if traits(results[0].run.settings["algo"]).has_multiplier]
    failures = sum(np.nansum(series["test_failures"][-window:]) for series in done)
    tests = sum(np.isfinite(series[-window:]).sum() for series in costs)
    return {
        "seeds": len(done),
        "failed": failed,
        "unfinished": len(results) - len(done) - failed,
        **_final("cost", costs, window),
        "test_failures": int(np.nan_to_num(failures)),
        "test_count": int(tests * results[0].run.settings.get("test_episodes", 0)),
        **_convergence("", costs, window, convergence_epoch),
        **_final("lambda", lambdas, lambda_window),
        **_convergence("lambda_", lambdas, lambda_window, lambda_convergence_epoch),
    }


def _final(name: str, seeds: Sequence[Series], window: int) -> Row:
    values = [final_value(series, window) for series in seeds]
    figures = spread(values)._asdict() | {"iqm": interquartile_mean(values)}
    return {f"{name}_{figure}": value for figure, value in figures.items()}


def _convergence(
    prefix: str, seeds: Sequence[Series], window: int, find: Callable[[Series, int], int | None]
) -> Row:
    epochs = [epoch for series in seeds if (epoch := find(series, window)) is not None]
    figures = spread(epochs)
    return {
        f"{prefix}converged": f"{len(epochs)} of {len(seeds)}" if seeds else None,
        f"{prefix}convergence_mean": figures.mean,
        f"{prefix}convergence_sd": figures.sd,
    }


def _flat_settings(settings: Row) -> Row:
    flat: Row = settings | {"env": short_env(settings["env"])}
    if isinstance(flat.get("env_kwargs"), dict):
        flat |= {f"env_kwargs.{name}": value for name, value in flat.pop("env_kwargs").items()}
    return {
        name: value if isinstance(value, str | int | float) else str(value)
        for name, value in flat.items()
    }


def _in_order(value: Any) -> tuple[bool, float, str]:
    return (False, value, "") if isinstance(value, int | float) else (True, 0, str(value))
