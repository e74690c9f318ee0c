"""What every environment of the package accepts and reports in the same way."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]
Flags = NDArray[np.bool_]
Info = dict[str, Any]


class UnstableSimulationError(RuntimeError):
    """The physics produced NaN, infinite or huge values, and the episode cannot go on."""


def tracking_info(reference: ArrayLike, state_of_interest: ArrayLike) -> Info:
    goal, state = np.array(reference), np.array(state_of_interest)
    return {"reference": goal, "state_of_interest": state, "reference_error": state - goal}


def checked_actions(actions: ArrayLike, shape: tuple[int, ...]) -> Float32:
    """Round to float32, and refuse shapes that NumPy would silently broadcast."""
    rounded = np.asarray(actions, dtype=np.float32)
    if rounded.shape != shape:
        raise ValueError(f"the action must have shape {shape}, not {rounded.shape}")
    return rounded


def simulator_command(action: ArrayLike, low: Float64, high: Float64) -> Float64:
    """The action within its bounds. A simulator would take NaN for zero, or never recover."""
    command: Float64 = checked_actions(action, low.shape).astype(np.float64).clip(low, high)
    if math.isnan(sum(command.tolist())):
        raise UnstableSimulationError("the action holds NaN; has the policy diverged?")
    return command


def within(values: Float64, bound: Float64 | float) -> Float64:
    """Clip to ±`bound`."""
    return np.minimum(np.maximum(values, -bound), bound)


def failure_price(max_cost: float, charged_steps: float, steps: float | Float64) -> Any:
    """The failing step and all that were left, each at the most that a surviving step costs."""
    return max_cost * np.maximum(1.0, charged_steps + 1 - steps)


def check_options(options: Mapping[str, Any] | None, valid: Collection[str]) -> None:
    for name in options or ():
        if name not in valid:
            remedy = f"choose from {', '.join(valid)}" if valid else "this environment takes none"
            raise ValueError(f"unknown reset option {name!r}; {remedy}")


def check_direction(direction: int) -> None:
    if direction not in (-1, 1):
        raise ValueError(f"the direction of a kick must be -1 or 1, not {direction!r}")
