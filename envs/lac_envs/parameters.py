"""Keyword arguments: each is declared once, as an annotated attribute, and checked by pydantic."""

import inspect
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_origin

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]
UpToOne = Annotated[float, Field(ge=0, le=1)]

NO_DEFAULT: Any = inspect.Parameter.empty
_CONFIG = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
#: Plainer words for some of pydantic's.
_WORDING = {
    "greater than 0": "positive",
    "greater than or equal to 0": "zero or positive",
    "less than or equal to 1": "at most 1",
    "a valid number": "a number",
    "a valid boolean": "true or false",
}


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """A record whose fields are checked against their annotations."""

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        return cls(**known_keywords(keywords, [declared.name for declared in fields(cls)]))

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not declared.default or type(value) is int:
                value = checked(declared.name, declared.type, value, declared.default)
                object.__setattr__(self, declared.name, value)


def known_keywords(keywords: Mapping[str, Any], valid: Collection[str]) -> dict[str, Any]:
    given = dict(keywords)
    # Libraries that ask for a render mode retry without one after a TypeError.
    if "render_mode" not in valid and given.pop("render_mode", None) is not None:
        raise TypeError("this environment renders no images; leave render_mode out")
    for name in given:
        if name not in valid:
            declaring = f"a Model declares one with its type, as in `{name}: float = 1.0`"
            remedy = f"choose from {', '.join(valid)}" if valid else declaring
            raise ValueError(f"unknown parameter {name!r}; {remedy}")
    return given


def checked(name: str, annotation: Any, value: Any, default: Any = NO_DEFAULT) -> Any:
    """The value as its annotation wants it, or a short `ValueError`."""
    plain = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(plain, float) and isinstance(default, float) and plain == default:
        return plain
    is_array = annotation == ArrayLike or np.ndarray in (annotation, get_origin(annotation))
    if is_array or isinstance(default, np.ndarray):
        annotation = _ARRAY
    elif annotation is Any:
        return value
    # A list may stand for a tuple and 3.0 for 3, but no text or switch for a number, nor back.
    is_strict = isinstance(plain, bool) or annotation is bool
    is_strict |= isinstance(plain, str) and not isinstance(default, str | Enum | Path)
    try:
        return _adapter(annotation).validate_python([plain], strict=is_strict)[0]
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].removeprefix("Input should be ")
        wanted = wanted.removeprefix("Value error, ")
    usual = f" (the default is {default})" if isinstance(default, int | float | str) else ""
    raise ValueError(f"{name} must be {_WORDING.get(wanted, wanted)}, not {value!r:.80}{usual}")


def _array(value: Any) -> Any:
    try:
        array = np.array(value, dtype=np.float64)
    except TypeError, ValueError, OverflowError:
        raise ValueError("an array of numbers") from None
    if np.isnan(array).any():
        raise ValueError("an array of numbers")
    # A change in place would go unnoticed by equations that are compiled.
    array.flags.writeable = False
    return array


_ARRAY = Annotated[Any, AfterValidator(_array)]


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    # Of a list, since pydantic takes no configuration for a dataclass on its own.
    return TypeAdapter(list[annotation], config=_CONFIG)


def annotations_of(owner: type) -> dict[str, Any]:
    """The class's own annotations, but for class variables and private names."""
    found = {}
    for name, written in get_annotations(owner, format=Format.FORWARDREF).items():
        annotation = written
        if isinstance(written, str):
            annotation = ForwardRef(written).evaluate(owner=owner, format=Format.FORWARDREF)
        if isinstance(annotation, ForwardRef):
            # Imported for type checkers alone.
            annotation = Any
        if not name.startswith("_") and ClassVar not in (annotation, get_origin(annotation)):
            found[name] = annotation
    return found
