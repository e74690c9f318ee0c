"""`lac audit` for one run: measure fresh episodes, linearise if possible, and judge."""

from functools import partial
from typing import Any

from lac_core.config.algorithms import traits
from lac_core.config.schema import validate
from lac_core.controllers.policy import Floats, Policy
from lac_core.evidence.audit import verdict
from lac_core.evidence.audit.decay import Decay, Descent
from lac_core.evidence.audit.recovery import RECOVERS, recovery_map
from lac_core.evidence.audit.verdict import Bearing, Reason, percent
from lac_core.evidence.intervals import columns
from lac_core.evidence.options import Claim, in_words
from lac_core.evidence.results import Findings
from lac_core.evidence.rollout import rollout
from lac_core.evidence.run_under_test import RunUnderTest
from lac_core.evidence.scores import Scores
from lac_core.plants.dynamics import Dynamics, NotLinearisableError
from lac_core.plants.episodes import episode_seeds
from lac_core.plants.equilibrium import Equilibrium, find_equilibrium
from lac_core.plants.setup import PlantSetup
from lac_core.reports.tables.formats import Row
from lac_core.training.scaling import training_cost

#: 300 is about the fewest that can bound the probability of failure below 1 %.
EPISODES_IF_BATCHED, EPISODES = 1000, 300


def audit_run(tested: RunUnderTest, claim: Claim) -> Findings:
    settings, controller = validate(tested.run.settings), tested.controller
    is_quick = tested.run.plant.batched and isinstance(controller, Policy)
    episodes = claim.episodes or (EPISODES_IF_BATCHED if is_quick else EPISODES)
    (setup,) = tested.setups([claim], episodes)
    scores, decay = Scores(setup, claim), Decay(claim, settings.cost_offset, tested.setup.horizon)
    descent = None
    if tested.lyapunov:
        descent = Descent(tested.lyapunov, partial(training_cost, settings=settings))
    seeds = episode_seeds(claim.seed, episodes)
    for trace in rollout(setup, controller, seeds, record=bool(descent)):
        scores.add(trace)
        decay.add(trace)
        if descent:
            descent.add(trace)

    reasons = [verdict.on_failures(int(scores["failed"].sum()), episodes, claim)]
    reasons += verdict.on_decay(decay, claim)
    if descent:
        # Through a model, α₃ is a rate of decay, and not this margin.
        trained = tested.run.settings.get("alpha3", 0) if traits(settings.algo).has_replay else 0
        reasons += verdict.on_margin(descent.margin(claim.confidence), trained)
    limit = decay.limit - settings.cost_offset
    reason, equilibrium, details = _linearise(tested, setup, claim, limit)
    reasons.append(reason)
    if (violations := scores.rate("violated", claim.confidence)) and violations.value:
        text = f"A limit was violated in {percent(violations.value)} of the episodes."
        reasons.append(Reason(Bearing.NOTE, text))

    row = {"verdict": verdict.verdict(reasons), **_measurements(scores, decay, descent, claim)}
    row |= {
        "spectral_radius": equilibrium.spectral_radius if equilibrium else None,
        "recovered": _recovered_share(details),
        "reasons": " ".join(reason.text for reason in reasons),
    }
    details |= {"reasons": [list(reason) for reason in reasons], "cost_curve": scores.curve()}
    changes, notes = claim.changes(), tested.notes() + scores.fault_notes()
    return Findings("audit", in_words(changes), changes, tested.digest, [row], notes, details)


def _measurements(scores: Scores, decay: Decay, descent: Descent | None, claim: Claim) -> Row:
    """Each bound is one-sided, at the claim's confidence."""
    level = claim.confidence
    row = {
        "episodes": len(scores["failed"]),
        **columns("failure_rate", scores.rate("failed", level)),
        **columns("violation_rate", scores.rate("violated", level)),
        "early_cost": float(decay["early"].mean()) if len(decay["early"]) else None,
        **columns("floor", decay.floor(level)),
        **columns("late_share", decay.late_share(level)),
        **columns("growth", decay.growth(level)),
    }
    row = {name: value for name, value in row.items() if not name.endswith("_low")}
    row |= columns("margin", descent.margin(level) if descent else None)
    del row["margin_high"]
    return row | (descent.row() if descent else dict.fromkeys(Descent.COLUMNS))


def _linearise(
    tested: RunUnderTest, setup: PlantSetup, claim: Claim, limit: float
) -> tuple[Reason, Equilibrium | None, dict[str, Any]]:
    def precisely(obs: Floats) -> Floats:
        tested.controller.reset(len(obs))
        return tested.controller.act(obs.astype(float))

    with setup.single() as envs:
        try:
            plant = Dynamics(envs, setup, tested.controller)
        except NotLinearisableError as why:
            return Reason(Bearing.NOTE, f"The plant is not linearised: {why}."), None, {}
        details = {}
        if found := find_equilibrium(plant, precisely):
            recovery = recovery_map(setup, plant, tested.controller, found.point, claim, limit)
            details = {"equilibrium": found.as_data(plant.size), "recovery": recovery}
    return verdict.on_equilibrium(found), found, details


def _recovered_share(details: dict[str, Any]) -> float | None:
    cells = details.get("recovery", {}).get("outcomes", [])
    tried = [cell for row in cells for cell in row if cell is not None]
    return tried.count(RECOVERS) / len(tried) if tried else None
