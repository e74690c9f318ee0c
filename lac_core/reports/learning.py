"""Tell when a finished run has learned nothing, and what is likely to help."""

from collections.abc import Iterable, Mapping
from typing import Any

from lac_core.config.algorithms import traits
from lac_core.reports.statistics.summary import (
    Result,
    is_no_better_than_idle,
    read_results,
    seeds_by_condition,
)
from lac_core.store.run import Run
from lac_core.store.status import State


def learning_notes(runs: Iterable[Run]) -> list[str]:
    """One for each condition that has such a seed."""
    notes = []
    for group in seeds_by_condition(read_results(runs)[0]):
        signs = {result.run.seed: sign for result in group if (sign := _sign(result))}
        if signs:
            run, seeds = group[0].run, ", ".join(map(str, signs))
            notes.append(
                f"{run.title} has learned nothing with seed{'s' * (len(signs) > 1)} {seeds}: "
                f"{next(iter(signs.values()))}. {_remedy(run.settings)}"
            )
    return notes


def _sign(result: Result) -> str:
    if result.state is not State.DONE or not traits(result.run.settings["algo"]).trains:
        return ""
    if result.series["test_failures"][-1] == result.run.settings["test_episodes"]:
        return "every episode of its last test failed"
    if is_no_better_than_idle(result.series):
        cost, idle_cost = result.series["test_cost"][-1], result.series["idle_cost"][-1]
        return f"its last test cost {cost:.4g}, and doing nothing costs {idle_cost:.4g}"
    return ""


def _remedy(settings: Mapping[str, Any]) -> str:
    longer = f"Train longer (--set epochs={3 * settings['epochs']})"
    own = traits(settings["algo"])
    if own.has_temperature:
        return f"{longer}, or try --preset general, which finds its own scales and explores more."
    if own.chooses_view:
        return (
            f"{longer}. If only reaching a goal pays, add a cost on the distance to it, or raise "
            "exploration. Check too that the actions can hold the plant from its starts."
        )
    return f"{longer}, and check that the actions can hold the plant from its starts."
