"""Train the untuned presets on Models, and hold each seed against LQR."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import lac_core
from lac_core.controllers.policy import Policy
from lac_core.reports.tables.formats import Row
from lac_core.store.run import Run
from lac_envs import Model
from studies.bench import Bench
from studies.plants.judge import judge
from studies.plants.models import PLANTS
from studies.plants.wide import WIDE

#: Each one's preset, and its changes to that.
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "model": ("model", {}),
    "general": ("general", {}),
    "general, no target": ("general", {"use_target": False}),
}


def regulation(bench: Bench) -> None:
    bench.save("regulation", [row for name in RECIPES for row in _rows(bench, name, PLANTS)])


def wide(bench: Bench) -> None:
    bench.save("wide", list(_rows(bench, "model", WIDE)))


def env_of(plant: type[Model]) -> str:
    return f"{inspect.getfile(plant)}:{plant.__name__}"


def _rows(bench: Bench, recipe: str, plants: Sequence[type[Model]]) -> Iterator[Row]:
    preset, changes = RECIPES[recipe]
    for plant in plants:
        runs, seconds = bench.train_seeds(preset, env=env_of(plant), **changes)
        for run in runs:
            policy = lac_core.load_policy(run)
            assert isinstance(policy, Policy)
            name = {"recipe": recipe, "plant": plant.__name__, "seed": Run.open(run).seed}
            scores = judge(plant(), policy.act, policy.lyapunov_of_rows)
            yield name | scores | {"cpu_seconds": seconds}
