"""A plant's observations and actions, as plain data.

Opening a run reads these, so the module loads neither Gymnasium nor NumPy.
"""

import itertools
import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lac_core.networks.layers import Floats


@dataclass(frozen=True)
class Space(ABC):
    """Each kind mirrors one of Gymnasium's, and is flattened as Gymnasium flattens that."""

    @property
    @abstractmethod
    def size(self) -> int:
        """Entries of a flat row."""

    @abstractmethod
    def entries(self, name: str) -> Iterator[str]:
        """What each entry of the row is, in Python's notation, for a value called `name`."""


@dataclass(frozen=True)
class Numbers(Space):
    """Box and MultiBinary. Values are rounded to `dtype` first."""

    shape: list[int]
    dtype: str = "float32"
    kind: str = field(default="numbers", kw_only=True)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def entries(self, name: str) -> Iterator[str]:
        return indexed(name, self.shape)


@dataclass(frozen=True)
class Choices(Space):
    """Discrete, whose shape is (), and MultiDiscrete. Each choice is one-hot."""

    shape: list[int]
    counts: list[int]
    starts: list[int]
    kind: str = field(default="choices", kw_only=True)

    @property
    def size(self) -> int:
        return sum(self.counts)

    def entries(self, name: str) -> Iterator[str]:
        choices = zip(indexed(name, self.shape), self.starts, self.counts, strict=True)
        for choice, start, count in choices:
            yield from (f"{choice} == {value}" for value in range(start, start + count))


@dataclass(frozen=True)
class Named(Space):
    """Dict. Its parts are joined in this order."""

    keys: list[str]
    parts: list[Space]
    kind: str = field(default="named", kw_only=True)

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def entries(self, name: str) -> Iterator[str]:
        for key, part in zip(self.keys, self.parts, strict=True):
            yield from part.entries(f"{name}[{key!r}]")


@dataclass(frozen=True)
class Ordered(Space):
    """Tuple."""

    parts: list[Space]
    kind: str = field(default="ordered", kw_only=True)

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def entries(self, name: str) -> Iterator[str]:
        for index, part in enumerate(self.parts):
            yield from part.entries(f"{name}[{index}]")


@dataclass(frozen=True)
class Either(Space):
    """OneOf: a pair of a part's number and its value, which is padded with its own first entry."""

    parts: list[Space]
    kind: str = field(default="either", kw_only=True)

    @property
    def size(self) -> int:
        return 1 + max(part.size for part in self.parts)

    def entries(self, name: str) -> Iterator[str]:
        yield f"{name}[0]"
        for index in range(self.size - 1):
            yield f"flat entry {index} of {name}[1], or its first if it has no such entry"


@dataclass(frozen=True)
class Text(Space):
    """Each character's place in `characters`, padded to `length` with their count."""

    length: int
    characters: str
    kind: str = field(default="text", kw_only=True)

    @property
    def size(self) -> int:
        return self.length

    def entries(self, name: str) -> Iterator[str]:
        for character in indexed(name, [self.length]):
            yield f"place of {character} in {self.characters!r}, or {len(self.characters)} if none"


@dataclass(frozen=True)
class ActionBox:
    """The limits are flat, and exactly the declared ones."""

    shape: list[int]
    low: list[float]
    high: list[float]
    dtype: str = "float32"

    @property
    def size(self) -> int:
        return len(self.low)

    def entries(self, name: str) -> Iterator[str]:
        return indexed(name, self.shape)

    def limits(self) -> tuple[Floats, Floats]:
        import numpy as np

        return np.array(self.low, np.float64), np.array(self.high, np.float64)


def indexed(name: str, shape: Sequence[int]) -> Iterator[str]:
    """name[0][0], name[0][1], and so on."""
    for index in itertools.product(*map(range, shape)):
        yield name + "".join(f"[{position}]" for position in index)


_KINDS = {kind.kind: kind for kind in (Numbers, Choices, Named, Ordered, Either, Text)}


def space_from_data(data: Mapping[str, Any]) -> Space:
    """The inverse of `dataclasses.asdict`."""
    contents = dict(data)
    if "parts" in contents:
        contents["parts"] = [space_from_data(part) for part in contents["parts"]]
    space: Space = _KINDS[contents["kind"]](**contents)
    return space


def format_1_spaces(
    data: Mapping[str, Any], low: Sequence[float], high: Sequence[float]
) -> tuple[Space, ActionBox]:
    """Format 1 kept no more of a Dict than each entry's size, and its limits in float32.

    A stored 0.10000000149 may have been declared as 0.1, so the tighter of the two is taken.
    """
    observations: Space = Numbers(list(data["obs_shape"]))
    if sizes := dict(data["obs_keys"]):
        observations = Named(list(sizes), [Numbers([size]) for size in sizes.values()])
    upper = [min(limit, _shortest_decimal(limit)) for limit in high]
    lower = [max(limit, _shortest_decimal(limit)) for limit in low]
    # An action that is fixed must stay so.
    lower = [min(pair) for pair in zip(lower, upper, strict=True)]
    return observations, ActionBox(list(data["action_shape"]), lower, upper)


def _shortest_decimal(number: float) -> float:
    """Of those that round to the same float32."""
    for digits in range(1, 9):
        decimal = float(f"{number:.{digits}g}")
        if struct.pack("f", decimal) == struct.pack("f", number):
            return decimal
    return number
