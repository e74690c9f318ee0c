"""Configurations, their differences, a log and the cause of a failure, as text."""

import os
from collections.abc import Sequence
from functools import lru_cache

from rich.text import Text

from lac_core.reports.groups import Group
from lac_core.reports.plots.terminal_plot import Look
from lac_core.reports.tables.formats import Row, count
from lac_core.store.run import LOG, Run
from lac_core.store.status import State
from lac_tui.figures import Entry
from lac_tui.widgets.words import plain

_LOG_BYTES = 40_000


def log_of(run: Run) -> Text:
    """The end of the log, which a plant that prints can make very long."""
    try:
        with (run.path / LOG).open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
            text = file.read(_LOG_BYTES).decode(errors="replace")
    except OSError:
        return plain("Nothing is logged yet.", "dim")
    return plain("…\n" + text.partition("\n")[2] if start else text)


@lru_cache(8)
def configuration(*runs: Run) -> Text:
    """The settings of the runs, and where the first came from."""
    run, seeds = runs[0], dict.fromkeys(each.seed for each in runs)
    conditions = {each.condition: each.settings for each in runs}.values()
    values = {"seeds": ", ".join(map(str, seeds))}
    for name in dict.fromkeys(name for settings in conditions for name in settings):
        taken = dict.fromkeys(str(settings[name]) for settings in conditions if name in settings)
        values[name] = " | ".join(taken)
    values = {k: v.lower() if v in ("True", "False") else v for k, v in values.items()}
    origin = {
        name: str(run.provenance.get(name) or "") for name in ("created", "command", "commit")
    }
    origin["folder"] = os.path.relpath(os.path.commonpath([each.path for each in runs]))
    lines = [_pair(*pair) for pair in values.items() if pair[1] not in ("[]", "{}")]
    return Text("\n").join([*lines, Text(), *(_pair(*pair) for pair in origin.items() if pair[1])])


def differences(entries: Sequence[Entry], settings: Sequence[Row], look: Look) -> Text:
    """Each value of a setting that differs, after the legend's keys of those that have it."""
    lines = []
    for name in settings[0] if settings else ():
        holders: dict[str, list[int]] = {}
        for entry, row in zip(entries, settings, strict=True):
            holders.setdefault("-" if row[name] is None else str(row[name]), []).append(
                entry.colour
            )
        if len(holders) > 1:
            values = (
                Text.assemble(*map(look.key, colours), " ", plain(value))
                for value, colours in holders.items()
            )
            lines.append(_pair(name, "") + Text("   ").join(values))
    heading = "settings that differ" if lines else "no settings differ"
    return Text("\n").join([plain(heading, "bold"), *lines])


def trouble(group: Group) -> Text:
    """Why the first of the runs that failed, crashed or cannot be read did so."""
    troubled = [member for member in group.members if member.problem or member.row["cause"]]
    if not troubled:
        return Text()
    first = troubled[0]
    others = f" (and {count(len(troubled) - 1, 'other')})" if len(troubled) > 1 else ""
    what = "is damaged" if first.problem else first.state
    name = f"{first.run.label} seed {first.run.seed}".strip()
    cause = (first.problem or first.row["cause"]).replace(f"{first.run.path}{os.sep}", "")
    style = "bold" if what in (State.QUEUED, State.STOPPED, State.PRUNED) else "bold red"
    return Text.assemble(plain(f"{name}{others} {what}: ", style), plain(cause))


def _pair(name: str, value: str) -> Text:
    return Text.assemble(plain(f"{name:<18} ", "dim"), plain(value))
