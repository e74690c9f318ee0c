"""Settings as nested plain data, and the dotted names that reach into the plant's keywords."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from lac_core.errors import UsageError

#: What the name of one of the plant's keywords begins with.
KEYWORD = "env_kwargs."
MAX_DEPTH = 32
TOO_DEEP = f"Tables and lists may be nested {MAX_DEPTH} deep at most. Flatten them."


def plain(value: Any, _depth: int = 0) -> Any:
    """With Python's numbers, lists and text for NumPy's values, tuples and paths, at any depth."""
    if _depth > MAX_DEPTH:
        raise UsageError(TOO_DEEP)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {plain(key, _depth): plain(inner, _depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, _depth + 1) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """`above` laid over `below`. Tables merge at any depth, and any other value is replaced."""
    result = dict(below)
    for key, value in above.items():
        if isinstance(value, Mapping) and isinstance(result.get(key), Mapping):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def nested(entries: Mapping[str, Any]) -> dict[str, Any]:
    """With env_kwargs.a.b = 1 as env_kwargs = {a: {b: 1}}. Later entries win."""
    result: dict[str, Any] = {}
    for key, value in entries.items():
        name, *inner_names = key.split(".") if key.startswith(KEYWORD) else [key]
        if "" in inner_names:
            raise UsageError(f"{key:.80} lacks a name beside a dot. Write {KEYWORD}motor.gain.")
        if key == "env_kwargs" and not isinstance(value, Mapping):
            raise UsageError(
                f"env_kwargs = {value!r:.80} is not allowed. It must be a table; set one keyword "
                f"as {KEYWORD}NAME=VALUE."
            )
        for inner_name in reversed(inner_names):
            value = {inner_name: value}
        result = merged(result, {name: plain(value)})
    return result


def dotted(
    table: Mapping[str, Any], is_value: Callable[[Mapping[str, Any]], bool] = lambda _: False
) -> dict[str, Any]:
    """The reverse of `nested`. A table for which `is_value` holds is left whole."""
    entries: dict[str, Any] = {}
    for key, value in table.items():
        if key == "env_kwargs" and isinstance(value, Mapping):
            opens = True
        else:
            opens = key.startswith(KEYWORD) and _has_plain_names(value) and not is_value(value)
        if opens:
            entries |= dotted({f"{key}.{name}": inner for name, inner in value.items()}, is_value)
        else:
            entries[key] = value
    return entries


def looked_up(table: Mapping[str, Any], key: str) -> Any:
    """The value under a dotted name, or None."""
    value: Any = table
    for name in key.split("."):
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


def _has_plain_names(value: Any) -> bool:
    """Whether it is a table whose entries dotted names can stand for."""
    if not (isinstance(value, Mapping) and value):
        return False
    return all(isinstance(name, str) and name and "." not in name for name in value)
