"""Follow a folder of runs. Only what has changed since the last look is read."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lac_core.errors import StoreError
from lac_core.reports.groups import Overview, Seen, overview
from lac_core.reports.statistics.convergence import Series
from lac_core.reports.statistics.summary import as_series
from lac_core.reports.tables.listing import run_row
from lac_core.store.identity import pool_keys
from lac_core.store.metrics import MetricsTail, read_metrics
from lac_core.store.run import METRICS, Run, run_folders
from lac_core.store.status import State

#: A queued run can only change unnoticed if its launch dies, so it is checked less often.
_POLLS_PER_QUEUE_CHECK = 5
#: Searching for runs that no folder's time gave away takes at most this share of a core.
_SEARCH_SHARE, _SHORTEST_SEARCH_PAUSE = 0.002, 5.0
_LOADING_REPORT_SECONDS = 0.5


class _Stamps:
    """Tells whether files may have changed."""

    def __init__(self) -> None:
        self._last: list[tuple[int, int] | None] | None = None
        self._settled = False

    def changed(self, paths: list[str]) -> bool:
        now = [_stamp(path) for path in paths]
        # File times are coarse, and a second write may share the first one's: look once more.
        was_settled, self._settled, self._last = self._settled, now == self._last, now
        return not (was_settled and self._settled)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        details = os.stat(path)  # noqa: PTH116  (twice as fast, and called for every run)
    except OSError:
        return None
    return details.st_mtime_ns, details.st_size


class _Follower:
    def __init__(self, run: Run) -> None:
        self.seen = Seen(run, run.condition, run_row(run), loaded=False)
        self._tail, self._stamps = MetricsTail(run.path), _Stamps()
        self._paths = [str(run.path), str(run.path / METRICS)]
        self._epochs = 0

    def look(self, check_queue: bool) -> bool:
        """Whether there is news."""
        before, state = self.seen, self.seen.row["state"]
        may_have_died = state is State.RUNNING or (state is State.QUEUED and check_queue)
        if not (self._stamps.changed(self._paths) or may_have_died):
            return False
        # The state first: once it says done, the metrics are whole.
        row, series, problem = run_row(before.run), before.series, ""
        try:
            series = self._read() or series
            if row["state"] is State.DONE and self._epochs != row["epochs"]:
                read_metrics(before.run.path, row["epochs"])
        except StoreError as error:
            problem = str(error)
        is_same = series is before.series and (row, problem) == (before.row, before.problem)
        if before.loaded and is_same:
            return False
        run = _with_late_files(before.run) if row["state"] is not state else before.run
        self.seen = replace(before, run=run, row=row, series=series, problem=problem, loaded=True)
        return True

    def _read(self) -> dict[str, Series] | None:
        rows, restarted = self._tail.read()
        if not (rows or restarted):
            return None
        old, length = ({}, 0) if restarted else (self.seen.series, self._epochs)
        self._epochs = length + len(rows)
        new = as_series(rows, {"epoch"}.union(old, *rows))
        gap = np.full(length, np.nan)
        return {name: np.concatenate([old.get(name, gap), new[name]]) for name in sorted(new)}


def _with_late_files(run: Run) -> Run:
    with contextlib.suppress(StoreError):
        if (now := Run.as_recorded(run.path)).manifest != run.manifest:
            return now
    return run


class Monitor:
    """Call `poll` about once a second, from one thread."""

    def __init__(self, root: Path, give_way: Callable[[], None] = lambda: None) -> None:
        """`give_way` is called between the runs of the first look, and may wait."""
        self._root, self._give_way = root, give_way
        self._followers: dict[Path, _Follower] = {}
        self._unreadable: dict[Path, str] = {}
        self._parents, self._stamps = [str(root)], _Stamps()
        self._search_due, self._polls = 0.0, 0
        self._overview: Overview | None = None

    def poll(self) -> Iterator[Overview]:
        """Nothing if nothing has changed. While many runs load, several: the latest runs first."""
        self._polls += 1
        is_due = self._stamps.changed(self._parents) or time.monotonic() > self._search_due
        news = is_due and self._search()
        first = self._overview is None
        members = (self._report() if news or first else self._overview or Overview()).members
        due = time.monotonic() + _LOADING_REPORT_SECONDS / 10
        for member in members:
            news |= self._followers[member.run.path].look(self._polls % _POLLS_PER_QUEUE_CHECK == 0)
            if first:
                self._give_way()
            if first and time.monotonic() > due:
                yield self._report()
                due = time.monotonic() + _LOADING_REPORT_SECONDS
        if news or first:
            yield self._report()

    def _report(self) -> Overview:
        followers = list(self._followers.values())
        for follower, key in zip(
            followers, pool_keys([f.seen.run for f in followers]), strict=True
        ):
            if follower.seen.condition != key:
                follower.seen = replace(follower.seen, condition=key)
        seen = (follower.seen for follower in followers)
        self._overview = overview(seen, self._unreadable, self._overview or Overview())
        return self._overview

    def _search(self) -> bool:
        began = time.thread_time()
        folders = list(run_folders(self._root))
        pause = max(_SHORTEST_SEARCH_PAUSE, (time.thread_time() - began) / _SEARCH_SHARE)
        self._search_due = time.monotonic() + pause
        followers, unreadable = {}, {}
        for folder in folders:
            try:
                followers[folder] = self._followers.get(folder) or _Follower(Run.open(folder))
            except StoreError as error:
                unreadable[folder] = str(error)
        news = (followers, unreadable) != (self._followers, self._unreadable)
        self._followers, self._unreadable = followers, unreadable
        if news:
            depth = len(self._root.parts)
            above = {p for folder in folders for p in folder.parents if len(p.parts) >= depth}
            self._parents = sorted(map(str, above | {self._root, *unreadable}))
        return news
