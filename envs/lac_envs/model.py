"""A plant as its equations, written once. docs/models.md is the reference."""

import copy
import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from lac_envs.conventions import Float32, Float64, Info, checked_actions, tracking_info
from lac_envs.modelling.batch import Batch
from lac_envs.modelling.calculus import Linearisation
from lac_envs.modelling.equations import Equations
from lac_envs.modelling.errors import ModelError
from lac_envs.modelling.graph import Graph, WholeGraph
from lac_envs.modelling.keywords import keywords_of
from lac_envs.modelling.signals import Input, Observation, State
from lac_envs.modelling.stepper import Stepper
from lac_envs.modelling.trim import Trim

#: A subclass may declare these. Where it does not, it has a default or goes without.
_OPTIONAL = ("derivative", "next_state", "cost", "observe", "reference", "failed")
_OPTIONAL_VALUES = ("max_cost", "observations")
_SETTINGS = ("dt", "states", "inputs", "integrator", "noise", "noise_distribution", "terminate")
#: No equation depends on these.
_BOOKKEEPING = (
    *("state", "spec", "max_episode_steps", "metadata", "render_mode", "_given", "_slot"),
    *("np_random", "_np_random", "_np_random_seed"),
)
_SPACES = ("action_space", "observation_space")


class _Derived:
    """An attribute that is worked out from the equations, unless a subclass gives it."""

    def __init__(self, work_out: Any) -> None:
        self._work_out = work_out

    def __get__(self, model: Any, owner: type) -> Any:
        return self if model is None else self._work_out(model)


class Model(gymnasium.Env[Float32, Float32]):
    """A Gymnasium environment made of `states`, `inputs`, `dt` and `derivative` or `next_state`.

    A subclass's annotated attributes are its keyword parameters. Its equations must depend on
    their arguments and on those parameters alone. Any of them may also take the time `t`.
    """

    dt: float
    states: Sequence[State]
    inputs: Sequence[Input]
    #: The episode is truncated here.
    max_episode_steps: int | None = None
    integrator: str = "rk4"
    #: For all states or for each: the half-width of uniform noise, or the SD of normal noise.
    noise: float | Sequence[float] = 0.0
    noise_distribution: str = "uniform"
    #: Whether a failure ends the episode.
    terminate: bool = True
    #: No step that survives costs more. If a subclass gives it, a dearer step fails.
    max_cost: float = _Derived(lambda model: model._equations.max_cost)  # type: ignore[assignment]
    observations: Sequence[Observation] = _Derived(lambda model: model._stepper.observations)  # type: ignore[assignment]

    _given: tuple[tuple[Any, ...], dict[str, Any]]
    _slot: Batch | None = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        model = super().__new__(cls)
        model._given = arguments, keywords
        return model

    def __init__(self, **parameters: Any) -> None:
        vars(self).update(keywords_of(type(self), Model).values(parameters))

    def __setattr__(self, name: str, value: Any) -> None:
        keywords = keywords_of(type(self), Model)
        if name in keywords.defaults:
            value = keywords.checked(name, value)
        if name not in _BOOKKEEPING + _SPACES:
            # A compiled step holds the old value of whatever the equations have read.
            is_compiled = "_stepper" in vars(self) and self._stepper.is_compiled
            if is_compiled or name in (*keywords.defaults, *_SETTINGS, *_OPTIONAL_VALUES):
                self._forget(keep=_SPACES)
        super().__setattr__(name, value)

    # What a subclass may override.

    def cost(self, x: Any, u: Any, t: Any = None) -> Any:
        """Of the step that has reached x under u. By default the weighted squares of the errors."""
        return self._equations.quadratic_cost(x, u, self._time(t))

    def observe(self, x: Any, t: Any = None) -> Any:
        """By default the state and then the reference, with each angle as its cosine and sine."""
        return self._equations.plain_observation(x, self._time(t))

    def tracked(self, x: Any, t: Any = None) -> tuple[Any, Any]:
        """The reference and the state of interest, for `info` and plots."""
        return self._equations.plain_tracked(x, self._time(t))

    def failure_cost(self, cost: Any, steps: Any) -> Any:
        """What a failing step costs in place of `cost`. `steps` includes it."""
        return cost

    def draw_start(self, rng: np.random.Generator) -> ArrayLike:
        pairs = zip(self._equations.states, self._equations.targets, strict=True)
        low, high = np.array([state.start or (target, target) for state, target in pairs]).T
        start: Float64 = low + (high - low) * rng.random(len(low))
        return start

    def checked_state(self, value: Any) -> Float64:
        """Raise `ValueError` unless the model can be put in this state."""
        return _finite("state", value, len(self._equations.states))

    # The environment.

    @cached_property
    def action_space(self) -> Box[np.float32]:  # type: ignore[override]
        return _box(self._equations.inputs)

    @cached_property
    def observation_space(self) -> Box[np.float32]:  # type: ignore[override]
        return _box(self._stepper.observations)

    @property
    def plant(self) -> Any:
        """The parameters, as a frozen record."""
        return keywords_of(type(self), Model).record(self)

    @property
    def state(self) -> Float64:
        """A copy of the physical state. Assign to change it."""
        state: Float64 = self._episode().state[0].copy()
        return state

    @state.setter
    def state(self, value: ArrayLike) -> None:
        self._episode().state[0] = self.checked_state(value)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32, Info]:
        episode = self._episode()
        super().reset(seed=seed)
        return episode.start(0, self.np_random, options), _info(episode)

    def step(self, action: ArrayLike) -> tuple[Float32, float, bool, bool, Info]:
        episode, size = self._episode(), len(self._equations.inputs)
        # One input may come as a bare number.
        row = np.reshape(action, 1) if size == 1 and np.isscalar(action) else action
        observations, rewards, terminated = episode.step(checked_actions(row, (size,))[None])
        if episode.errors:
            raise episode.errors.pop(0)
        limit = self.max_episode_steps
        truncated = limit is not None and bool(episode.steps.item() >= limit)
        return observations[0], rewards.item(), terminated.item(), truncated, _info(episode)

    def observation(self) -> Float32:
        """Of the present state."""
        observation: Float32 = self._episode().observe()[0]
        return observation

    # What the equations give besides.

    @property
    def batchable(self) -> bool:
        """Whether `batch` steps as the environment does: not if `step` or `reset` is overridden."""
        return not (self._declares("step") or self._declares("reset"))

    @property
    def tracks(self) -> bool:
        """Whether it follows `reference(t)`."""
        return self._equations.tracks

    @property
    def tracked_states(self) -> list[State]:
        """Those that `tracked` gives. Empty if a subclass overrides it."""
        chosen = () if self._declares("tracked") else self._equations.tracked_indices(0.0)
        return [self._equations.states[index] for index in chosen]

    def batch(self, n: int, /, **per_slot: Any) -> Batch:
        """`n` new slots. A keyword gives a parameter one value for each slot."""
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise ValueError(f"a batch needs a whole number of slots, at least 1, not {n!r}")
        if not self.batchable:
            raise ModelError(
                f"{type(self).__name__} overrides step or reset, which a batch would skip. "
                "Put that logic in the equations or in draw_start, or step copies of it."
            )
        for name, values in per_slot.items():
            is_list = isinstance(values, list | tuple | range) or np.ndim(values) > 0
            if not is_list or len(values) != n:
                raise ValueError(f"{name} needs one value for each of the {n} slots")
        if not per_slot:
            return Batch([self.variant()._stepper] * n)
        changes = [{name: values[slot] for name, values in per_slot.items()} for slot in range(n)]
        return Batch([self.variant(**change)._stepper for change in changes])

    def variant(self, **changes: Any) -> Self:
        """A new environment with these parameters changed."""
        if changes and self._declares("__init__"):
            # Only that __init__ knows what follows from a parameter.
            arguments, keywords = self._given
            return type(self)(*arguments, **keywords | changes)
        twin = copy.copy(self)
        twin._forget(keep=())
        twin._slot = twin._np_random = None
        vars(twin).update(keywords_of(type(self), Model).changes(changes))
        return twin

    def trim(self) -> Trim:
        """The state and the action at the target. Raises `ModelError` if there is none."""
        state, action = self._equations.trim
        return Trim(state.copy(), action.copy())

    def cost_at(self, state: ArrayLike, action: ArrayLike, t: float = 0.0) -> float:
        """Of a step that has reached `state` under `action`, whether or not `cost` takes `t`."""
        return float(self._equations.cost(np.asarray(state), np.asarray(action), t))

    def graph(self) -> Graph:
        """The equations as an expression graph. Raises `TraceError` for a black box."""
        return self._stepper.graph

    def whole_graph(self) -> WholeGraph:
        """Like `graph`, with symbols for the noise, and the condition on which an episode ends."""
        return self._stepper.whole_graph()

    def linearise(self, state: ArrayLike, action: ArrayLike, t: float = 0.0) -> Linearisation:
        """Exact derivatives of one step of the graph. Raises `TraceError` for a black box."""
        x = _finite("state", state, len(self._equations.states))
        u = _finite("action", action, len(self._equations.inputs))
        return self._stepper.lineariser(x, u, t)

    # Everything is worked out on first use, when a subclass's own __init__ has finished.

    @cached_property
    def _equations(self) -> Equations:
        return Equations(self, frozenset(filter(self._declares, _OPTIONAL + _OPTIONAL_VALUES)))

    @cached_property
    def _stepper(self) -> Stepper:
        # An overridden step may change what the equations read, at any time.
        return Stepper(self._equations, compiled=self.batchable)

    def _episode(self) -> Batch:
        if self._slot is None or self._slot.steppers[0].sizes != self._stepper.sizes:
            self._slot = Batch([self._stepper])
        elif self._slot.steppers[0] is not self._stepper:
            self._slot.use([self._stepper])
        return self._slot

    def _forget(self, keep: Sequence[str]) -> None:
        for name in list(vars(self)):
            if name not in keep and isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    def _declares(self, name: str) -> bool:
        return inspect.getattr_static(self, name, None) is not vars(Model).get(name)

    def _time(self, t: Any) -> Any:
        if t is None and self.tracks:
            raise ModelError(f"{type(self).__name__} tracks a reference, so pass the time t on.")
        return t


def _box(signals: Sequence[Input | Observation]) -> Box[np.float32]:
    low, high = np.array([signal.limits for signal in signals], dtype=np.float32).T.copy()
    return Box(low, high)


def _info(episode: Batch) -> Info:
    reference, state_of_interest = episode.tracked()
    return tracking_info(reference[0], state_of_interest[0])


def _finite(what: str, value: Any, size: int) -> Float64:
    try:
        numbers = np.array(value, dtype=np.float64, ndmin=1)
    except TypeError, ValueError, OverflowError:
        numbers = np.empty(0)
    if numbers.shape != (size,) or not np.isfinite(numbers).all():
        raise ValueError(f"the {what} must be {size} finite numbers, not {value!r}")
    return numbers
