"""What a model's declarations and methods mean, on floats and on traced values alike."""

import copy
import inspect
import math
from annotationlib import Format
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.modelling.errors import ModelError
from lac_envs.modelling.signals import Input, State
from lac_envs.modelling.traced import vector
from lac_envs.modelling.trim import Trim, solve_trim, usual_size
from lac_envs.parameters import NonNegative, Positive, checked

#: The arguments that each method must take, and those that it may.
_METHODS = {
    "derivative": ("x, u", {"t", "w"}),
    "next_state": ("x, u", {"t", "w"}),
    "cost": ("x, u", {"t"}),
    "observe": ("x", {"t"}),
    "failed": ("x", {"t"}),
    "tracked": ("x", {"t"}),
    "reference": ("t", set()),
}


class Equations:
    """`own` names the methods and attributes that the model declares, where there is a default."""

    def __init__(self, model: Any, own: frozenset[str]) -> None:
        self.model, self.own, self.name = model, own, type(model).__name__
        self.states = self.declared("states", State)
        self.inputs = self.declared("inputs", Input)
        if len(own & {"derivative", "next_state"}) != 1:
            raise ModelError(
                f"{self.name} needs one method derivative(self, x, u), or next_state(self, x, u) "
                "in discrete time, and not both."
            )
        self._motion = "derivative" if "derivative" in own else "next_state"
        self._extras = {name: self._extras_of(name) for name in _METHODS if hasattr(model, name)}
        self.dt: float = self._setting("dt", Positive)
        self._integrator = self._setting("integrator", Literal["rk4", "euler"])
        noise = self._setting("noise", list[NonNegative] if np.ndim(model.noise) else NonNegative)
        self.noise = self._one_a_state(
            noise if np.ndim(noise) else [noise] * len(self.states), "noise"
        )
        distribution = self._setting("noise_distribution", Literal["uniform", "normal"])
        self.noise_distribution: str | None = distribution if self.noise.any() else None
        # Actions are float32, whose nearest value to a limit can lie on either side of it.
        low, high = np.array([entry.limits for entry in self.inputs]).T
        self.action_low = np.maximum(low, low.astype(np.float32))
        self.action_high = np.minimum(high, high.astype(np.float32))
        self.tracks = "reference" in own
        self.is_time_varying = self.tracks or "t" in self._extras[self._motion]

    def on(self, twin: Any) -> Equations:
        """The same equations, with the methods of a copy of the model."""
        equations = copy.copy(self)
        equations.model = twin
        return equations

    def declared[SignalT](self, attribute: str, kind: type[SignalT]) -> tuple[SignalT, ...]:
        given = getattr(self.model, attribute, None)
        signals = tuple(given) if isinstance(given, tuple | list) else ()
        if not signals or not all(isinstance(signal, kind) for signal in signals):
            example = f'{attribute} = ({kind.__name__}("name", …),)'
            raise ModelError(f"{self.name} must declare its {attribute} as a tuple: {example}")
        names = [signal.name for signal in signals]
        for name in names:
            if names.count(name) > 1:
                raise ModelError(f"{self.name} has two {attribute} named {name!r}. Rename one.")
        return signals

    def _extras_of(self, method: str) -> set[str]:
        needed, optional = _METHODS[method]
        try:
            signature = inspect.signature(
                getattr(self.model, method), annotation_format=Format.STRING
            )
            extras = signature.parameters.keys() & optional
            signature.bind(*needed.split(), **dict.fromkeys(extras))
        except TypeError:
            more = f" It may take {' and '.join(sorted(optional))} after those." if optional else ""
            raise ModelError(
                f"{self.name}.{method} must be a method {method}(self, {needed}).{more}"
            ) from None
        return extras

    def _setting(self, name: str, annotation: Any) -> Any:
        if not hasattr(self.model, name):
            raise ModelError(f"{self.name} must declare {name}, as in `{name} = 0.01`.")
        try:
            return checked(name, annotation, getattr(self.model, name))
        except ValueError as error:
            raise ModelError(f"{self.name}: {error}") from None

    @cached_property
    def sample(self) -> tuple[Float64, Float64]:
        """An ordinary state and action, off centre so that no term vanishes."""

        def within(signal: State | Input, low: float, high: float) -> float:
            ahead = (low + high) / 2 + 0.236 * usual_size(signal)
            return float(np.clip(ahead, *signal.limits))

        x = [within(state, *(state.start or [state.target or 0.0] * 2)) for state in self.states]
        return np.array(x), np.array([within(entry, *entry.limits) for entry in self.inputs])

    def check(self) -> None:
        """Refuse what would go wrong in training."""
        x, u = self.sample
        first, second = (self.advance(x, u, 0.0, np.zeros(len(x))) for _ in range(2))
        if not np.array_equal(first, second, equal_nan=True):
            raise self.impurity()
        if "cost" not in self.own and not any(state.weight for state in self.states):
            raise ModelError(
                f"{self.name} has no cost. Give a State a weight, or add a method cost(self, x, u)."
            )
        # With a cost of its own, a model need not mean anything by the default targets.
        has_target = "cost" not in self.own or any(state.target != 0 for state in self.states)
        if has_target and not self.is_time_varying:
            _ = self.trim

    def impurity(self) -> ModelError:
        return ModelError(
            f"{self.name} gives different results for the same state and action. Declare `noise` "
            "in place of drawing random numbers, and make a State of whatever it remembers."
        )

    def _call(self, method: str, *arrays: Any, **extras: Any) -> Any:
        """The method gets copies, and those extras that it names."""
        wanted = {name: extras[name] for name in self._extras[method] if name in extras}
        result = getattr(self.model, method)(*(array.copy() for array in arrays), **wanted)
        if result is None:
            raise ModelError(f"{self.name}.{method} returns nothing. End it with `return`.")
        return result

    def _one_a_state(self, values: Any, source: str) -> Any:
        entries = flat(values)
        if len(entries) != len(self.states):
            names = ", ".join(state.name for state in self.states)
            raise ModelError(
                f"{self.name}.{source} gives {len(entries)} values for {len(self.states)} states. "
                f"Give one for each of {names}, in that order."
            )
        return entries

    def _move(self, x: Any, u: Any, t: Any, w: Any) -> Any:
        return self._one_a_state(self._call(self._motion, x, u, t=t, w=w), self._motion)

    def advance(self, x: Any, u: Any, t: Any, w: Any) -> Any:
        """The state one step on. The action and the noise `w` are held over the step."""
        dt, k1 = self.dt, self._move(x, u, t, w)
        if self._motion == "next_state":
            after = k1
        elif self._integrator == "euler":
            after = x + dt * k1
        else:
            k2 = self._move(x + dt / 2 * k1, u, t + dt / 2, w)
            k3 = self._move(x + dt / 2 * k2, u, t + dt / 2, w)
            k4 = self._move(x + dt * k3, u, t + dt, w)
            after = x + dt / 6 * (k1 + 2 * (k2 + k3) + k4)
        return after if "w" in self._extras[self._motion] else after + w

    @cached_property
    def trim(self) -> Trim:
        if self.is_time_varying:
            cause = "it tracks reference(t)" if self.tracks else "its equations depend on t"
            raise ModelError(f"{self.name} has no trim: {cause}.")

        def drift(x: Float64, u: Float64) -> Float64:
            moved: Float64 = self._move(x, u, 0.0, np.zeros(len(x)))
            return moved if self._motion == "derivative" else (moved - x) / self.dt

        return solve_trim(self.name, self.states, self.inputs, drift)

    @cached_property
    def targets(self) -> list[float]:
        """Of every state. Where there is no trim, an open target counts as zero."""
        if self.is_time_varying or all(state.target is not None for state in self.states):
            return [state.target or 0.0 for state in self.states]
        return list(self.trim.state.tolist())

    @cached_property
    def input_trims(self) -> list[float]:
        """What the inputs' weights measure from. Where there is no trim, that is zero."""
        if self.is_time_varying or all(e.trim is not None or not e.weight for e in self.inputs):
            return [entry.trim or 0.0 for entry in self.inputs]
        return list(self.trim.action.tolist())

    def references(self, t: Any) -> dict[str, Any]:
        """By the name of the state that follows each. A model's own cost may know other names."""
        given = self.model.reference(t) if self.tracks else {}
        names = [state.name for state in self.states]
        if not isinstance(given, Mapping):
            values, weighted = flat(given), [state.name for state in self.states if state.weight]
            numbered = [f"[{index}]" for index in range(len(values))]
            keys = next(keys for keys in (weighted, names, numbered) if len(keys) == len(values))
            given = dict(zip(keys, values, strict=True))
        if "cost" not in self.own and not given.keys() <= set(names):
            raise ModelError(
                f"{self.name}.reference must say which states follow it, as in "
                f"`return {{{names[0]!r}: np.sin(t)}}`. The states are {', '.join(names)}."
            )
        return dict(given)

    def _goals(self, t: Any) -> list[Any]:
        references, pairs = self.references(t), zip(self.states, self.targets, strict=True)
        return [references.get(state.name, target) for state, target in pairs]

    def quadratic_cost(self, x: Any, u: Any, t: Any) -> Any:
        cost = 0.0
        for state, value, goal in zip(self.states, x, self._goals(t), strict=True):
            if state.weight:
                error = wrap(value - goal) if state.angle else value - goal
                cost = cost + state.weight * np.square(error)
        for entry, value, trim in zip(self.inputs, u, self.input_trims, strict=True):
            if entry.weight:
                cost = cost + entry.weight * np.square(value - trim)
        return cost

    def plain_observation(self, x: Any, t: Any) -> Any:
        angles = {state.name for state in self.states if state.angle}
        named = zip((state.name for state in self.states), x, strict=True)
        entries = []
        for name, value in (*named, *self.references(t).items()):
            entries += [np.cos(value), np.sin(value)] if name in angles else [value]
        return vector(entries)

    def tracked_indices(self, t: Any) -> list[int]:
        """Of the states that follow the reference, or else have a weight, or else of all."""
        references = self.references(t)
        following = [index for index, state in enumerate(self.states) if state.name in references]
        weighted = [index for index, state in enumerate(self.states) if state.weight]
        return following or weighted or list(range(len(self.states)))

    def plain_tracked(self, x: Any, t: Any) -> tuple[Any, Any]:
        goals, chosen = self._goals(t), self.tracked_indices(t)
        return [goals[index] for index in chosen], [x[index] for index in chosen]

    def observe(self, x: Any, t: Any) -> Any:
        return flat(self._call("observe", x, t=t))

    def tracked(self, x: Any, t: Any) -> tuple[Any, Any]:
        reference, state_of_interest = self._call("tracked", x, t=t)
        return flat(reference), flat(state_of_interest)

    def cost(self, x: Any, u: Any, t: Any) -> Any:
        values = flat(self._call("cost", x, u, t=t))
        if len(values) != 1:
            raise ModelError(f"{self.name}.cost gives {len(values)} values. Return their sum.")
        return values[0]

    def judge(self, x: Any, u: Any, steps: Any) -> tuple[Any, Any]:
        """The cost of the step that has reached x, and whether it ends the episode."""
        cost = self.cost(x, u, steps * self.dt)
        failed = self.has_failed(x, cost, steps * self.dt)
        charged = np.where(failed, self.model.failure_cost(cost, steps), cost)
        return charged, failed if self.model.terminate else False

    def has_failed(self, x: Any, cost: Any, t: Any) -> Any:
        signs = list(self.other_failures(x, cost, t))
        for state, value in zip(self.states, x, strict=True):
            low, high = state.limits
            if math.isfinite(low):
                signs.append(value < low)
            if math.isfinite(high):
                signs.append(value > high)
        return np.any(vector(signs))

    def other_failures(self, x: Any, cost: Any, t: Any) -> Any:
        """The signs of a failure, besides the states' limits."""
        signs = [cost > self.model.max_cost] if "max_cost" in self.own else []
        if "failed" in self.own:
            signs += list(flat(self._call("failed", x, t=t)))
        return vector(signs)

    @cached_property
    def max_cost(self) -> float:
        """The most that a step costs within the limits, or infinity if they do not bound it."""
        if "cost" in self.own:
            return math.inf
        followed, total = self.references(0.0), 0.0
        signals: tuple[State | Input, ...] = (*self.states, *self.inputs)
        for signal, centre in zip(signals, self.targets + self.input_trims, strict=True):
            reach = max(abs(end - centre) for end in signal.limits)
            if isinstance(signal, State):
                reach = math.inf if signal.name in followed else reach
                reach = min(reach, math.pi) if signal.angle else reach
            total += signal.weight * reach**2 if signal.weight else 0.0
        return total


def flat(values: Any) -> Any:
    """A number, or any nesting of sequences and arrays, as one vector."""
    return vector(_leaves(values))


def _leaves(values: Any) -> list[Any]:
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not hasattr(values, "__iter__") or isinstance(values, str):
        return [values]
    return [leaf for value in values for leaf in _leaves(value)]


def wrap(angle: Any) -> Any:
    """Into [−π, π), and unchanged if it is there already."""
    return angle - math.tau * np.floor(angle / math.tau + 0.5)
