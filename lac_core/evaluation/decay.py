"""The audit's measurements along episodes: the decay of the cost, and the decrease of L."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from lac_core.evaluation import intervals
from lac_core.evaluation.intervals import Estimate
from lac_core.evaluation.options import Claim
from lac_core.evaluation.rollout import Trace
from lac_core.evaluation.scores import final_steps, steps_in, window_mean
from lac_core.learners.policy import Floats
from lac_core.reports.formats import Row

EARLY_SHARE = 0.05
#: Bounds from fewer episodes than this are too far from their stated coverage to rest on.
FEWEST_EPISODES = 30
#: A steady rise: this many last tenths of the episode, each this much above the one before.
_RISING_TENTHS, _RISE = 4, 1.02
_NEGLIGIBLE_SHARE, _CRITIC_ROWS = 1e-8, 2048


def bounded_ratio(above: Floats, below: Floats, level: float) -> Estimate | None:
    """None if the ratio has no meaning."""
    if not below.sum() > 0:
        return None
    estimate = intervals.ratio(above, below, level)
    return estimate if len(above) >= FEWEST_EPISODES else Estimate(estimate.value)


class Decay:
    """Mean step costs over parts of each episode that did not fail."""

    def __init__(self, claim: Claim, offset: float) -> None:
        self._claim, self._offset = claim, offset
        self._windows: list[Floats] = []
        self.lowest_cost = np.inf

    @np.errstate(all="ignore")
    def add(self, trace: Trace) -> None:
        cost, length = trace.cost + self._offset, trace.length
        early, tenth = steps_in(EARLY_SHARE, length), steps_in(0.1, length)
        late = final_steps(trace, self._claim)
        spans = [(early, early), (length, late), (np.maximum(length - late, 1), late)]
        spans += [(length - back * tenth, tenth) for back in reversed(range(_RISING_TENTHS))]
        means = np.array([window_mean(cost, stop, steps) for stop, steps in spans])
        self._windows.append(means[:, ~trace.failed])
        self.lowest_cost = cost.min(where=trace.taken(), initial=self.lowest_cost)

    @property
    def early(self) -> Floats:
        return self._window(0)

    @property
    def late(self) -> Floats:
        return self._window(1)

    def _window(self, index: int) -> Floats:
        return np.concatenate([windows[index] for windows in self._windows])

    def floor(self, level: float) -> Estimate | None:
        return bounded_ratio(self.late, np.ones_like(self.late), level)

    def late_share(self, level: float) -> Estimate | None:
        return bounded_ratio(self.late, self.early, level)

    def growth(self, level: float) -> Estimate | None:
        """The rise from the window before the last to the last, as a share of early cost.

        An accepted `floor` stands in for an early cost that is too small to measure against.
        """
        least = self._claim.floor / self._claim.max_late_share
        reference = self.early if self.early.sum() > least * len(self.early) else least
        return bounded_ratio(self.late - self._window(2), reference + 0 * self.early, level)

    @np.errstate(all="ignore")
    def rises_steadily(self, level: float) -> bool:
        """Catches a slow divergence while it is still small beside the early cost."""
        tenths = np.hstack(self._windows)[-_RISING_TENTHS:]
        rise, totals = bounded_ratio(tenths[-1] - tenths[0], self.early, level), tenths.sum(axis=1)
        is_steady = bool((totals[1:] > _RISE * totals[:-1]).all())
        return is_steady and rise is not None and rise.low > _NEGLIGIBLE_SHARE


class Descent:
    """L along each episode, beside the cost that its critic was trained on."""

    COLUMNS = ("l_rises", "l_over_c_min", "l_over_c_max")

    def __init__(
        self, lyapunov: Callable[[Floats], Floats], training_cost: Callable[[Floats], Floats]
    ) -> None:
        self._lyapunov, self._training_cost = lyapunov, training_cost
        self._parts: dict[str, list[Floats]] = defaultdict(list)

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
        parts = {
            # The steps' differences telescope. A failure earns no credit for a low last L.
            "drop": np.where(trace.failed, np.minimum(drop, 0), drop),
            "cost": cost.sum(axis=0),
            "rises": (taken & (values[1:] > values[:-1])).sum(axis=0),
            "steps": trace.length,
            "extremes": np.array([ratios.min(), ratios.max()] if len(ratios) else []),
        }
        for name, part in parts.items():
            self._parts[name].append(part.astype(float))

    def _all(self, name: str) -> Floats:
        return np.concatenate(self._parts[name])

    def margin(self, level: float) -> Estimate | None:
        """The largest α₃ for which E[L(s′) − L(s)] ≤ −α₃ E[c]."""
        return bounded_ratio(self._all("drop"), self._all("cost"), level)

    def row(self) -> Row:
        extremes = self._all("extremes")
        rises = float(self._all("rises").sum() / max(1, self._all("steps").sum()))
        span = (float(extremes.min()), float(extremes.max())) if len(extremes) else (None, None)
        return dict(zip(self.COLUMNS, (rises, *span), strict=True))
