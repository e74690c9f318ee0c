"""Runs as last seen, gathered into conditions and experiments. Nothing here changes once made."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lac_core.reports.statistics.convergence import Series
from lac_core.reports.statistics.curves import Band, mean_band
from lac_core.reports.statistics.summary import (
    DEFAULT_WINDOW,
    Result,
    condition_statistics,
    curve_of,
    seeds_by_condition,
    statistics_so_far,
)
from lac_core.reports.tables.formats import Row
from lac_core.reports.tables.listing import seconds_left
from lac_core.store.run import Run
from lac_core.store.status import State

if TYPE_CHECKING:
    from lac_core.reports.tables.thesis import ThesisResult


@dataclass(frozen=True, eq=False)
class Seen:
    """A run, its row of `lac ls`, and its metrics. `problem` says why those are incomplete."""

    run: Run
    #: Equal for the runs that are pooled with it.
    condition: str
    row: Row
    series: Mapping[str, Series] = field(default_factory=dict)
    problem: str = ""
    #: False until the metrics have been read for the first time.
    loaded: bool = True

    @property
    def state(self) -> State:
        return State(self.row["state"])

    @cached_property
    def alone(self) -> Group:
        return Group((self,))

    @property
    def result(self) -> Result:
        is_sound = self.loaded and not self.problem
        return Result(self.run, self.state if is_sound else None, self.series)


@dataclass(frozen=True, eq=False)
class Group:
    """One run, the seeds of a condition, or an experiment. Statistics are for the first two."""

    members: tuple[Seen, ...]
    _by_window: dict[int, Row] = field(default_factory=dict, init=False, repr=False)
    _bands: dict[tuple[str, int], Band] = field(default_factory=dict, init=False, repr=False)

    @property
    def runs(self) -> list[Run]:
        return [member.run for member in self.members]

    @property
    def first(self) -> Run:
        return self.members[0].run

    @property
    def condition(self) -> str:
        return self.members[0].condition

    @cached_property
    def states(self) -> Counter[State]:
        return Counter(member.state for member in self.members)

    @cached_property
    def progress(self) -> float:
        return float(sum(member.row["progress"] for member in self.members) / len(self.members))

    @cached_property
    def seconds_left(self) -> float | None:
        return seconds_left([member.row for member in self.members])

    @cached_property
    def results(self) -> list[Result]:
        return seeds_by_condition(member.result for member in self.members)[0]

    @cached_property
    def so_far(self) -> Row:
        return statistics_so_far(self.results, DEFAULT_WINDOW)

    def statistics(self, window: int) -> Row:
        """As in `lac table`: of finished seeds only."""
        if window == DEFAULT_WINDOW and not self.so_far["provisional"]:
            return self.so_far
        if window not in self._by_window:
            self._by_window[window] = condition_statistics(self.results, window)
        return self._by_window[window]

    @cached_property
    def thesis(self) -> ThesisResult | None:
        # It loads the schema, which a first paint should not wait for.
        from lac_core.reports.tables.thesis import thesis_result

        return thesis_result(self.first.settings)

    def band(self, metric: str, smoothing: int) -> Band:
        if (metric, smoothing) not in self._bands:
            self._bands[metric, smoothing] = mean_band(self.series(metric), smoothing)
        return self._bands[metric, smoothing]

    def series(self, metric: str) -> list[Series]:
        return [curve_of(result, metric) for result in self.results if metric in result.series]


@dataclass(frozen=True)
class Experiment:
    name: str
    whole: Group
    conditions: tuple[Group, ...]


@dataclass(frozen=True, eq=False)
class Overview:
    """Experiments, the latest first, and why each other run folder cannot be opened."""

    experiments: tuple[Experiment, ...] = ()
    #: By id, and across experiments, as `lac table` merges them.
    conditions: Mapping[str, Group] = field(default_factory=dict)
    unreadable: Mapping[Path, str] = field(default_factory=dict)
    #: Every run's metrics have been read.
    complete: bool = False

    @property
    def members(self) -> list[Seen]:
        return [member for experiment in self.experiments for member in experiment.whole.members]


def overview(seen: Iterable[Seen], unreadable: Mapping[Path, str], before: Overview) -> Overview:
    """Groups whose members are unchanged are those of `before`, with what they have computed."""
    earlier = [*before.conditions.values()]
    earlier += [group for e in before.experiments for group in (e.whole, *e.conditions)]
    known = {group.members: group for group in earlier}

    def split(members: Iterable[Seen], key: Callable[[Seen], str]) -> dict[str, Group]:
        parts: dict[str, list[Seen]] = {}
        for member in members:
            parts.setdefault(key(member), []).append(member)
        tuples = {name: tuple(part) for name, part in parts.items()}
        return {name: known.setdefault(part, Group(part)) for name, part in tuples.items()}

    ordered = sorted(seen, key=lambda s: (_natural(s.run.title), s.condition, s.run.seed))
    experiments = [
        Experiment(name, whole, tuple(split(whole.members, lambda s: s.condition).values()))
        for name, whole in split(ordered, lambda s: s.run.experiment).items()
    ]
    experiments.sort(key=lambda e: max(map(_created, e.whole.runs)), reverse=True)
    conditions = split((m for e in experiments for m in e.whole.members), lambda s: s.condition)
    complete = all(member.loaded for member in ordered)
    return Overview(tuple(experiments), conditions, dict(unreadable), complete)


def _created(run: Run) -> str:
    return str(run.provenance.get("created", ""))


@cache
def _natural(text: str) -> list[str | float]:
    """An order in which epochs=9 comes before epochs=10."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]
