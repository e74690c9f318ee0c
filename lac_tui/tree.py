"""Experiments, conditions and seeds as the rows of a folding list."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lac_core.reports.groups import Experiment, Group, Overview, Seen
from lac_core.reports.tables.formats import duration
from lac_core.store.status import State
from lac_tui.themes import STATE_STYLES
from lac_tui.widgets.table import Cell, Column, Line

Key = tuple[str, ...]

COLUMNS = (
    Column("run", stretch=16, keep_end=True),
    Column("state"),
    Column("progress", spare=1),
    Column("epoch", right=True, spare=2),
    Column("left", right=True),
)
_BAR_CELLS = 8


@dataclass(frozen=True)
class Node:
    """A row. `conditions` are those that it spans, or the one that its seed belongs to."""

    key: Key
    name: str
    group: Group
    conditions: tuple[Group, ...]
    depth: int = 0
    #: None for a seed.
    is_open: bool | None = None

    @property
    def seed(self) -> Seen | None:
        return self.group.members[0] if self.is_open is None else None

    @property
    def title(self) -> str:
        if self.seed:
            return self.seed.run.name
        return self.group.first.title if len(self.conditions) == 1 else self.name


def nodes(overview: Overview, folds: Mapping[Key, bool], all_open: bool = False) -> list[Node]:
    """The visible rows. Unless `folds` says otherwise, the latest and the live ones are open."""
    rows: list[Node] = []
    for index, experiment in enumerate(overview.experiments):
        is_live = any(state.live for state in experiment.whole.states)
        rows += _experiment(experiment, folds, all_open or index == 0 or is_live, all_open)
    return rows


def again(node: Node | None, overview: Overview) -> Node | None:
    """The same row in a later overview, or else the first."""
    rows = nodes(overview, {}, all_open=True)
    return next((row for row in rows if node and row.key == node.key), rows[0] if rows else None)


def _experiment(
    experiment: Experiment, folds: Mapping[Key, bool], is_open: bool, seeds_open: bool
) -> Iterator[Node]:
    key, conditions = (experiment.name,), experiment.conditions
    is_open = folds.get(key, is_open)
    name = experiment.name if len(conditions) > 1 else experiment.whole.first.title
    yield Node(key, name, experiment.whole, conditions, 0, is_open)
    if is_open and len(conditions) == 1:
        yield from _seeds(key, conditions[0], 1)
    elif is_open:
        for name, group in zip(labels(conditions), conditions, strict=True):
            inner = (*key, group.condition)
            shows_seeds = folds.get(inner, seeds_open)
            yield Node(inner, name, group, (group,), 1, shows_seeds)
            yield from _seeds(key, group, 2) if shows_seeds else ()


def _seeds(experiment: Key, group: Group, depth: int) -> Iterator[Node]:
    for member in group.members:
        key = (*experiment, member.condition, str(member.run.path))
        yield Node(key, f"seed {member.run.seed}", member.alone, (group,), depth)


def labels(conditions: Sequence[Group]) -> list[str]:
    """Names that tell conditions apart, without what they all share."""
    runs = [group.first for group in conditions]
    shared = set.intersection(*(set(run.title.split()) for run in runs)) if runs else set()
    names = [" ".join(w for w in run.title.split() if w not in shared) or run.title for run in runs]
    uses = Counter(names)
    return [
        name if uses[name] == 1 else f"{name} #{_short(group)}"
        for name, group in zip(names, conditions, strict=True)
    ]


def _short(group: Group) -> str:
    """The end of its key tells it from a condition that only a late file parts it from."""
    return group.condition[:6] if group.condition == group.first.condition else group.condition[-6:]


def line(node: Node) -> Line:
    group, seed = node.group, node.seed
    arrow = {True: "▾ ", False: "▸ ", None: "  "}[node.is_open]
    name = Cell(f"{' ' * node.depth}{arrow}{node.name}", "" if node.depth else "bold")
    state = state_cell(group)
    share = min(1.0, max(0.0, group.progress))
    halves = int(share * _BAR_CELLS * 2)
    bar = ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(_BAR_CELLS, "┈")
    progress = Cell(f"{bar} {int(share * 100):3} %", state.style if share < 1 else "dim")
    epoch = f"{seed.row['epoch']}/{seed.row['epochs']}" if seed else ""
    return Line(node.key, (name, state, progress, epoch, duration(group.seconds_left)))


def state_cell(group: Group) -> Cell:
    if any(member.problem for member in group.members):
        return Cell("damaged", "red")
    present = [state for state in STATE_STYLES if group.states[state]]
    first, count = present[0], len(group.members)
    if count == 1:
        return Cell(first, STATE_STYLES[first])
    share = count if len(present) == 1 else f"{group.states[first]}/{count}"
    broken = group.states[State.FAILED] + group.states[State.CRASHED]
    if first is State.RUNNING and broken:
        return Cell(f"{share} {first}, {broken} ✗", "yellow")
    return Cell(f"{share} {first}", STATE_STYLES[first])


def unreadable_lines(overview: Overview) -> list[Line]:
    return [
        Line(path, (f"  {'/'.join(path.parts[-3:])}", Cell("unreadable", "red"), "", "", ""))
        for path in overview.unreadable
    ]
