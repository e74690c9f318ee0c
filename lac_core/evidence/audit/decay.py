"""The audit's measurements along episodes: the decay of the cost, and the decrease of L."""

from collections.abc import Callable

import numpy as np

from lac_core.controllers.policy import Floats
from lac_core.evidence import intervals
from lac_core.evidence.intervals import Estimate
from lac_core.evidence.options import Claim
from lac_core.evidence.rollout import Trace
from lac_core.evidence.scores import Tally, final_steps, steps_in, window_mean
from lac_core.reports.tables.formats import Row
from lac_core.training.falls import ROUNDING

EARLY_SHARE = 0.05
#: Bounds from fewer episodes than this are too far from their stated coverage to rest on.
FEWEST_EPISODES = 30
#: A steady rise: this many last tenths of the episode, each this much above the one before.
_RISING_TENTHS, _RISE = 4, 1.02
_SECOND_HALF = 5
_NEGLIGIBLE_SHARE, _CRITIC_ROWS = 1e-8, 2048


def bounded_ratio(above: Floats, below: Floats, level: float) -> Estimate | None:
    """None if the ratio has no meaning."""
    if not below.sum() > 0:
        return None
    estimate = intervals.ratio(above, below, level)
    return estimate if len(above) >= FEWEST_EPISODES else Estimate(estimate.value)


class Decay(Tally):
    """Mean step costs over parts of each episode that did not fail.

    The parts are "first", "early", "late", the window "before_late", and all ten "tenths".
    """

    def __init__(self, claim: Claim, offset: float, trained_steps: int) -> None:
        super().__init__()
        self._claim, self._offset, self._trained_steps = claim, offset, trained_steps
        self.lowest_cost = np.inf

    @np.errstate(all="ignore")
    def add(self, trace: Trace) -> None:
        cost, length = trace.cost + self._offset, trace.length
        # A longer episode must not dilute the early cost.
        early = steps_in(EARLY_SHARE, np.minimum(length, self._trained_steps))
        late, tenth = final_steps(trace, self._claim), steps_in(0.1, length)
        ends = [steps_in(count / 10, length) for count in range(1, 11)]
        parts = {
            "first": cost[0],
            "early": window_mean(cost, early, early),
            "late": window_mean(cost, length, late),
            "before_late": window_mean(cost, np.maximum(length - late, 1), late),
            "tenths": np.column_stack([window_mean(cost, end, tenth) for end in ends]),
        }
        self.keep({name: part[~trace.failed] for name, part in parts.items()})
        self.lowest_cost = float(cost.min(where=trace.taken(), initial=self.lowest_cost))

    @property
    def limit(self) -> float:
        """The highest step cost that the claim calls small."""
        early = self["early"].mean() if len(self["early"]) else 0.0
        return max(self._claim.floor, self._claim.max_late_share * float(early))

    def floor(self, level: float) -> Estimate | None:
        return bounded_ratio(self["late"], np.ones_like(self["late"]), level)

    def late_share(self, level: float, of: str = "early") -> Estimate | None:
        return bounded_ratio(self["late"], self[of], level)

    def growth(self, level: float) -> Estimate | None:
        """The rise from the window before the last to the last, as a share of early cost.

        An accepted `floor` stands in for an early cost that is too small to measure against.
        """
        early, least = self["early"], self._claim.floor / self._claim.max_late_share
        reference = early if early.sum() > least * len(early) else np.full_like(early, least)
        return bounded_ratio(self["late"] - self["before_late"], reference, level)

    @np.errstate(all="ignore")
    def rises_steadily(self, level: float) -> bool:
        """Catches a slow divergence while it is still small beside the early cost."""
        tenths = self["tenths"].T[-_RISING_TENTHS:]
        rise, totals = bounded_ratio(tenths[-1] - tenths[0], self["early"], level), tenths.sum(1)
        is_steady = bool((totals[1:] > _RISE * totals[:-1]).all())
        return is_steady and rise is not None and rise.low > _NEGLIGIBLE_SHARE

    def relapse(self) -> float | None:
        """The highest cost over a fifth in the second half, if it is back above the limit.

        Under a periodic reference, the final window alone may cover just the easy phase.
        """
        fifths = np.convolve(self["tenths"].mean(axis=0), [0.5, 0.5], "valid")
        since_small = np.where(np.logical_or.accumulate(fifths <= self.limit), fifths, 0)
        peak = float(since_small[_SECOND_HALF:].max())
        return peak if peak > self.limit else None


class Descent(Tally):
    """L along each episode, beside the cost that its critic was trained on."""

    COLUMNS = ("l_rises", "l_over_c_min", "l_over_c_max")

    def __init__(
        self, lyapunov: Callable[[Floats], Floats], training_cost: Callable[[Floats], Floats]
    ) -> None:
        super().__init__()
        self._lyapunov, self._training_cost = lyapunov, training_cost

    @np.errstate(all="ignore")
    def add(self, trace: Trace) -> None:
        rows = trace.obs.reshape(-1, trace.obs.shape[2])
        # In pieces that stay in the cache.
        pieces = np.array_split(rows, 1 + len(rows) // _CRITIC_ROWS)
        values = np.concatenate(list(map(self._lyapunov, pieces))).reshape(trace.obs.shape[:2])
        taken = trace.taken()
        cost = np.where(taken, self._training_cost(trace.cost), 0)
        drop = values[0].astype(float) - values[trace.length, np.arange(len(trace.length))]
        ratios = (values[:-1] / cost)[cost > 0]
        counted = taken & (np.maximum(values[1:], values[:-1]) > ROUNDING * values[0])
        parts = {
            # The steps' differences telescope. A failure earns no credit for a low last L.
            "drop": np.where(trace.failed, np.minimum(drop, 0), drop),
            "cost": cost.sum(axis=0),
            "rises": (counted & (values[1:] > values[:-1])).sum(axis=0),
            "steps": counted.sum(axis=0),
            "extremes": np.array([ratios.min(), ratios.max()] if len(ratios) else []),
        }
        self.keep(parts)

    def margin(self, level: float) -> Estimate | None:
        """The largest α₃ for which E[L(s′) − L(s)] ≤ −α₃ E[c]."""
        return bounded_ratio(self["drop"], self["cost"], level)

    def row(self) -> Row:
        extremes = self["extremes"]
        rises = float(self["rises"].sum() / max(1, int(self["steps"].sum())))
        span = (float(extremes.min()), float(extremes.max())) if len(extremes) else (None, None)
        return dict(zip(self.COLUMNS, (rises, *span), strict=True))
