"""What the New page shows: the presets on offer, and the form that the schema gives."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rich.text import Text

from lac_core.config import schema
from lac_core.config.nesting import KEYWORD, dotted
from lac_core.config.plan import Plan, make_plan
from lac_core.config.presets import catalogue, load_preset, short_env
from lac_core.config.request import Request, user_presets, users_code
from lac_core.errors import UsageError
from lac_core.reports.tables.formats import count
from lac_core.reports.tables.thesis import thesis_result
from lac_tui.figures import thesis_figure
from lac_tui.widgets.table import Cell, Column, Line
from lac_tui.widgets.words import plain

_OPTIONS = {
    "seeds": "Every condition is trained once with each seed: 1,2,3 or the range 1:10.",
    "jobs": "Cores to use; empty for all that are allowed.",
    "device": "Where networks train: cpu or cuda.",
}
#: The schema declares the main settings first.
FIELDS = ("seeds", *schema.Settings.model_fields, "jobs", "device")
PRESET_COLUMNS = (
    Column("preset", stretch=20),
    Column("", stretch=20),
    Column("thesis cost", right=True),
)


class Offer(NamedTuple):
    reference: str
    description: str
    thesis: str


def offers() -> list[Offer]:
    """The user's presets, then ours, then the thesis's."""
    return [*map(_users_offer, user_presets()), *_built_in_offers()]


def _users_offer(path: Path) -> Offer:
    try:
        return Offer(str(path), load_preset(path).description, "")
    except UsageError as error:
        return Offer(str(path), str(error), "")


@cache
def _built_in_offers() -> list[Offer]:
    found = []
    for name, description in catalogue().items():
        first, *others = make_plan(name).conditions
        result = None if others else thesis_result(first.settings.in_use())
        cost = thesis_figure(*result.cost[:2]) if result and result.same_settings else ""
        found.append(Offer(name, description, cost))
    return sorted(found, key=lambda o: (o.reference != "demo", o.description.startswith("Thesis")))


def matching(query: str) -> list[Line]:
    """Those with every word, the ones that begin with the query first."""
    query = query.strip().lower()
    hits = [o for o in offers() if all(word in " ".join(o[:2]).lower() for word in query.split())]
    hits.sort(key=lambda offer: (offer.reference != query, not offer.reference.startswith(query)))
    return [Line(o.reference, (Cell(o.reference, "bold"), o.description, o.thesis)) for o in hits]


@dataclass(frozen=True)
class Review:
    """`plan` is None if there are mistakes. `inherited` holds the preset's values."""

    request: Request
    plan: Plan | None
    mistakes: Mapping[str, str]
    inherited: Mapping[str, str]
    unused: frozenset[str] = frozenset()
    description: str = ""

    @property
    def runs(self) -> int:
        return len(self.plan.conditions) * len(self.plan.seeds) if self.plan else 0

    @property
    def is_built_in(self) -> bool:
        """Whether trying its environments would run none of the user's code."""
        conditions = self.plan.conditions if self.plan else ()
        return not any(users_code(condition.settings.in_use()) for condition in conditions)


def review(request: Request) -> Review:
    mistakes = request.mistakes()
    if "" in mistakes:
        return Review(request, None, mistakes, {})
    sound = {name: text for name, text in request.fields.items() if name not in mistakes}
    plan = base = replace(request, fields=sound).plan()
    with contextlib.suppress(UsageError):
        # Another environment drops the settings that belonged to the preset's own.
        base = make_plan(
            request.preset, {"env": plan.conditions[0].settings.env} if "env" in sound else {}
        )
    everything = [condition.settings.model_dump(mode="json") for condition in base.conditions]
    inherited = {
        name: ",".join(dict.fromkeys(_as_typed(name, settings[name]) for settings in everything))
        for name in everything[0]
    }
    inherited |= {"seeds": ",".join(map(str, base.seeds)), "jobs": "all", "device": "cpu"}
    if not plan.conditions[0].settings.env:
        mistakes.setdefault(
            "env", "This preset needs an environment: an id, or plant.py:ClassName."
        )
    unused = frozenset(set.intersection(*(each.settings.unused() for each in plan.conditions)))
    description = load_preset(request.preset).description
    return Review(request, None if mistakes else plan, mistakes, inherited, unused, description)


def _as_typed(name: str, value: Any) -> str:
    if isinstance(value, dict):
        keywords = dotted({name: value}).items()
        return " ".join(f"{key.removeprefix(KEYWORD)}={inner}" for key, inner in keywords)
    if isinstance(value, list):
        return f"[{','.join(f'{item:g}' for item in value)}]" if value else ""
    return short_env(value) if name == "env" else str(value).lower()


def columns(preset: str) -> list[Column]:
    return [Column("setting"), Column(preset[:28], stretch=28, least=28), Column("", stretch=10)]


def lines(review: Review) -> list[Line]:
    swept: Mapping[str, str] = {}
    with contextlib.suppress(UsageError):
        swept = review.request.changes()[1]
    rows = []
    for name in FIELDS:
        typed, note = review.request.fields.get(name), Cell(_help(name), "dim")
        if name in review.mistakes:
            note = Cell(f"✗ {review.mistakes[name]}", "red")
        elif name in review.unused:
            note = Cell("no effect with these settings", "dim italic")
        elif any(key.partition(".")[0] == name for key in swept):
            note = Cell("swept", "green")
        value = Cell(typed, "bold yellow") if typed else Cell(review.inherited.get(name, ""))
        rows.append(Line(name, (Cell(name, "dim" if name in review.unused else ""), value, note)))
    return rows


def _help(name: str) -> str:
    return _OPTIONS.get(name) or str(schema.Settings.model_fields[name].description)


def explanation(name: str, review: Review) -> Text:
    if name in review.mistakes:
        return plain(review.mistakes[name], "red")
    if name == "env_kwargs":
        return plain("Keyword arguments of the environment: pole_length=1.5 cart_mass=1.0,2.0")
    takes = "" if name in (*_OPTIONS, "env") else f" Takes {schema.allowed(name)}."
    if takes and schema.kind(name) in ("number", "integer"):
        takes += " A list A,B,C or a range START:STOP:STEP sweeps it."
    return Text.assemble(_help(name), (takes, "dim"))


def summary(review: Review, out: Path, estimate: Text) -> Text:
    if not (review.plan or review.mistakes):
        return plain("Reading the preset…", "dim")
    if review.plan is None:
        names = ", ".join(review.mistakes)
        return plain(review.mistakes.get("") or f"✗ Correct {names} before launching.", "red")
    conditions, seeds = len(review.plan.conditions), len(review.plan.seeds)
    return Text.assemble(
        (count(review.runs, "run"), "bold"),
        f" = {count(conditions, 'condition')} × {count(seeds, 'seed')}\n",
        plain(review.request.command(out), "blue"),
        "\n",
        estimate,
    )
