"""`lac eval` and `lac robust` for one run: one scenario, or each cell of a protocol."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from lac_core.evaluation.disturbances import amplitudes, first_impulse
from lac_core.evaluation.dynamics import NotLinearisableError
from lac_core.evaluation.options import Scenario, in_words
from lac_core.evaluation.protocols import Protocol
from lac_core.evaluation.results import Findings
from lac_core.evaluation.rig import Rig
from lac_core.evaluation.rollout import Controller, Trace, episode_seeds, rollout
from lac_core.evaluation.scores import Scores
from lac_core.evaluation.subject import Subject
from lac_core.reports.formats import Row

EPISODES = 100


def score(
    rig: Rig,
    controller: Controller,
    scenario: Scenario,
    watch: Callable[[Trace], None] | None = None,
) -> Scores:
    """`watch` is shown each batch of episodes, with its observations and actions."""
    scores = Scores(rig, scenario)
    seeds = episode_seeds(scenario.seed, scenario.episodes or EPISODES)
    for trace in rollout(rig, controller, seeds, scenario, record=watch is not None):
        scores.add(trace)
        if watch:
            watch(trace)
    return scores


def evaluate_run(
    subject: Subject, scenario: Scenario, watch: Callable[[Trace], None] | None = None
) -> Findings:
    (rig,) = _checked_rigs(subject, [scenario])
    scores, changes = score(rig, subject.controller, scenario, watch), scenario.changes()
    notes, details = subject.notes() + scores.notes(), {"cost_curve": scores.curve()}
    name = in_words(changes)
    return Findings("eval", name, changes, subject.digest, [scores.row()], notes, details)


@dataclass
class Sweep:
    """Takes runs through a protocol. Runs on the same plant share one LQR baseline."""

    protocol: Protocol
    with_lqr: bool = True
    #: Told the share of the cells that are done.
    report: Callable[[float], None] = lambda _: None
    _baselines: dict[str, tuple[list[Row], list[str]]] = field(default_factory=dict)

    def __call__(self, subject: Subject) -> Findings:
        protocol = self.protocol
        rigs = _checked_rigs(subject, [cell.scenario for cell in protocol.cells])
        rows, notes = self._rows(rigs, subject.controller)
        notes += _without_effect(rows, protocol.axes)
        details: dict[str, Any] = {"axes": protocol.axes, "lqr": []}
        if self.with_lqr:
            plant = repr(asdict(subject.rig.source) | {"directory": None})
            # Another policy may lead to an equilibrium that this one did not.
            if not self._baselines.get(plant, ([], []))[0]:
                self._baselines[plant] = self._baseline(subject, rigs)
            details["lqr"], remarks = self._baselines[plant]
            notes += remarks
        notes = list(dict.fromkeys(subject.notes() + notes))
        name, request = protocol.name, protocol.request
        return Findings("robust", name, request, subject.digest, rows, notes, details)

    def _rows(self, rigs: Sequence[Rig], controller: Controller) -> tuple[list[Row], list[str]]:
        rows, notes = [], []
        for cell, rig in zip(self.protocol.cells, rigs, strict=True):
            scores = score(rig, controller, cell.scenario)
            rows.append(cell.place | scores.row())
            notes += scores.notes()
            self.report(len(rows) / len(rigs))
        return rows, notes

    def _baseline(self, subject: Subject, rigs: Sequence[Rig]) -> tuple[list[Row], list[str]]:
        from lac_core.evaluation.lqr import design_lqr

        try:
            # Like the policy, it knows only the plant of training.
            return self._rows(rigs, design_lqr(subject.rig, subject.policy))
        except NotLinearisableError as why:
            return [], [f"No LQR baseline for this plant: {why}."]


def _checked_rigs(subject: Subject, scenarios: Sequence[Scenario]) -> list[Rig]:
    rigs = subject.rigs(scenarios, scenarios[0].episodes or EPISODES)
    for scenario, rig in zip(scenarios, rigs, strict=True):
        amplitudes(scenario, rig.facts)
        first_impulse(scenario, rig.horizon)
    return rigs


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
