"""From episodes to one row: cost, failures and errors, with their intervals."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lac_core.controllers.policy import Floats
from lac_core.evidence import intervals
from lac_core.evidence.intervals import Estimate, columns
from lac_core.evidence.options import EpisodeOptions
from lac_core.evidence.rollout import Trace
from lac_core.plants.setup import PlantSetup
from lac_core.reports.tables.formats import Row

#: The final window, unless its steps are given, as a share of the episode.
FINAL_SHARE = 0.2

Counts = NDArray[np.int64]


def steps_in(share: float, length: Counts) -> Counts:
    return np.maximum(1, np.round(share * length)).astype(np.int64)


def final_steps(trace: Trace, options: EpisodeOptions) -> Counts:
    if options.window:
        return trace.length.clip(1, options.window)
    return steps_in(FINAL_SHARE, trace.length)


def window_mean(series: Floats, stop: Counts, steps: Counts) -> Floats:
    """Each episode's mean of `series` [step, episode, …] over the `steps` before `stop`."""
    number = np.arange(len(series))[:, None]
    inside = (number >= stop - steps) & (number < stop)
    shape = (*inside.shape, *[1] * (series.ndim - 2))
    counts = inside.sum(axis=0).clip(1).reshape(shape[1:])
    means: Floats = series.sum(axis=0, where=inside.reshape(shape)) / counts
    return means


class Tally:
    """A few numbers for each episode, by name, kept a batch at a time."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Floats]] = defaultdict(list)

    def keep(self, batch: Mapping[str, NDArray[Any]]) -> None:
        for name, values in batch.items():
            self._parts[name].append(values.astype(float))

    def __getitem__(self, name: str) -> Floats:
        return np.concatenate(self._parts.get(name, [np.empty(0)]))


class Scores(Tally):
    def __init__(self, setup: PlantSetup, options: EpisodeOptions) -> None:
        super().__init__()
        self._setup, self._trial = setup, options
        self._faults: Counter[str] = Counter()
        self._curve = np.zeros(0)
        self._counted = np.zeros(0)

    @np.errstate(all="ignore")
    def add(self, trace: Trace) -> None:
        length, lost, window = trace.length, trace.cut_short, final_steps(trace, self._trial)
        price = np.full(len(length), self._setup.failure_cost)
        if self._trial.failure_cost is None:
            # A plant's max_cost may not bound its steps if it never terminates, but it can break.
            price[list(trace.faults)] = math.inf
        values = {
            "length": length,
            "failed": trace.failed,
            "cut_short": lost,
            "cost": trace.cost.sum(axis=0) + trace.charges(price),
            # An episode that was cut short has no steady state, and must not count as a good one.
            "final_cost": np.where(lost, price, window_mean(trace.cost, length, window)),
        }
        if trace.error is not None:
            size = np.sqrt(np.einsum("sec,sec->se", trace.error, trace.error))
            # Only the tail is needed, which saves most of the work.
            skipped = max(0, int((length - window).min()))
            tail, stop = trace.error[skipped:], length - skipped
            deviation = np.square(tail - window_mean(tail, stop, window)).sum(axis=2)
            errors = {
                "error": size.sum(axis=0) / length,
                "final_error": window_mean(size, length, window),
                "error_variance": window_mean(deviation, stop, window),
            }
            values |= {name: np.where(lost, math.inf, error) for name, error in errors.items()}
        if trace.violated is not None:
            values["violated"] = trace.violated
        self.keep(values)
        self._faults.update(trace.faults.values())
        self._add_to_curve(trace)

    def _add_to_curve(self, trace: Trace) -> None:
        steps = len(trace.cost)
        if (more := steps - len(self._curve)) > 0:
            self._curve, self._counted = (
                np.pad(x, (0, more)) for x in (self._curve, self._counted)
            )
        self._curve[:steps] += trace.cost.sum(axis=1)
        self._counted[:steps] += trace.taken().sum(axis=1)

    def curve(self) -> list[float]:
        """The mean cost at each step, of the episodes that were still running."""
        played = self._counted > 0
        costs: list[float] = (self._curve[played] / self._counted[played]).tolist()
        return costs

    def rate(self, name: str, level: float) -> Estimate | None:
        """The share of episodes that were "failed" or "violated"."""
        flags = self[name]
        return (
            intervals.proportion(int(flags.sum()), len(self["failed"]), level)
            if len(flags)
            else None
        )

    def row(self) -> Row:
        level = intervals.two_sided(self._trial.confidence)
        kept = self["cut_short"] == 0

        def mean(name: str) -> Row:
            # A batch in which no step succeeded has told us no error.
            values = np.append(self[name], [math.inf] * (len(kept) - len(self[name])))
            return columns(name, intervals.mean(values, level) if name in self._parts else None)

        def survivors(name: str) -> float | None:
            is_telling = kept.any() and not kept.all() and len(self[name]) == len(kept)
            return float(self[name][kept].mean()) if is_telling else None

        return {
            "episodes": len(kept),
            **columns("failure_rate", self.rate("failed", level)),
            **mean("cost"),
            **mean("final_error"),
            **columns("violation_rate", self.rate("violated", level)),
            **mean("final_cost"),
            **mean("error"),
            **mean("error_variance"),
            "cost_sd": _sd(self["cost"]),
            "length": float(self["length"].mean()),
            "survivor_cost": survivors("cost"),
            "survivor_final_error": survivors("final_error"),
        }

    def fault_notes(self) -> list[str]:
        return [
            f"Episodes that broke down count as failures of unknown cost. Most often, {cause}."
            for cause, _ in self._faults.most_common(1)
        ]

    def notes(self) -> list[str]:
        if not self["cut_short"].any():
            return []
        price = self._setup.failure_cost
        charge = (
            f"Each step that a failure left out is charged {price:g}, and errors are infinite."
            if math.isfinite(price)
            else "The plant declares no max_cost, so a failed episode's cost and errors are "
            "infinite. --set failure_cost=C charges C for each step that it left out."
        )
        return [f"{charge} The survivor columns leave failures out.", *self.fault_notes()]


@np.errstate(all="ignore")
def _sd(values: Floats) -> float | None:
    spread = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    return spread if math.isfinite(spread) else None
