"""What every environment of the package accepts and reports in the same way."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]
Flags = NDArray[np.bool_]
Info = dict[str, Any]


def tracking_info(reference: Float64, state_of_interest: Float64) -> Info:
    return {
        "reference": reference.copy(),
        "state_of_interest": state_of_interest.copy(),
        "reference_error": state_of_interest - reference,
    }


def checked_actions(actions: ArrayLike, shape: tuple[int, ...]) -> Float32:
    """Round to float32, and refuse shapes that NumPy would silently broadcast."""
    rounded = np.asarray(actions, dtype=np.float32)
    if rounded.shape != shape:
        raise ValueError(f"the action must have shape {shape}, not {rounded.shape}")
    return rounded


def check_options(options: Mapping[str, Any] | None, valid: Collection[str]) -> None:
    for name in options or ():
        if name not in valid:
            remedy = f"choose from {', '.join(valid)}" if valid else "this environment takes none"
            raise ValueError(f"unknown reset option {name!r}; {remedy}")


def check_direction(direction: int) -> None:
    if direction not in (-1, 1):
        raise ValueError(f"the direction of a kick must be -1 or 1, not {direction!r}")
