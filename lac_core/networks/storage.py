"""A network as plain data, which refers to its arrays by name."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from lac_core.networks.evaluate import RULES
from lac_core.networks.layers import Floats, Layer, Network

_TYPES = {kind.__name__: kind for kind in RULES}


def to_data(value: Any, arrays: dict[str, Floats]) -> Any:
    """Describe a network, and add its arrays to `arrays`. A shared array is stored once."""
    if isinstance(value, np.ndarray):
        known = (name for name, array in arrays.items() if array is value)
        name = next(known, f"array{len(arrays)}")
        arrays[name] = value
        return name
    if isinstance(value, tuple):
        return [to_data(item, arrays) for item in value]
    contents = {field.name: to_data(getattr(value, field.name), arrays) for field in fields(value)}
    return {"type": type(value).__name__, **contents}


def from_data(data: list[Any], arrays: Mapping[str, Floats]) -> Network:
    """Raises KeyError or TypeError if `data` describes no network."""
    return tuple(_layer(description, arrays) for description in data)


def _layer(data: dict[str, Any], arrays: Mapping[str, Floats]) -> Layer:
    contents: dict[str, Any] = {}
    for name, value in dict(data).items():
        if name == "inner":
            contents[name] = from_data(value, arrays)
        elif name == "branches":
            contents[name] = tuple(from_data(branch, arrays) for branch in value)
        elif name != "type":
            contents[name] = arrays[value]
    return _TYPES[data["type"]](**contents)
