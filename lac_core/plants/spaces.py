"""A plant's observations and actions, as plain data. Cheap to import: it needs no Gymnasium.

Networks take flat rows. `flatten` gives the row that training saw for the same observation.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lac_core.errors import UsageError
from lac_core.networks.layers import Floats


@dataclass(frozen=True)
class Space(ABC):
    """Each kind mirrors one of Gymnasium's, and is flattened as Gymnasium flattens that."""

    @property
    @abstractmethod
    def size(self) -> int:
        """Entries of a flat row."""

    @abstractmethod
    def rows(self, value: Any, name: str) -> Floats:
        """Rows [..., entry] of one value or a batch. Errors call the value `name`."""

    @abstractmethod
    def entries(self, name: str) -> Iterator[str]:
        """What each entry of a row is, in Python's notation."""


@dataclass(frozen=True)
class Numbers(Space):
    """Box and MultiBinary. Values are rounded to `dtype` first."""

    shape: list[int]
    dtype: str = "float32"
    kind: str = field(default="numbers", kw_only=True)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def rows(self, value: Any, name: str) -> Floats:
        array = _array(value, self.dtype, name)
        batch = _batch_shape(array, self.shape, name)
        return array.astype(np.float32, copy=False).reshape(*batch, self.size)

    def entries(self, name: str) -> Iterator[str]:
        return _indexed(name, self.shape)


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

    def rows(self, value: Any, name: str) -> Floats:
        array = _array(value, "float64", name)
        chosen = array.reshape(*_batch_shape(array, self.shape, name), len(self.counts))
        groups = []
        for index, (start, count) in enumerate(zip(self.starts, self.counts, strict=True)):
            one_hot = chosen[..., index, None] == np.arange(start, start + count)
            if not one_hot.any(axis=-1).all():
                raise UsageError(
                    f"The policy takes whole numbers from {start} to {start + count - 1} "
                    f"as {list(_indexed(name, self.shape))[index]}."
                )
            groups.append(one_hot)
        return np.concatenate(groups, axis=-1, dtype=np.float32)

    def entries(self, name: str) -> Iterator[str]:
        choices = zip(_indexed(name, self.shape), self.starts, self.counts, strict=True)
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

    def rows(self, value: Any, name: str) -> Floats:
        given = {str(key): value[key] for key in value} if isinstance(value, Mapping) else {}
        if not given.keys() >= set(self.keys):
            found = f"the keys {list(given)}" if given else f"this {type(value).__name__}"
            raise UsageError(f"The policy takes the keys {self.keys} in {name}, not {found}.")
        parts = zip(self.keys, self.parts, strict=True)
        return _joined([part.rows(given[key], f"{name}[{key!r}]") for key, part in parts], name)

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

    def rows(self, value: Any, name: str) -> Floats:
        is_sequence = isinstance(value, tuple | list) or np.ndim(value) > 0
        if not is_sequence or len(value) != len(self.parts):
            raise UsageError(f"The policy takes {name} as a tuple of {len(self.parts)} parts.")
        parts = enumerate(self.parts)
        return _joined([part.rows(value[index], f"{name}[{index}]") for index, part in parts], name)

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

    def rows(self, value: Any, name: str) -> Floats:
        is_sequence = isinstance(value, tuple | list) and len(value) > 0
        if is_sequence and isinstance(value[0], tuple | list):
            return np.stack([self.rows(pair, name) for pair in value])
        if not is_sequence or len(value) != 2 or value[0] not in range(len(self.parts)):
            raise UsageError(f"The policy takes {name} as (which of {len(self.parts)}, its value).")
        row = self.parts[int(value[0])].rows(value[1], f"{name}[1]").ravel()
        padding = np.full(self.size - 1 - len(row), row[0])
        return np.concatenate([[value[0]], row, padding], dtype=np.float32)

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

    def rows(self, value: Any, name: str) -> Floats:
        if isinstance(value, tuple | list) and value:
            return np.stack([self.rows(text, name) for text in value])
        if not isinstance(value, str) or len(value) > self.size or {*value} - {*self.characters}:
            raise UsageError(
                f"The policy takes {name} as text: up to {self.length} of {self.characters!r}."
            )
        row = np.full(self.length, len(self.characters), np.float32)
        row[: len(value)] = [self.characters.index(character) for character in value]
        return row

    def entries(self, name: str) -> Iterator[str]:
        for character in _indexed(name, [self.length]):
            yield f"place of {character} in {self.characters!r}, or {len(self.characters)} if none"


_KINDS = {kind.kind: kind for kind in (Numbers, Choices, Named, Ordered, Either, Text)}


def space_from_data(data: Mapping[str, Any]) -> Space:
    """The inverse of `dataclasses.asdict`."""
    contents = dict(data)
    if "parts" in contents:
        contents["parts"] = [space_from_data(part) for part in contents["parts"]]
    space: Space = _KINDS[contents["kind"]](**contents)
    return space


def flatten(space: Space, obs: Any) -> Floats:
    """Float32 rows [..., entry] of an observation, a batch of them, or rows that are flat."""
    try:
        array = np.asarray(obs)
    except ValueError:
        return space.rows(obs, "obs")
    if array.dtype.kind not in "biuf":
        return space.rows(obs, "obs")
    if array.shape[-1:] == (space.size,) and not _reads_as_raw(space, obs, array):
        return array.astype(np.float32, copy=False)
    if isinstance(space, Numbers):
        is_declared = _ends_with(array, space.shape)
        is_one_vector = array.size == space.size and array.squeeze().ndim <= 1
        if not (is_declared or is_one_vector):
            raise _wrong_shape("obs", space.shape, array)
    return space.rows(obs, "obs")


def _reads_as_raw(space: Space, obs: Any, array: NDArray[Any]) -> bool:
    """Whether numbers that could be flat rows are rather the plant's own observations."""
    if isinstance(space, Numbers | Choices):
        one_or_a_batch = _ends_with(array, space.shape) and array.ndim <= len(space.shape) + 1
        return one_or_a_batch and (isinstance(space, Numbers) or array.dtype.kind != "f")
    if isinstance(space, Ordered):
        return isinstance(obs, tuple) and len(obs) == len(space.parts)
    return isinstance(space, Either) and isinstance(obs, tuple)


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

    def limits(self) -> tuple[Floats, Floats]:
        return np.array(self.low, np.float64), np.array(self.high, np.float64)

    def entries(self, name: str) -> Iterator[str]:
        return _indexed(name, self.shape)

    def shaped(self, rows: Floats) -> Floats:
        """Flat actions as the plant takes them: within the box, in its dtype and its shape."""
        within = np.minimum(np.maximum(rows, self.low), self.high)
        return within.astype(self.dtype).reshape((*rows.shape[:-1], *self.shape))


def format_1_spaces(data: Mapping[str, Any], low: Any, high: Any) -> tuple[Space, ActionBox]:
    """Format 1 kept the size of each entry of a Dict and no more, and limits in float32.

    Each limit is read as the shortest decimal that rounds to it: 0.1, and not 0.10000000149.
    """
    observations: Space = Numbers(list(data["obs_shape"]))
    if sizes := dict(data["obs_keys"]):
        observations = Named(list(sizes), [Numbers([size]) for size in sizes.values()])
    low = [max(float(limit), float(str(limit))) for limit in np.array(low, np.float32)]
    high = [min(float(limit), float(str(limit))) for limit in np.array(high, np.float32)]
    return observations, ActionBox(list(data["action_shape"]), low, high)


def _array(value: Any, dtype: str, name: str) -> NDArray[Any]:
    try:
        if value is not None:
            return np.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError):
        pass
    found = f"the keys {list(value)}" if isinstance(value, Mapping) else f"{value!r:.60}"
    raise UsageError(f"The policy takes {name} as a flat array of numbers, not {found}.")


def _ends_with(array: NDArray[Any], shape: Sequence[int]) -> bool:
    leading = array.ndim - len(shape)
    return leading >= 0 and array.shape[leading:] == tuple(shape)


def _batch_shape(array: NDArray[Any], shape: Sequence[int], name: str) -> tuple[int, ...]:
    """The axes before those of one value. Training takes any shape that has the right size."""
    if _ends_with(array, shape):
        return array.shape[: array.ndim - len(shape)]
    for leading in range(array.ndim, -1, -1):
        if math.prod(array.shape[leading:]) == math.prod(shape):
            return array.shape[:leading]
    raise _wrong_shape(name, shape, array)


def _wrong_shape(name: str, shape: Sequence[int], array: NDArray[Any]) -> UsageError:
    return UsageError(
        f"The policy takes {name} of shape {tuple(shape)}, or a batch of them, not {array.shape}."
    )


def _joined(parts: Sequence[Floats], name: str) -> Floats:
    batches = [part.shape[:-1] for part in parts]
    if len({math.prod(batch) for batch in batches}) > 1:
        raise UsageError(f"The parts of {name} are batches of different shapes: {batches}.")
    batch = min(batches, key=len)
    return np.concatenate([part.reshape(*batch, part.shape[-1]) for part in parts], axis=-1)


def _indexed(name: str, shape: Sequence[int]) -> Iterator[str]:
    for index in np.ndindex(*shape):
        yield name + "".join(f"[{position}]" for position in index)
