"""The thesis's results, to set beside ours.

thesis-tables.csv holds Tables E.7–E.16 and E.22–E.25 of Rick Staa's MSc thesis (TU Delft, 2024).
"""

import csv
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lac_core.config.algorithms import traits
from lac_core.config.plan import make_plan
from lac_core.config.schema import completed
from lac_core.reports.statistics.convergence import Spread

_TASKS = {
    "lac/CartPole-v0": "cartpole",
    "lac/GRN-v0": "grn",
    "lac/CompGRN-v0": "compgrn",
    "lac/FetchReach-v0": "fetch",
}
_USUAL_SAC_CRITIC = "256-256"
SEEDS = 5


class ThesisResult(NamedTuple):
    """Across five seeds, each averaged over its `last_epochs`."""

    table: str
    last_epochs: int
    cost: Spread
    convergence_epoch: float | None
    #: False if only the task, the algorithm and α₃ are the thesis's.
    same_settings: bool
    multiplier: Spread | None


def thesis_result(settings: Mapping[str, Any]) -> ThesisResult | None:
    """The thesis's cost for the task, algorithm and α₃ of a run's `settings`, if it gives one."""
    task = _TASKS.get(settings["env"])
    if not task or settings.get("env_kwargs") or settings.get("max_episode_steps") != "auto":
        return None
    costs = _rows("cost")
    algo = settings["algo"]
    if not traits(algo).has_multiplier:
        critic = str(settings.get("critic")).strip("[]").replace(", ", "-")
        row = costs.get((task, algo, critic)) or costs.get((task, algo, _USUAL_SAC_CRITIC))
    else:
        task += "-inf" if task == "fetch" and settings.get("horizon") == "inf" else ""
        row = costs.get((task, algo, str(settings.get("alpha3"))))
    if row is None:
        return None
    preset = f"{task}-sac" if row["critic"] else f"{task}-alpha{row['alpha3']}"
    multiplier = _rows("lambda").get((task, row["algo"], row["alpha3"]))
    return ThesisResult(
        row["table"],
        int(row["last_epochs"]),
        _spread(row),
        float(row["convergence_mean"]) if row["convergence_mean"] else None,
        completed(settings) == _settings(preset, row["critic"]),
        _spread(multiplier) if multiplier else None,
    )


def _spread(row: Mapping[str, str]) -> Spread:
    return Spread(*(float(row[name]) for name in Spread._fields))


@cache
def _rows(metric: str) -> dict[tuple[str, str, str], dict[str, str]]:
    with Path(__file__).with_name("thesis-tables.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == metric]
    return {(row["env"], row["algo"], row["alpha3"] or row["critic"]): row for row in rows}


@cache
def _settings(preset: str, critic: str) -> dict[str, Any]:
    plan = make_plan(preset, {"critic": critic.replace("-", ",")} if critic else None)
    return plan.conditions[0].settings.in_use()
