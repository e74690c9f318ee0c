"""The verdict on "mean cost decays to a small floor and stays there", and its reasons."""

import math
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from lac_core.evidence import intervals
from lac_core.evidence.audit.decay import FEWEST_EPISODES, Decay
from lac_core.evidence.intervals import Estimate
from lac_core.evidence.options import Claim
from lac_core.plants.equilibrium import Equilibrium
from lac_core.reports.tables.formats import number

#: Finite differences cannot tell a spectral radius from 1 more finely than this.
UNSTABLE_RADIUS, SUSPECT_RADIUS = 1 + 1e-3, 1 + 1e-5
_ACCEPTING = "--set floor=C accepts a step cost up to C."


class Bearing(StrEnum):
    FOR = "for"
    AGAINST = "against"
    OPEN = "open"
    #: Worth knowing, and no part of the verdict.
    NOTE = "note"


class Reason(NamedTuple):
    bearing: Bearing
    text: str


def verdict(reasons: Sequence[Reason]) -> str:
    bearings = {reason.bearing for reason in reasons}
    if Bearing.AGAINST in bearings:
        return "refuted"
    return "inconclusive" if Bearing.OPEN in bearings else "supported"


def percent(share: float) -> str:
    return f"{number(100 * share, 3)} %"


def _refuting_level(claim: Claim) -> float:
    """Support needs every test to pass, but either of two can refute, so they share the risk."""
    return intervals.two_sided(claim.confidence)


def on_failures(failures: int, episodes: int, claim: Claim) -> Reason:
    seen, limit = f"{failures:,} of {episodes:,} episodes failed", percent(claim.max_failure)
    low = intervals.proportion(failures, episodes, _refuting_level(claim)).low
    high = intervals.proportion(failures, episodes, claim.confidence).high
    if low > claim.max_failure:
        text = f"{seen}: the probability is at least {percent(low)} (limit {limit})."
        return Reason(Bearing.AGAINST, text)
    text = f"{seen}: the probability is at most {percent(high)} (limit {limit})."
    if high <= claim.max_failure:
        return Reason(Bearing.FOR, text)
    needed = math.ceil(math.log1p(-claim.confidence) / math.log1p(-claim.max_failure))
    more = "More episodes may settle it." if failures else f"It takes {needed:,} episodes or more."
    return Reason(Bearing.OPEN, f"{text} {more}")


def on_decay(decay: Decay, claim: Claim) -> Iterator[Reason]:
    if len(decay["late"]) < FEWEST_EPISODES:
        text = f"Fewer than {FEWEST_EPISODES} episodes survived, too few to bound the late cost."
        yield Reason(Bearing.OPEN, text)
    elif decay.lowest_cost < 0:
        yield Reason(
            Bearing.OPEN,
            f"The cost goes down to {number(decay.lowest_cost)}, and decay needs a cost that "
            "is at least 0. Train with a cost_offset that lifts it.",
        )
    else:
        yield _on_floor(decay, claim)
        yield _on_growth(decay, claim)


def _on_floor(decay: Decay, claim: Claim) -> Reason:
    share, floor = decay.late_share(claim.confidence), decay.floor(claim.confidence)
    first, early, late = (number(decay[part].mean()) for part in ("first", "early", "late"))
    seen = f"Step cost goes from {early} to {late}"
    if claim.floor and floor and floor.high <= claim.floor:
        text = f"{seen}, and at most {number(floor.high)} (accepted floor {number(claim.floor)})."
        return Reason(Bearing.FOR, text)
    if share is None:
        return Reason(Bearing.OPEN, f"{seen}: there is nothing to decay. {_ACCEPTING}")
    limit = f"of the early cost (limit {percent(claim.max_late_share)})"
    if share.high <= claim.max_late_share:
        # A wild transient must not earn a policy a higher floor.
        of_first = decay.late_share(claim.confidence, of="first")
        if of_first is None or of_first.high > claim.max_late_share:
            text = f"{seen}, which is not small beside the first step's {first}. {_ACCEPTING}"
            return Reason(Bearing.OPEN, text)
        return Reason(Bearing.FOR, f"{seen}: at most {percent(share.high)} {limit}.")
    least_share, least_floor = (f(_refuting_level(claim)) for f in (decay.late_share, decay.floor))
    assert least_share and least_floor
    if least_share.low > claim.max_late_share and (
        not claim.floor or least_floor.low > claim.floor
    ):
        text = f"{seen}: at least {percent(least_share.low)} {limit}. {_ACCEPTING}"
        return Reason(Bearing.AGAINST, text)
    return Reason(Bearing.OPEN, f"{seen}: up to {percent(share.high)} {limit}.")


def _on_growth(decay: Decay, claim: Claim) -> Reason:
    growth = decay.growth(claim.confidence)
    if growth is None:
        return Reason(Bearing.OPEN, "Without an early cost, growth has no measure.")
    if (peak := decay.relapse()) is not None:
        return Reason(
            Bearing.OPEN,
            f"The cost does not stay small: once below {number(decay.limit)}, it comes back to "
            f"{number(peak)} over a fifth of the episode.",
        )
    if decay.rises_steadily(claim.confidence):
        return Reason(
            Bearing.OPEN,
            "Late cost is still rising, over each of the last three tenths of the episode. "
            "A larger max_episode_steps shows where that leads.",
        )
    size = f"{percent(max(0, growth.high))} of the early cost (limit {percent(claim.max_growth)})"
    if growth.high <= claim.max_growth:
        return Reason(Bearing.FOR, f"Late cost is not growing: it rises by at most {size}.")
    return Reason(Bearing.OPEN, f"Late cost may be growing, by up to {size}.")


def on_margin(margin: Estimate | None, trained: float) -> Iterator[Reason]:
    if margin is None or not math.isfinite(margin.low):
        yield Reason(Bearing.OPEN, "These episodes give no bound on the decrease of L.")
        return
    bound = f"α₃ is {number(margin.value)}, and at least {number(margin.low)}"
    if margin.low <= 0:
        yield Reason(Bearing.OPEN, f"L is not shown to fall on average: {bound}.")
        return
    yield Reason(Bearing.FOR, f"L falls on average: {bound}.")
    if margin.low < trained:
        text = f"That falls short of the trained α₃ = {number(trained)}, which refutes nothing."
        yield Reason(Bearing.NOTE, text)


def on_equilibrium(found: Equilibrium | None) -> Reason:
    if found is None:
        return Reason(Bearing.NOTE, "No equilibrium was found near where the episodes go.")
    radius = f"its spectral radius is {found.spectral_radius:.5g}"
    if found.least_radius > UNSTABLE_RADIUS:
        return Reason(Bearing.AGAINST, f"The equilibrium is unstable: {radius}.")
    if found.spectral_radius > SUSPECT_RADIUS:
        return Reason(Bearing.OPEN, f"The equilibrium may be unstable: {radius}.")
    if found.spectral_radius > 1 / SUSPECT_RADIUS:
        return Reason(Bearing.NOTE, f"The linearisation decides nothing: {radius}.")
    return Reason(Bearing.FOR, f"The equilibrium is locally stable: {radius}.")
