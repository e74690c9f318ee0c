"""Flatten a plant's observations from the description of its spaces, with no Gymnasium.

The rows are those that training saw. Batches are as Gymnasium's vector environments make them.
"""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lac_core.errors import UsageError
from lac_core.networks.layers import Floats
from lac_core.plants.spaces import Choices, Either, Named, Numbers, Ordered, Space, Text, indexed


def flat_rows(space: Space, obs: Any) -> Floats:
    """Float32 rows [..., entry] of an observation, a batch of them, or rows that are flat."""
    array = _as_numbers(obs)
    if array is None:
        return _rows(space, obs, "obs")
    if array.shape[-1:] == (space.size,) and not _reads_as_raw(space, obs, array):
        return array.astype(np.float32, copy=False)
    if isinstance(space, Numbers) and not _ends_with(array, space.shape):
        is_one_vector = array.size == space.size and array.squeeze().ndim <= 1
        if not is_one_vector:
            raise _wrong_shape("obs", space.shape, array)
    return _rows(space, obs, "obs")


def _as_numbers(obs: Any) -> NDArray[Any] | None:
    try:
        array = np.asarray(obs)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None


def _reads_as_raw(space: Space, obs: Any, array: NDArray[Any]) -> bool:
    """Whether numbers that could be flat rows are rather the plant's own observations."""
    if isinstance(space, Numbers):
        if len(space.shape) > 1:
            return _ends_with(array, space.shape)
        # A vector is flat as it is, and so are scalars in a column.
        return space.shape == [] and array.ndim == 1
    if isinstance(space, Choices):
        is_one_or_a_batch = _ends_with(array, space.shape) and array.ndim <= len(space.shape) + 1
        return is_one_or_a_batch and array.dtype.kind != "f"
    if isinstance(space, Ordered):
        return isinstance(obs, tuple) and len(obs) == len(space.parts)
    return isinstance(space, Either) and isinstance(obs, tuple)


def _rows(space: Space, value: Any, name: str) -> Floats:
    """Errors call the value `name`."""
    return _RULES[type(space)](space, value, name)


def _numbers(space: Numbers, value: Any, name: str) -> Floats:
    array = _array(value, space.dtype, name)
    batch = _batch_shape(array, space.shape, name)
    return array.astype(np.float32, copy=False).reshape(*batch, space.size)


def _choices(space: Choices, value: Any, name: str) -> Floats:
    array = _array(value, "float64", name)
    chosen = array.reshape(*_batch_shape(array, space.shape, name), len(space.counts))
    choices = zip(indexed(name, space.shape), space.starts, space.counts, strict=True)
    groups = []
    for index, (choice, start, count) in enumerate(choices):
        one_hot = chosen[..., index, None] == np.arange(start, start + count)
        if not one_hot.any(axis=-1).all():
            raise UsageError(
                f"The policy takes a whole number from {start} to {start + count - 1} as {choice}."
            )
        groups.append(one_hot)
    return np.concatenate(groups, axis=-1, dtype=np.float32)


def _named(space: Named, value: Any, name: str) -> Floats:
    given = {str(key): value[key] for key in value} if isinstance(value, Mapping) else {}
    if not given.keys() >= set(space.keys):
        found = f"the keys {list(given)}" if given else f"this {type(value).__name__}"
        raise UsageError(f"The policy takes the keys {space.keys} in {name}, not {found}.")
    parts = zip(space.keys, space.parts, strict=True)
    return _joined([_rows(part, given[key], f"{name}[{key!r}]") for key, part in parts], name)


def _ordered(space: Ordered, value: Any, name: str) -> Floats:
    is_sequence = isinstance(value, tuple | list) or np.ndim(value) > 0
    if not is_sequence or len(value) != len(space.parts):
        raise UsageError(f"The policy takes {name} as a tuple of {len(space.parts)} parts.")
    parts = enumerate(space.parts)
    return _joined([_rows(part, value[index], f"{name}[{index}]") for index, part in parts], name)


def _either(space: Either, value: Any, name: str) -> Floats:
    is_sequence = isinstance(value, tuple | list) and len(value) > 0
    if is_sequence and isinstance(value[0], tuple | list):
        return np.stack([_either(space, pair, name) for pair in value])
    if not is_sequence or len(value) != 2 or value[0] not in range(len(space.parts)):
        raise UsageError(f"The policy takes {name} as (which of {len(space.parts)}, its value).")
    row = _rows(space.parts[int(value[0])], value[1], f"{name}[1]").ravel()
    padding = np.full(space.size - 1 - len(row), row[0])
    return np.concatenate([[value[0]], row, padding], dtype=np.float32)


def _text(space: Text, value: Any, name: str) -> Floats:
    if isinstance(value, tuple | list) and value:
        return np.stack([_text(space, text, name) for text in value])
    if not isinstance(value, str) or len(value) > space.size or set(value) - set(space.characters):
        raise UsageError(
            f"The policy takes {name} as text: up to {space.length} of {space.characters!r}."
        )
    row = np.full(space.length, len(space.characters), np.float32)
    row[: len(value)] = [space.characters.index(character) for character in value]
    return row


_RULES: dict[type[Space], Callable[[Any, Any, str], Floats]] = {
    Numbers: _numbers,
    Choices: _choices,
    Named: _named,
    Ordered: _ordered,
    Either: _either,
    Text: _text,
}


def _array(value: Any, dtype: str, name: str) -> NDArray[Any]:
    # NumPy would read None as NaN.
    if value is not None:
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return np.asarray(value, dtype)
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
