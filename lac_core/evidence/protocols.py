"""Robustness protocols: a scenario, and the values over which it varies."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lac_presets
from lac_core.config.nesting import KEYWORD, dotted, plain
from lac_core.config.presets import read_toml
from lac_core.config.sweep import check_size, make_axes, points
from lac_core.errors import UsageError, suggest
from lac_core.evidence.options import Scenario, in_words
from lac_core.reports.tables.formats import Row

DEFAULT = "action-noise"
#: The axis of a protocol that lists named cases.
CASE = "case"

_BUILT_IN = Path(lac_presets.__file__).parent / "protocols"
_NOT_VARIED = ("episodes", "seed", "confidence", "weights")


@dataclass(frozen=True)
class Cell:
    #: Its value on each axis.
    place: Row
    scenario: Scenario


@dataclass(frozen=True)
class Protocol:
    name: str
    #: The environments that it is meant for; empty for any.
    envs: list[str]
    #: In the order of the sweep's points.
    cells: list[Cell]
    #: Plain data that stands for all of the cells.
    request: dict[str, Any]

    @property
    def axes(self) -> list[str]:
        return list(self.cells[0].place)


def catalogue() -> list[Row]:
    """The built-in protocols."""
    documents = {path.stem: read_toml(path) for path in _BUILT_IN.glob("*.toml")}
    return [
        {"name": name, "for": " ".join(doc.get("envs", ["any"])), "what": doc["description"]}
        for name, doc in sorted(documents.items())
    ]


def load_protocol(
    reference: str | Path | None = None,
    sweep: Mapping[str, Any] | None = None,
    changes: Mapping[str, Any] | None = None,
) -> Protocol:
    """A built-in name or a TOML file, with `changes` set and `sweep` added to its own."""
    given = {key: plain(value) for key, value in (changes or {}).items() if value is not None}
    added = dotted(plain(sweep or {}))
    if reference is None and not added:
        reference = DEFAULT
    path = _locate(reference) if reference is not None else None
    name, document = (path.stem, read_toml(path)) if path else ("", {})
    try:
        return _build(name, document, given, added)
    except UsageError as error:
        if path is None or path.parent == _BUILT_IN:
            raise
        raise UsageError(f"{path}: {error}") from None


def _build(
    name: str, document: dict[str, Any], given: dict[str, Any], added: dict[str, Any]
) -> Protocol:
    document.pop("description", None)
    envs, own, cases = (document.pop(key, {}) for key in ("envs", "sweep", "cases"))
    if not (isinstance(own, dict) and isinstance(cases, dict)) or not all(
        isinstance(case, dict) for case in cases.values()
    ):
        raise UsageError("Write [sweep] and each [cases.NAME] as a table.")
    axes = ({CASE: list(cases)} if cases else {}) | make_axes(own, added, given, _swept_kind)
    if not 1 <= len(axes) <= 2:
        raise UsageError(
            f"A protocol varies one or two things, and this varies {', '.join(axes) or 'none'}. "
            "Add --sweep KEY=VALUES, fix one with --set, or use `lac eval` for one scenario."
        )
    check_size(axes, "cells")

    cells = []
    for place in points(axes):
        swept = {key: value for key, value in place.items() if key != CASE}
        scenario = Scenario.of(document, cases.get(place.get(CASE), {}), given, swept)
        cells.append(Cell({key: _cell_value(value) for key, value in place.items()}, scenario))
    request = {"axes": axes, "cases": cases, "first": cells[0].scenario.changes(), "protocol": name}
    words = [name, *(key.removeprefix(KEYWORD) for key in added), in_words(given)]
    listed = list(map(str, envs)) if isinstance(envs, list | dict) else [str(envs)]
    return Protocol(" ".join(filter(None, words)), listed, cells, request)


def _locate(reference: str | Path) -> Path:
    text = str(reference).strip()
    built_in = {path.stem: path for path in _BUILT_IN.glob("*.toml")}
    if path := built_in.get(text.lower().replace("_", "-")):
        return path
    if text.lower().endswith(".toml") or "/" in text:
        return Path(text).expanduser()
    raise UsageError(
        f"Unknown protocol {text!r:.80}.{suggest(text, built_in)} `lac robust --list` lists "
        "them; a file's name ends in .toml."
    )


def _swept_kind(key: str) -> str:
    if key in _NOT_VARIED:
        raise UsageError(f"{key} cannot be swept. Set it, and run once for each value.")
    return Scenario.kind(key)


def _cell_value(value: Any) -> Any:
    return value if isinstance(value, int | float | str) else str(value)
