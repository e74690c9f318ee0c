"""Validated keyword arguments: each is declared once, as a field of a frozen dataclass."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Self

import numpy as np


def positive(default: float) -> Any:
    """Declare a number that must be above zero."""
    return field(default=default, metadata={"sign": "positive"})


def non_negative(default: float) -> Any:
    """Declare a number that may be zero, but not less."""
    return field(default=default, metadata={"sign": "zero or positive"})


def share(default: float, sign: str = "positive") -> Any:
    """Declare a number that is at most 1."""
    return field(default=default, metadata={"sign": sign, "most": 1})


def choice(*options: str) -> Any:
    """Declare one of several words. The first is the default."""
    return field(default=options[0], metadata={"options": options})


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Fields are choices, switches if their default is a boolean, or else finite numbers."""

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        given = dict(keywords)
        # Libraries that ask for a render mode retry without one after a TypeError.
        if given.pop("render_mode", None) is not None:
            raise TypeError("this environment renders no images; leave render_mode out")
        valid = [declared.name for declared in fields(cls)]
        for name in given:
            if name not in valid:
                raise ValueError(f"unknown parameter {name!r}; choose from {', '.join(valid)}")
        return cls(**given)

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value = declared.name, getattr(self, declared.name)
            checked: float | str
            if "options" in declared.metadata:
                checked = _word(name, value, declared.metadata["options"])
            elif isinstance(declared.default, bool):
                checked = _switch(name, value)
            else:
                checked = _number(name, value, declared.metadata, declared.default)
            object.__setattr__(self, name, checked)


def _word(name: str, value: object, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be {' or '.join(options)}, not {value!r}")
    return value


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def _number(name: str, value: object, limits: Mapping[str, Any], default: object) -> float:
    def refusal(requirement: str) -> ValueError:
        return ValueError(f"{name} must be {requirement}, not {value!r} (the default is {default})")

    if isinstance(value, bool) or not isinstance(value, Real):
        raise refusal("a number")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise refusal("finite")
    if (sign := limits.get("sign")) and (number < 0 or (number == 0 and sign == "positive")):
        raise refusal(sign)
    if number > limits.get("most", math.inf):
        raise refusal(f"at most {limits['most']}")
    return number
