"""The command palette: the page's commands with their keys, the runs, and the presets."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from lac_core.config.presets import catalogue
from lac_core.reports.tables.formats import printable
from lac_tui import tree
from lac_tui.screens.page import Page

_MOST_HITS = 40
#: What is searched, what is said beside it, and what choosing it does.
Item = tuple[str, str, Callable[[], Any]]


class Commands(Provider):
    async def startup(self) -> None:
        page = self.screen
        self._commands: list[Item] = []
        self._things: list[Item] = []
        if isinstance(page, Page):
            self._commands = [
                (binding.tooltip, shown, partial(page.app.run_action, binding.action, owner))
                for shown, binding, owner in page.commands()
            ]
            self._things = list(_things(page))

    async def discover(self) -> Hits:
        for name, note, act in self._commands:
            yield DiscoveryHit(_display(name, note), act, name)

    async def search(self, query: str) -> Hits:
        words = query.lower().split()
        items = [*self._commands, *self._things]
        found = [item for item in items if all(word in item[0].lower() for word in words)]
        found.sort(key=lambda item: " ".join(words) not in item[0].lower())
        for rank, (name, note, act) in enumerate(found[:_MOST_HITS]):
            yield Hit(1 - rank / _MOST_HITS, _display(name, note), act, name)


def _things(page: Page) -> Iterator[Item]:
    async def configure(preset: str) -> None:
        (await page.lac.open_page("new_run")).choose(preset)

    nodes = tree.nodes(page.lac.overview, {}, all_open=True)
    for node in sorted(nodes, key=lambda node: node.seed is not None):
        state = tree.state_cell(node.group).text
        yield f"Show run {node.title}", state, partial(page.lac.reveal, node.key)
    for name, description in catalogue().items():
        yield f"New run from preset {name}", description, partial(configure, name)


def _display(name: str, note: str) -> Content:
    return Content.assemble(printable(name), "  ", (note, "$text-muted"))
