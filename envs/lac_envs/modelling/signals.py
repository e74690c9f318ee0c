"""The named quantities of a model: its states, inputs and observations."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from lac_envs.modelling.errors import ModelError
from lac_envs.parameters import NonNegative, Parameters

UNLIMITED = (-math.inf, math.inf)


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if not ends[0] <= ends[1]:
        raise ValueError("a pair (low, high) with the lower end first")
    return ends


def _paired(value: Any) -> Any:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError("a pair (low, high)")
    return value


def _widened(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


_End = Annotated[float, Field(allow_inf_nan=True)]
Limits = Annotated[tuple[_End, _End], BeforeValidator(_paired), AfterValidator(_ordered)]
Range = Annotated[tuple[float, float], BeforeValidator(_paired), AfterValidator(_ordered)]


@dataclass(frozen=True)
class _Signal(Parameters):
    name: str
    unit: str = ""

    def __post_init__(self) -> None:
        try:
            super().__post_init__()
            self._check()
        except ValueError as error:
            raise ModelError(f"{type(self).__name__} {self.name!r}: {error}") from None

    def _check(self) -> None:
        """Hold the fields against each other."""

    @property
    def label(self) -> str:
        """For an axis or a column."""
        return f"{self.name} ({self.unit})" if self.unit else self.name


@dataclass(frozen=True)
class State(_Signal):
    """One entry of x. An episode starts uniformly within `start`, and fails outside `limits`."""

    #: None starts at the target.
    start: Annotated[Range | None, BeforeValidator(_widened)] = None
    limits: Limits = UNLIMITED
    weight: NonNegative = 0.0
    #: None for a state that settles wherever the others' targets put it.
    target: float | None = 0.0
    angle: bool = False

    def _check(self) -> None:
        low, high = self.limits
        if self.start is not None and not low <= self.start[0] <= self.start[1] <= high:
            raise ValueError(f"start={self.start} must lie within limits={self.limits}")


@dataclass(frozen=True)
class Input(_Signal):
    """One entry of u. An action is clipped to `limits`."""

    limits: Range = (0.0, 0.0)
    weight: NonNegative = 0.0
    #: The value that holds the target. None solves for it.
    trim: float | None = None

    def _check(self) -> None:
        low, high = self.limits
        if low == high:
            raise ValueError("give its range, as in limits=(-1, 1)")
        if self.trim is not None and not low <= self.trim <= high:
            raise ValueError(f"trim={self.trim} must lie within limits={self.limits}")


@dataclass(frozen=True)
class Observation(_Signal):
    """One entry of what a controller sees. `limits` only bound the observation space."""

    limits: Limits = UNLIMITED
