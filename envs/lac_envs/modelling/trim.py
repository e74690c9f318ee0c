"""Find the state and the input at which a model rests at its target."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lac_envs.conventions import Flags, Float64
from lac_envs.modelling.errors import ModelError
from lac_envs.modelling.signals import Input, State

#: A state is at rest if it drifts by less than this share of what its usual causes would make it.
TOLERANCE = 1e-8
_GUESSES = 8


class Trim(NamedTuple):
    state: Float64
    action: Float64


def usual_sizes(*groups: Sequence[State | Input]) -> Float64:
    return np.array([usual_size(signal) for group in groups for signal in group])


def usual_size(signal: State | Input) -> float:
    """Half the width of its starts, or else of its limits, or else 1."""
    ranges = [signal.start or (0.0, 0.0)] if isinstance(signal, State) else []
    widths = [high - low for low, high in (*ranges, signal.limits)]
    return next((width / 2 for width in widths if 0 < width < np.inf), 1.0)


@np.errstate(all="ignore")
def solve_trim(
    name: str,
    states: Sequence[State],
    inputs: Sequence[Input],
    drift: Callable[[Float64, Float64], Float64],
) -> Trim:
    """`drift(x, u)` is each state's change in a second."""
    for state in states:
        if state.target is not None and not state.limits[0] <= state.target <= state.limits[1]:
            raise ModelError(
                f"{name} cannot rest at its target: {state.name} = {state.target:g} lies outside "
                f"its limits {state.limits}. Give it a target within them, or target=None if it "
                "follows from the other states' targets."
            )
    balance, n = _Balance(states, inputs, drift), len(states)
    point, is_at_rest = balance.solve(balance.is_open)
    if not is_at_rest:
        # A stated trim stands, rounded or nominal as it may be, if some input holds the target.
        any_input = balance.is_open | (np.arange(len(point)) >= n)
        nearest, is_reachable = balance.solve(any_input)
        if not is_reachable:
            raise ModelError(_refusal(name, states, inputs, balance, nearest))
        if balance.is_open[:n].any():
            point = np.where(balance.is_open, nearest, point)
    return Trim(point[:n], point[n:])


class _Balance:
    """A point is a state and an action, joined."""

    def __init__(
        self,
        states: Sequence[State],
        inputs: Sequence[Input],
        drift: Callable[[Float64, Float64], Float64],
    ) -> None:
        signals: list[State | Input] = [*states, *inputs]
        given = [state.target for state in states] + [entry.trim for entry in inputs]
        self._drift, self._states = drift, len(states)
        self.is_open = np.array([value is None for value in given])
        self._low, self._high = np.array([signal.limits for signal in signals]).T
        self._size = usual_sizes(signals)
        self._plain = np.array([value or 0.0 for value in given]).clip(self._low, self._high)
        usual = [state.start or (0.0, 0.0) for state in states] + [entry.limits for entry in inputs]
        self._middle = np.mean(usual, axis=1).clip(self._low, self._high)

    def drift(self, point: Float64) -> Float64:
        try:
            return self._drift(point[: self._states], point[self._states :])
        except ArithmeticError, ValueError:
            # A black box's `math` raises where NumPy gives NaN.
            return np.full(self._states, np.nan)

    def scale(self, point: Float64) -> Float64:
        """How much each state drifts when everything is off by its usual size."""
        here, share = self.drift(point), 1e-5
        nudges = np.diag(np.where(point < self._high, share, -share) * self._size)
        changes = np.abs([self.drift(point + nudge) - here for nudge in nudges]) / share
        total = np.nan_to_num(changes, posinf=0.0).sum(axis=0)
        scale: Float64 = np.where(total > 0, total, 1.0)
        return scale

    def solve(self, free: Flags) -> tuple[Float64, bool]:
        """The point that is nearest to rest, and whether it is at rest."""
        if not self.drift(self._plain).any():
            return self._plain, True
        best, least = self._plain, np.inf
        for point in self._candidates(free):
            miss = np.abs(self.drift(point) / self.scale(point)).max()
            if miss < least:
                best, least = point, miss
            if least <= TOLERANCE:
                break
        return best, bool(least <= TOLERANCE)

    def _candidates(self, free: Flags) -> Iterator[Float64]:
        yield self._plain
        rng = np.random.default_rng(0)
        for attempt in range(_GUESSES if free.any() else 0):
            offset = self._size * rng.uniform(-1, 1, len(free)) if attempt else 0.0
            guess = np.where(free, self._middle + offset, self._plain).clip(self._low, self._high)
            # The scales at a guess can be far from those at the answer.
            yield self._improved(self._improved(guess, free), free)

    def _improved(self, guess: Float64, free: Flags) -> Float64:
        # SciPy takes longer to import than everything else here.
        from scipy.optimize import least_squares

        size, scale = self._size[free], self.scale(guess)

        def completed(unknowns: Float64) -> Float64:
            point = guess.copy()
            point[free] = unknowns * size
            return point.clip(self._low, self._high)

        def misses(unknowns: Float64) -> Float64:
            return np.nan_to_num(self.drift(completed(unknowns)) / scale, nan=1e6).clip(-1e6, 1e6)

        bounds = self._low[free] / size, self._high[free] / size
        tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": 100}
        found = least_squares(misses, guess[free] / size, bounds=bounds, method="dogbox", **tight)
        return completed(found.x)


def _refusal(
    name: str, states: Sequence[State], inputs: Sequence[Input], balance: _Balance, point: Float64
) -> str:
    drift = balance.drift(point)
    worst = int(np.argmax(np.nan_to_num(np.abs(drift / balance.scale(point)), nan=np.inf)))
    state = states[worst]
    if not np.isfinite(drift[worst]):
        return (
            f"{name} cannot rest at its target: there the change of {state.name} is "
            f"{drift[worst]}. Check the equations, and each State's target (0 by default)."
        )
    action = list(zip(inputs, point[len(states) :].tolist(), strict=True))
    settings = ", ".join(f"{entry.name} = {u:.4g} {entry.unit}".strip() for entry, u in action)
    stuck = [entry.name for entry, u in action if np.isclose(u, entry.limits, atol=0).any()]
    change = f"{drift[worst]:.3g} {state.unit}".strip()
    remedy = f"Widen the limits of {', '.join(stuck)}, or change" if stuck else "Check"
    return (
        f"{name} cannot rest at its target: at best, with {settings}, {state.name} still changes "
        f"by {change} a second. {remedy} the targets (0 by default). Give target=None to a state "
        "whose value follows from the others' targets, and use reference(t) if one must move on."
    )
