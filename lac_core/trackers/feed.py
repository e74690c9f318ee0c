"""Follow a folder of runs, and pass each new epoch on."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from math import isnan
from pathlib import Path
from typing import Protocol

from lac_core.errors import LacError
from lac_core.reports.groups import Seen
from lac_core.reports.monitor import Monitor
from lac_core.store.run import Run

_PAUSE_SECONDS = 1.0
#: One epoch's metrics, without those that it lacks.
Epoch = dict[str, float]


class RunRefusedError(LacError):
    """A tracker will not take one run. It may take the others."""


class Tracker(Protocol):
    def send(self, run: Run, epochs: Sequence[Epoch]) -> None:
        """If they begin at epoch 1, they replace what was sent."""

    def finish(self, run: Run) -> None:
        """The run rests for now. It may come back."""


def feed(root: Path, trackers: Sequence[Tracker], follow: bool, say: Callable[[str], None]) -> int:
    """Send all runs, and with `follow` go on until none is live. Returns how many were taken."""
    monitor = Monitor(root)
    #: By folder: the run as it was last sent.
    sent: dict[Path, Seen] = {}
    problems: set[str] = set()
    #: By folder: the trackers that have not refused the run.
    takers: dict[Path, list[Tracker]] = defaultdict(lambda: list(trackers))
    try:
        while True:
            for overview in monitor.poll():
                members = overview.members
                for seen in members:
                    if seen.loaded and seen is not sent.get(seen.run.path):
                        _pass_on(seen, sent.get(seen.run.path), takers[seen.run.path], say)
                        sent[seen.run.path] = seen
                found = {*overview.unreadable.values(), *(seen.problem for seen in members)}
                for problem in sorted(found - problems - {""}):
                    say(problem)
                problems |= found
            if not (follow and any(seen.state.live for seen in members)):
                return sum(1 for path, seen in sent.items() if _seconds(seen) and takers[path])
            time.sleep(_PAUSE_SECONDS)
    finally:
        for seen in sent.values():
            for tracker in trackers:
                tracker.finish(seen.run)


def _pass_on(
    seen: Seen, before: Seen | None, takers: list[Tracker], say: Callable[[str], None]
) -> None:
    """Removes from `takers` any that refuses the run."""
    old = _seconds(before) if before else []
    # After a crash, the epochs since the last checkpoint are trained again.
    start = len(old) if _seconds(seen)[: len(old)] == old else 0
    columns = [series[start:].tolist() for series in seen.series.values()]
    epochs = [
        {name: value for name, value in zip(seen.series, row, strict=True) if not isnan(value)}
        for row in zip(*columns, strict=True)
    ]
    for tracker in list(takers):
        try:
            if epochs:
                tracker.send(seen.run, epochs)
        except RunRefusedError as refusal:
            say(f"Skipped {seen.run.name}. {refusal}")
            takers.remove(tracker)
        if not seen.state.live:
            tracker.finish(seen.run)


def _seconds(seen: Seen) -> list[float]:
    return seen.series["seconds"].tolist() if "seconds" in seen.series else []
