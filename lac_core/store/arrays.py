"""Arrays and plain data in one safetensors file, with a checksum."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from pydantic_core import from_json, to_json

from lac_core.controllers.policy import Floats
from lac_core.errors import StoreError
from lac_core.store.files import write_whole


def _checksum(arrays: Mapping[str, Floats], text: str) -> str:
    total = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.shape}{array.dtype}".encode(), total)
        total = zlib.crc32(array.data, total)
    return f"{total:08x}"


def save_arrays(path: Path, arrays: Mapping[str, Floats], data: Any = None) -> str:
    """Returns the checksum."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    # Unlike orjson, this keeps the 128-bit integers in a random generator's state.
    text = to_json(data).decode()
    checksum = _checksum(packed, text)
    # One entry, because safetensors writes several in no fixed order.
    write_whole(path, safetensors.numpy.save(packed, {"lac": f"{checksum} {text}"}))
    return checksum


def load_arrays(path: Path, remedy: str, expected: str = "") -> tuple[dict[str, Floats], Any]:
    """Read a file whole and verify it, against an `expected` checksum too if one is given."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            checksum, text = (file.metadata() or {})["lac"].split(" ", 1)
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if checksum == _checksum(arrays, text) and expected in ("", checksum):
            return arrays, from_json(text)
    except OSError, KeyError, ValueError, TypeError, safetensors.SafetensorError:
        pass
    raise StoreError(f"{path} is {'damaged' if path.exists() else 'missing'}. {remedy}")
