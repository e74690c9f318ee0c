"""Find and read presets: the built-in ones by name, and users' TOML files by path."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import tomli
import tomli_w

import lac_presets
from lac_core.config.values import parse_values
from lac_core.errors import UsageError, suggest

MAX_FILE_BYTES = 1_000_000
_BUILT_IN = Path(lac_presets.__file__).parent


@dataclass(frozen=True)
class Preset:
    """A preset with its ancestry. `layers` are its settings, from the oldest ancestor on."""

    name: str
    description: str
    layers: tuple[dict[str, Any], ...]
    seeds: Any
    sweep: dict[str, Any]
    file: Path | None


def read_toml(path: Path) -> dict[str, Any]:
    """Read a file that a person wrote, or say where it is wrong."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise UsageError(f"{path} is larger than 1 MB, the limit. Is it the right file?")
        return tomli.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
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
    """Built-in documents by name. A file with a [family] table stands for one a value."""
    documents = {}
    for path in sorted(_BUILT_IN.glob("*.toml"), key=lambda path: path.stem):
        document = read_toml(path)
        family = document.pop("family", {})
        for key, values in family.items():
            for value in parse_values(key, values, "number"):
                description = document["description"].format(value)
                documents[f"{path.stem}{value}"] = {
                    **document,
                    key: value,
                    "description": description,
                }
        if not family:
            documents[path.stem] = document
    return documents


def catalogue() -> dict[str, str]:
    """Name and description of each built-in preset. Names that begin with _ are only bases."""
    return {name: doc["description"] for name, doc in _built_in().items() if name[0] != "_"}


def load_preset(
    reference: str | Path, directory: Path = Path(), _children: tuple[Path, ...] = ()
) -> Preset:
    """Load a built-in name, or a TOML file relative to `directory`, with all that it extends."""
    text = str(reference).strip()
    name = re.sub(r"\d+\.?\d*$|\.\d+$", lambda number: str(float(number[0])), text.lower())
    name = name[:1] + name[1:].replace("_", "-")
    path = None
    if name in _built_in():
        document = dict(_built_in()[name])
    elif text.lower().endswith(".toml") or "/" in text or (directory / text[:255]).is_file():
        path = (directory / Path(text).expanduser()).resolve()
        if path in _children:
            raise UsageError(f"{path} extends itself. Remove the circle of `extends`.")
        name, document = path.stem, read_toml(path)
        if isinstance(document.get("env"), str):
            document["env"] = anchor_env(document["env"], path.parent)
    else:
        raise UsageError(
            f"Unknown preset {text!r}.{suggest(name, catalogue())} `lac presets` lists them."
        )

    where, children = (path.parent, (*_children, path)) if path else (directory, _children)
    extends = document.pop("extends", [])
    layers: list[dict[str, Any]] = []
    sweep: dict[str, Any] = {}
    seeds = None
    for base in extends if isinstance(extends, list) else [extends]:
        parent = load_preset(str(base), where, children)
        layers += parent.layers
        seeds = seeds if parent.seeds is None else parent.seeds
        sweep |= parent.sweep
    description = str(document.pop("description", ""))
    seeds = document.pop("seeds", seeds)
    own_sweep = document.pop("sweep", {})
    if not isinstance(own_sweep, dict):
        raise UsageError(f"{path}: write sweep as a table: [sweep], then alpha3 = [0.1, 0.2].")
    sweep = {key: values for key, values in sweep.items() if key not in dotted(document)}
    return Preset(name, description, (*layers, document), seeds, sweep | dotted(own_sweep), path)


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table's entries, with those of env_kwargs as env_kwargs.NAME."""
    entries = dict(table)
    if isinstance(entries.get("env_kwargs"), dict):
        entries |= {f"env_kwargs.{key}": value for key, value in entries.pop("env_kwargs").items()}
    return entries


def split_plant_file(env: str) -> tuple[Path, str] | None:
    """The file and class that `env` names, if it is of the form path/to/plant.py:ClassName."""
    match = re.fullmatch(r"(.*\.py)(?::(\w*))?", env.strip())
    return (Path(match[1]), match[2] or "") if match else None


def anchor_env(env: str, directory: Path) -> str:
    """Make the path of a plant file absolute, so that its runs resume from anywhere."""
    if not (plant := split_plant_file(env)):
        return env.strip()
    return f"{(directory / plant[0].expanduser()).resolve()}:{plant[1]}"


def short_env(env: str) -> str:
    """`env` without the folders of a plant file."""
    return f"{plant[0].name}:{plant[1]}" if (plant := split_plant_file(env)) else env
