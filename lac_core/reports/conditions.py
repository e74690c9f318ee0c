"""Gather runs into conditions, and name each by what tells it from the others."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from lac_core.config.presets import short_paths
from lac_core.plants.project.manifest import hashed
from lac_core.reports.tables.formats import Row
from lac_core.store.identity import plant_keys, pool_keys
from lac_core.store.run import Run

_OF_THE_PLANT = ("env", "max_episode_steps", "reward_is_cost", "termination", "plant")


def by_condition[T](
    items: Iterable[T], run_of: Callable[[T], Run], is_whole: Callable[[T], bool] = lambda _: True
) -> list[list[T]]:
    """A seed that is stored twice, as in a copied folder, counts once: the first that is whole."""
    listed = list(items)
    groups: dict[str, dict[int, T]] = {}
    for key, item in zip(pool_keys(list(map(run_of, listed))), listed, strict=True):
        seeds, seed = groups.setdefault(key, {}), run_of(item).seed
        if seed not in seeds or not is_whole(seeds[seed]):
            seeds[seed] = item
    return [list(seeds.values()) for seeds in groups.values()]


def condition_columns(conditions: Sequence[Sequence[Run]]) -> list[Row]:
    """For each condition's runs: env, algo, alpha3, and whatever else tells them apart."""
    runs = [seeds[0] for seeds in conditions]
    rows = _differing_settings(runs)
    plants = plant_keys(conditions)
    named = [plant_name(row) for row in rows]
    if len(set(zip(named, plants, strict=True))) > len(set(named)):
        # Named alike, but the plant's files or its revision changed in between.
        rows = [row | {"plant": hashed(plant)[:6]} for row, plant in zip(rows, plants, strict=True)]
    if len({run.search for run in runs}) > 1:
        rows = [row | {"search": run.search or None} for row, run in zip(rows, runs, strict=True)]
    if len({repr(row) for row in rows}) < len(rows):
        rows = [row | {"condition": run.condition} for row, run in zip(rows, runs, strict=True)]
    return rows


def plant_name(row: Row) -> str:
    """Of `condition_columns`, those that say which plant a row is about."""
    others = (
        f"{name.removeprefix('env_kwargs.')}={value}"
        for name, value in row.items()
        if (name in _OF_THE_PLANT[1:] or name.startswith("env_kwargs.")) and value is not None
    )
    return " ".join([row["env"], *others])


def key_columns(row: Row) -> list[str]:
    """The leading columns, which say what a row is about."""
    return list(itertools.takewhile(lambda name: name not in ("seeds", "state"), row))


def _differing_settings(runs: Sequence[Run]) -> list[Row]:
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
    return [{column: settings.get(column) for column in columns} for settings in flat]


def _flat_settings(settings: Row) -> Row:
    flat: Row = short_paths(settings)
    if isinstance(flat.get("env_kwargs"), dict):
        flat |= {f"env_kwargs.{name}": value for name, value in flat.pop("env_kwargs").items()}
    return {
        name: value if isinstance(value, str | int | float) else str(value)
        for name, value in flat.items()
    }
