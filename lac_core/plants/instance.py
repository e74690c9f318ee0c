"""One instance of a plant, with flat observations and actions. It runs inside its scope."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lac_core.errors import UsageError
from lac_core.plants import blow_ups
from lac_core.plants.gymnasium_spaces import as_action, flatten
from lac_core.plants.make import Env, make_env
from lac_core.plants.source import PlantSource

Floats = NDArray[np.floating[Any]]
Info = dict[str, Any]


class Result(NamedTuple):
    obs: Floats
    reward: float
    terminated: bool
    truncated: bool
    info: Info
    #: MuJoCo diverged. That terminates, and is a failure whatever else the plant says.
    blew_up: bool = False


class Instance(Protocol):
    @property
    def action_bounds(self) -> tuple[Floats, Floats]: ...

    def reset(self, seed: int, options: Info | None = None) -> tuple[Floats, Info]: ...

    def step(self, action: Floats) -> Result: ...

    def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(env, *arguments)`. It must be importable, and its result plain data."""

    def close(self) -> None: ...


class LocalInstance:
    """In this process."""

    def __init__(self, source: PlantSource) -> None:
        self._scope = source.scope
        self._is_watched = not source.is_built_in
        self._latest: tuple[Floats, float] = np.empty(0), 0.0
        with self._scope:
            self.env: Env = make_env(source)

    @cached_property
    def action_bounds(self) -> tuple[Floats, Floats]:
        low, high = (np.ravel(getattr(self.env.action_space, edge)) for edge in ("low", "high"))
        return low.astype(float), high.astype(float)

    def reset(self, seed: int, options: Info | None = None) -> tuple[Floats, Info]:
        try:
            with self._scope:
                # A user's reset need not take options.
                answer = self.env.reset(seed=seed, **({"options": options} if options else {}))
        except TypeError as error:
            if "unexpected keyword argument 'seed'" not in str(error):
                raise
            raise UsageError(_OLD_RESET) from None
        obs, info = _unpacked(answer, "reset", ("observation", "info"))
        self._latest = flatten(self.env, obs), 0.0
        if self._is_watched:
            blow_ups.arm(self.env.unwrapped)
        return self._latest[0], info or {}

    def step(self, action: Floats) -> Result:
        with self._scope:
            answer = self.env.step(as_action(self.env, action))
        obs, reward, terminated, truncated, info = _unpacked(answer, "step", _OF_A_STEP)
        if self._is_watched and blow_ups.has_blown_up():
            # What the plant reports now is the rest pose, which may well look perfect.
            return Result(*self._latest, True, False, {}, blew_up=True)
        self._latest = flatten(self.env, obs), np.asarray(reward).item()
        return Result(*self._latest, bool(terminated), bool(truncated), info or {})

    def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        with self._scope:
            return function(self.env, *arguments)

    def close(self) -> None:
        with self._scope:
            self.env.close()


_OLD_RESET = (
    "reset() takes no seed, as in the old Gym. Write `def reset(self, *, seed=None, options=None)`,"
    " call super().reset(seed=seed), and return (observation, info)."
)
_OF_A_STEP = ("observation", "reward", "terminated", "truncated", "info")


def _unpacked(answer: Any, method: str, names: tuple[str, ...]) -> tuple[Any, ...]:
    if not isinstance(answer, tuple) or len(answer) != len(names):
        raise UsageError(f"{method}() must return ({', '.join(names)}), as in Gymnasium.")
    return answer
