"""Robustness protocols: a scenario, and the values over which it varies."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lac_presets
from lac_core.config.presets import dotted, read_toml
from lac_core.config.values import parse_values
from lac_core.errors import UsageError, suggest
from lac_core.evidence.options import KEYWORD, Scenario, in_words
from lac_core.reports.tables.formats import Row

DEFAULT = "action-noise"
MAX_CELLS = 10_000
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
    #: In the order of `itertools.product` over the axes.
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
    given = {key: value for key, value in dotted(changes or {}).items() if value is not None}
    added = {key: _axis(key, values) for key, values in dotted(sweep or {}).items()}
    for key in given.keys() & added.keys():
        raise UsageError(f"{key} is both set and swept. Keep one of the two.")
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
    name: str, document: dict[str, Any], given: dict[str, Any], added: dict[str, list[Any]]
) -> Protocol:
    document.pop("description", None)
    envs, own, cases = (document.pop(key, {}) for key in ("envs", "sweep", "cases"))
    if not (isinstance(own, dict) and isinstance(cases, dict)) or not all(
        isinstance(case, dict) for case in cases.values()
    ):
        raise UsageError("Write [sweep] and each [cases.NAME] as a table.")
    axes = {key: _axis(key, values) for key, values in dotted(own).items() if key not in given}
    axes = ({CASE: list(cases)} if cases else {}) | axes | added
    _check_size(axes)

    cells = []
    for point in itertools.product(*axes.values()):
        place = dict(zip(axes, point, strict=True))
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


def _axis(key: str, values: Any) -> list[Any]:
    """A list, in which text may stand for a list or an inclusive range."""
    Scenario.check_name(key)
    if key in _NOT_VARIED:
        raise UsageError(f"{key} cannot be swept. Set it, and run once for each value.")
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    listed: list[Any] = []
    for item in itertools.islice(values, MAX_CELLS + 1) if is_list else [values]:
        plain = item.tolist() if hasattr(item, "tolist") else item
        listed += parse_values(key, plain, "number") if isinstance(plain, str) else [plain]
    if not listed:
        raise UsageError(f"The sweep of {key} needs a list or a range, such as 0:1:0.25.")
    return list({repr(value): value for value in listed}.values())


def _check_size(axes: Mapping[str, list[Any]]) -> None:
    if not 1 <= len(axes) <= 2:
        raise UsageError(
            f"A protocol varies one or two things, and this varies {', '.join(axes) or 'none'}. "
            "Add --sweep KEY=VALUES, fix one with --set, or use `lac eval` for one scenario."
        )
    if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise UsageError(f"That is {count:,} cells, and the limit is {MAX_CELLS:,}. Sweep fewer.")


def _cell_value(value: Any) -> Any:
    return value if isinstance(value, int | float | str) else str(value)
