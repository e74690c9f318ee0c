"""Find and read presets: the built-in ones by name, and users' TOML files by path."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import tomli
import tomli_w

import lac_presets
from lac_core.config.algorithms import ALGORITHMS
from lac_core.config.nesting import TOO_DEEP, dotted, plain
from lac_core.config.values import parse_values
from lac_core.errors import UsageError, suggest

MAX_FILE_BYTES = 1_000_000
#: Files in one line of `extends`, and presets in all, counted each time that one is named.
MAX_CHAIN, MAX_BASES = 50, 2000
_BUILT_IN = Path(lac_presets.__file__).parent
_NOT_PRESETS = ("protocols", "spaces")
#: Settings that may name a file of the user's.
PATHS = ("env", "controller")
_NOT_SETTINGS = ("description", "extends", "seeds", "sweep", "cases", "algos")
#: The key of a layer that holds under one algorithm alone. Its value names that algorithm.
ONLY_FOR = "only for"

#: Settings, from the oldest ancestor on.
Layers = tuple[dict[str, Any], ...]


@dataclass(frozen=True)
class Preset:
    """A preset with its ancestry. Each of `cases` is laid over `layers`, and then swept."""

    name: str
    description: str
    layers: Layers
    seeds: Any
    sweep: dict[str, Any]
    cases: dict[str, Layers]
    file: Path | None


def read_toml(path: Path) -> dict[str, Any]:
    """Read a file that a person wrote, or say where it is wrong."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than 1 MB, the limit. Is it the right file?")
    try:
        return dict(plain(tomli.loads(text)))
    except RecursionError, UsageError:
        raise UsageError(f"{path}: {TOO_DEEP}") from None
    except tomli.TOMLDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1].strip(" \t\r")
        if re.search(r"=\s*-?\d+,\d", line):
            remedy = "Write a decimal point, not a decimal comma; a list needs [brackets]."
        elif "\N{NO-BREAK SPACE}" in line:
            remedy = "The line holds a no-break space. Type its spaces again."
        else:
            remedy = 'TOML takes key = value, with text in straight "quotes".'
        raise UsageError(
            f"{path}, line {error.lineno}: {error.msg}: {line[:80]}\n{remedy}"
        ) from None


def toml_text(document: dict[str, Any]) -> str:
    """A preset file's text, with each list of numbers on one line."""
    tables = {key: value for key, value in document.items() if isinstance(value, dict)}
    lines = (
        f"{key} = {value}\n" if isinstance(value, list) else tomli_w.dumps({key: value})
        for key, value in document.items()
        if key not in tables
    )
    return f"{''.join(lines)}\n{tomli_w.dumps(tables)}"


@cache
def _built_in() -> dict[str, dict[str, Any]]:
    """Built-in documents by name."""
    paths = [path for path in _BUILT_IN.rglob("*.toml") if path.parent.name not in _NOT_PRESETS]
    files = {path.stem: read_toml(path) for path in paths}
    return dict(sorted(entry for stem in files for entry in _expanded(stem, files)))


def _expanded(stem: str, files: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A file stands for TASK-STEM for each of its `tasks`, and for each value of its [family]."""
    document = dict(files[stem])
    tasks, family = document.pop("tasks", []), document.pop("family", {})
    members = {
        str(value): {key: value}
        for key, values in family.items()
        for value in parse_values(key, values, "number")
    }
    if not tasks:
        yield stem, document
    for task, (value, settings) in itertools.product(tasks, members.items() or [("", {})]):
        title = files[f"_{task}"]["description"]
        own = {
            "description": document["description"].format(task=title, value=value),
            "extends": [f"_{task}", *_bases(document)],
        }
        yield f"{task}-{stem}{value}", document | settings | own


def _bases(document: Mapping[str, Any]) -> list[str]:
    extends = document.get("extends", [])
    return [str(base) for base in (extends if isinstance(extends, list) else [extends])]


def catalogue() -> dict[str, str]:
    """Name and description of each built-in preset. Names that begin with _ are only bases."""
    return {name: doc["description"] for name, doc in _built_in().items() if name[0] != "_"}


def load_preset(reference: str | Path) -> Preset:
    """Load a built-in name or a TOML file, with all that it extends."""
    return _Loader().load(str(reference), Path(), ())


class _Loader:
    """Follows `extends` from one preset, within limits."""

    def __init__(self) -> None:
        self._read = cache(read_toml)
        self._loaded = 0

    def load(self, reference: str, directory: Path, children: tuple[Path, ...]) -> Preset:
        """`children` are the files that led here."""
        self._count(children)
        text = reference.strip()
        name = re.sub(r"\d+\.?\d*$|\.\d+$", lambda number: str(float(number[0])), text.lower())
        name = name[:1] + name[1:].replace("_", "-")
        path = None
        if name in _built_in():
            document = _built_in()[name]
        elif text.lower().endswith(".toml") or "/" in text or (directory / text[:255]).is_file():
            path = (directory / Path(text).expanduser()).resolve()
            if path in children:
                raise UsageError(f"{path} extends itself. Remove the circle of `extends`.")
            name, document = path.stem, self._read(path)
            directory, children = path.parent, (*children, path)
        else:
            raise UsageError(
                f"Unknown preset {text!r}.{suggest(name, catalogue())} `lac presets` lists them."
            )
        return _inherit(name, document, path, lambda base: self.load(base, directory, children))

    def _count(self, children: tuple[Path, ...]) -> None:
        self._loaded += 1
        if len(children) > MAX_CHAIN:
            raise UsageError(
                f"{children[0]} begins a chain of more than {MAX_CHAIN} files that extend one "
                "another, the limit. Merge some of them."
            )
        if self._loaded > MAX_BASES:
            raise UsageError(
                f"{children[0]} and its bases name more than {MAX_BASES:,} presets in `extends`, "
                "the limit. Name each base once."
            )


def _inherit(
    name: str, document: Mapping[str, Any], file: Path | None, load: Callable[[str], Preset]
) -> Preset:
    """Lay a document over those that it extends. What it sets, they no longer vary."""
    own = {key: value for key, value in document.items() if key not in _NOT_SETTINGS}
    for key in PATHS:
        if file and isinstance(own.get(key), str):
            own[key] = anchored(own[key], file.parent)
    layers: list[dict[str, Any]] = []
    sweep: dict[str, Any] = {}
    cases: dict[str, Layers] = {}
    seeds = None
    for parent in map(load, _bases(document)):
        layers += parent.layers
        seeds = seeds if parent.seeds is None else parent.seeds
        sweep |= parent.sweep
        cases |= parent.cases

    fixed = dotted(own)

    def left_open(table: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in dotted(table).items() if key not in fixed}

    own_sweep, own_cases = document.get("sweep", {}), document.get("cases", {})
    if not isinstance(own_sweep, dict):
        raise UsageError(f"{file}: write sweep as a table: [sweep], then alpha3 = [0.1, 0.2].")
    if not isinstance(own_cases, dict) or not all(isinstance(c, dict) for c in own_cases.values()):
        raise UsageError(f'{file}: write each case as a table: [cases.sac], then algo = "sac".')
    cases = {label: tuple(map(left_open, case)) for label, case in cases.items()}
    for label, table in own_cases.items():
        case = _inherit(label, table, file, load)
        if case.sweep or case.cases or "seeds" in table:
            raise UsageError(
                f"{file}: the case {label!r} has seeds, a sweep or cases. Those belong to the "
                "whole preset: move them above the first [cases…] line."
            )
        cases[label] = case.layers
    description, seeds = str(document.get("description", "")), document.get("seeds", seeds)
    sweep = left_open(sweep) | dotted(own_sweep)
    layers += [own, *_for_algorithms(document.get("algos", {}), file, load)]
    return Preset(name, description, tuple(layers), seeds, sweep, cases, file)


def _for_algorithms(tables: Any, file: Path | None, load: Callable[[str], Preset]) -> Layers:
    """The layers of each [algos.NAME], which may extend other presets."""
    if not isinstance(tables, dict) or not all(isinstance(each, dict) for each in tables.values()):
        raise UsageError(f"{file}: write each of algos as a table: [algos.sac], then tau = 0.05.")
    if unknown := tables.keys() - ALGORITHMS.keys():
        name = min(unknown)
        raise UsageError(f"{file}: algos.{name} names no algorithm.{suggest(name, ALGORITHMS)}")
    return tuple(
        {key: value for key, value in layer.items() if key != "algo"} | {ONLY_FOR: algo}
        for algo, table in tables.items()
        for layer in _inherit(algo, table, file, load).layers
        if layer.get(ONLY_FOR, algo) == algo
    )


def split_plant_file(env: str) -> tuple[Path, str] | None:
    """The file and class that `env` names, if it is of the form path/to/plant.py:ClassName."""
    match = re.fullmatch(r"(.*\.py)(?::(\w*))?", env.strip())
    return (Path(match[1]), match[2] or "") if match else None


def is_onnx(controller: str) -> bool:
    return controller.strip().lower().endswith(".onnx")


def anchored(value: str, directory: Path) -> str:
    """Make the path of a plant's or a controller's file absolute, so that it holds anywhere."""
    if is_onnx(value):
        return str((directory / Path(value.strip()).expanduser()).absolute())
    if not (plant := split_plant_file(value)):
        return value.strip()
    return f"{(directory / plant[0].expanduser()).resolve()}:{plant[1]}"


def short_env(env: str) -> str:
    """`env` without the folders of a plant file."""
    return f"{plant[0].name}:{plant[1]}" if (plant := split_plant_file(env)) else env


def short_paths(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, without the folders of the files that they name."""
    short = {key: short_env(str(settings[key])) for key in PATHS if key in settings}
    return {**settings} | {
        key: Path(value).name if is_onnx(value) else value for key, value in short.items()
    }
