"""`lac eval` and `lac robust` for one run: one scenario, or each cell of a protocol."""

from collections.abc import Callable, Sequence

from lac_core.evidence.disturbances import amplitudes, first_impulse
from lac_core.evidence.options import Scenario, in_words
from lac_core.evidence.protocols import Protocol
from lac_core.evidence.results import Findings
from lac_core.evidence.rollout import Trace, rollout
from lac_core.evidence.run_under_test import RunUnderTest
from lac_core.evidence.scores import Scores
from lac_core.plants.episodes import Controller, episode_seeds
from lac_core.plants.setup import PlantSetup
from lac_core.reports.tables.formats import Row

EPISODES = 100


def score(
    setup: PlantSetup,
    controller: Controller,
    scenario: Scenario,
    watch: Callable[[Trace], None] | None = None,
) -> Scores:
    """`watch` is shown each batch of episodes, with its observations and actions."""
    scores = Scores(setup, scenario)
    seeds = episode_seeds(scenario.seed, scenario.episodes or EPISODES)
    for trace in rollout(setup, controller, seeds, scenario, record=watch is not None):
        scores.add(trace)
        if watch:
            watch(trace)
    return scores


def evaluate_run(
    tested: RunUnderTest, scenario: Scenario, watch: Callable[[Trace], None] | None = None
) -> Findings:
    (setup,) = _checked_setups(tested, [scenario])
    scores, changes = score(setup, tested.controller, scenario, watch), scenario.changes()
    notes, details = tested.notes() + scores.notes(), {"cost_curve": scores.curve()}
    name = in_words(changes)
    return Findings("eval", name, changes, tested.digest, [scores.row()], notes, details)


def robust_run(
    tested: RunUnderTest, protocol: Protocol, report: Callable[[float], None] | None = None
) -> Findings:
    """`report` is told the share of the cells that are done."""
    setups = _checked_setups(tested, [cell.scenario for cell in protocol.cells])
    rows, notes = [], tested.notes()
    for cell, setup in zip(protocol.cells, setups, strict=True):
        scores = score(setup, tested.controller, cell.scenario)
        rows.append(cell.place | scores.row())
        notes += scores.notes()
        if report:
            report(len(rows) / len(setups))
    notes = list(dict.fromkeys(notes + _without_effect(rows, protocol.axes)))
    name, details = protocol.name, {"axes": protocol.axes}
    return Findings("robust", name, protocol.request, tested.digest, rows, notes, details)


def _checked_setups(tested: RunUnderTest, scenarios: Sequence[Scenario]) -> list[PlantSetup]:
    setups = tested.setups(scenarios, scenarios[0].episodes or EPISODES)
    for scenario, setup in zip(scenarios, setups, strict=True):
        amplitudes(scenario, setup.profile)
        first_impulse(scenario, setup.horizon)
    return setups


def _without_effect(rows: Sequence[Row], axes: Sequence[str]) -> list[str]:
    """A flat curve reads as robustness, so say when it is flat to the last digit."""
    notes = []
    for axis in axes:
        outcomes: dict[str, set[str]] = {}
        for row in rows:
            others = repr([row[other] for other in axes if other != axis])
            outcomes.setdefault(others, set()).add(repr([row[n] for n in row if n not in axes]))
        if len(outcomes) < len(rows) and all(len(seen) == 1 for seen in outcomes.values()):
            notes.append(f"{axis} made no difference to any result. Check that it has an effect.")
    return notes
