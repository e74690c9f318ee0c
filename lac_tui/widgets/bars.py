"""The first and the last row of a page. What is in them can be clicked."""

from collections import Counter
from collections.abc import Mapping

from rich.text import Text
from textual import events

from lac_core.reports.groups import Overview
from lac_core.reports.tables.formats import duration
from lac_core.reports.tables.listing import seconds_left
from lac_tui.themes import STATE_STYLES
from lac_tui.widgets.chart import Canvas


class Bar(Canvas):
    """Items from the left, as many as fit before those on the right."""

    _left: Mapping[str, Text] = {}
    _right: Mapping[str, Text] = {}
    _spots: Mapping[str, range] = {}

    def fill(self, left: Mapping[str, Text], right: Mapping[str, Text]) -> None:
        """Items by the action that a click runs."""
        self._left, self._right, spots = left, right, {}
        line, room = Text(), self.size.width - sum(item.cell_len for item in right.values())
        for action, item in left.items():
            if line.cell_len + item.cell_len <= room:
                spots[action] = range(line.cell_len, line.append_text(item).cell_len)
        line.pad_right(room - line.cell_len)
        for action, item in right.items():
            spots[action] = range(line.cell_len, line.append_text(item).cell_len)
        self._spots = spots
        self.put([self.segments(line)])

    def lay_out(self) -> None:
        self.fill(self._left, self._right)

    async def on_click(self, event: events.Click) -> None:
        for action, spot in self._spots.items():
            if action and event.x in spot:
                await self.app.run_action(action, self.screen)


class TopBar(Bar):
    def show(self, pages: Mapping[str, str], overview: Overview) -> None:
        tabs = {"": Text.assemble((" lac ", "bold"))}
        for number, (name, title) in enumerate(pages.items(), 1):
            is_open = name == self.app.current_mode
            styles = ("bold reverse blue",) * 2 if is_open else ("dim", "")
            tabs[f"open('{name}')"] = Text.assemble(
                (f" {number} ", styles[0]), (f"{title} ", styles[1])
            )
        self.fill(tabs, {"": _summary(overview, self.app.size.width > 120)})


def _summary(overview: Overview, in_full: bool) -> Text:
    members = overview.members
    if not overview.complete:
        read = sum(member.loaded for member in members)
        return Text.assemble((f"reading {read}/{len(members)} " if members else "reading ", "dim"))
    states = Counter(member.row["state"] for member in members)
    parts = [(f"{states[s]} {s}", style) for s, style in STATE_STYLES.items() if states[s]]
    parts = parts if in_full else parts[:1]
    if left := duration(seconds_left([member.row for member in members])):
        parts.append((f"{left} left" if in_full else left, ""))
    return Text.assemble(Text(" · ").join(Text.assemble(part) for part in parts), " ")


class KeyBar(Bar):
    """The keys that apply now. Textual's footer would rebuild a widget a key, and not fit them."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.show())

    def show(self) -> None:
        keys: dict[str, Text] = {}
        for _, binding, _, _ in self.screen.active_bindings.values():
            if binding.show:
                keys.setdefault(
                    binding.action, _key(self.app.get_key_display(binding), binding.description)
                )
        self.fill(keys, {"app.command_palette": _key("^p", "find"), "help": _key("?", "help ")})


def _key(key: str, meaning: str) -> Text:
    return Text.assemble(
        " ", (key, "bold yellow"), f" {meaning}", "" if meaning[-1] == " " else " "
    )
