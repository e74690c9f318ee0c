"""How good a trial is, from its runs' metrics."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from lac_core.store.metrics import read_metrics
from lac_core.store.run import Run

#: Above any cost. The sampler and the pruner go by rank, so its size does no harm.
_FAILING = 1e100
#: The value of a trial that could not be trained.
WORST = 3 * _FAILING
_WINDOW_SHARE = 0.2


class Score(NamedTuple):
    cost: float
    #: Test episodes that failed, out of how many.
    failures: int
    episodes: int

    @property
    def value(self) -> float:
        """Lower is better, and no cost makes up for a failure."""
        return _FAILING * (1 + self.failures / self.episodes) if self.failures else self.cost


def score(runs: Sequence[Run], share: float = 1.0) -> Score | None:
    """Of the fifth of training that ends at `share` of it. None until all seeds are there."""
    settings = runs[0].settings
    end = math.ceil(share * settings["epochs"])
    start = end - math.ceil(_WINDOW_SHARE * settings["epochs"])
    window = []
    for run in runs:
        rows = read_metrics(run.path)
        tested = [row for row in rows[:end] if row["test_cost"] is not None]
        if len(rows) < end or not tested:
            return None
        window += [row for row in tested if row["epoch"] > start] or tested[-1:]
    return Score(
        fmean(row["test_cost"] for row in window),
        sum(row["test_failures"] for row in window),
        len(window) * settings["test_episodes"],
    )
