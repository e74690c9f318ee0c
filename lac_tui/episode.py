"""The plots and the status line of an episode that is being played."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from lac_core.evidence.playback import Frame
from lac_core.plants.profile import label
from lac_core.reports.plots.charts import Lines
from lac_core.reports.plots.terminal_plot import Curve
from lac_core.reports.tables.formats import number
from lac_core.store.run import Run

#: A longer episode scrolls.
_STEPS_IN_VIEW = 500
_MOST_ACTIONS = 8


def plots(run: Run, frames: Sequence[Frame]) -> dict[str, Lines]:
    """By the id of the chart that shows each."""
    frames, labels = frames[-_STEPS_IN_VIEW:], run.plant.labels
    steps = np.array([frame.step for frame in frames], float)
    limits = (steps[0], max(steps[-1], min(run.plant.episode_steps, _STEPS_IN_VIEW)))
    signals, references = (
        _columns([getattr(f, name) for f in frames]) for name in ("signal", "reference")
    )
    tracked = [
        Curve(steps, y, label="" if i else "reference", colour=1) for i, y in enumerate(references)
    ]
    for index, y in enumerate(signals):
        name = label(labels.tracked, index, f"signal {index + 1}" if len(signals) > 1 else "signal")
        tracked.append(Curve(steps, y, label=name, colour=index + 1 if index else 0))
    if len(signals):
        kicks = np.flatnonzero([frame.kicked for frame in frames])
        tracked += [Curve(steps[[k]], signals[0][[k]], colour=7) for k in kicks[-20:]]

    actions = _columns([frame.action for frame in frames])[:_MOST_ACTIONS]
    box = (min(run.plant.action_low), max(run.plant.action_high))
    has_critic = any(frame.lyapunov is not None for frame in frames)
    values = np.array([f.lyapunov if has_critic else f.cost for f in frames], float)
    return {
        "signal": Lines(
            "tracking" if len(references) else "observation", curves=tracked, x_limits=limits
        ),
        "action": Lines(
            ", ".join(labels.actions[:_MOST_ACTIONS]) or "action",
            curves=[Curve(steps, y) for y in actions],
            x_limits=limits,
            y_limits=box,
        ),
        "lyapunov": Lines(
            "L(s)" if has_critic else "cost",
            curves=[Curve(steps, values, colour=2)],
            note="" if has_critic else f"{run.settings['algo'].upper()} has no L",
            log=True,
            x_limits=limits,
        ),
    }


def status(run: Run, frames: Sequence[Frame]) -> Text:
    last = frames[-1]
    total = float(np.nansum(np.array([frame.cost for frame in frames], float)))
    parts = [f"step {last.step}/{run.plant.episode_steps}", f"cost {number(total, aligned=True)}"]
    if last.lyapunov is not None:
        parts.append(f"L {number(last.lyapunov, aligned=True)}")
    kicks = [frame.step for frame in frames if frame.kicked]
    return Text(" · ".join(parts + [f"kick at {step}" for step in kicks[-1:]]))


def _columns(rows: Sequence[Sequence[float]]) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """One series an entry. A row that is short, as the first one's action, leaves a gap."""
    size = max(map(len, rows))
    return np.array([[*row, *[np.nan] * (size - len(row))] for row in rows], float).T
