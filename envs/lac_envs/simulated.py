"""The Gymnasium face of a simulated task in which failing early never pays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from lac_envs.conventions import (
    Float32,
    Float64,
    Info,
    check_direction,
    check_options,
    failure_price,
    simulator_command,
)
from lac_envs.parameters import Parameters, non_negative, positive

#: The observation, the cost, whether the task has failed, and the info.
Reading = tuple[Float32, float, bool, Info]


@dataclass(frozen=True, kw_only=True)
class Task(Parameters):
    """No step costs more than `max_cost`, but a failure pays that up to step `charged_steps`."""

    max_cost: float = positive(10.0)
    charged_steps: float = non_negative(250)
    terminate: bool = True


TaskT = TypeVar("TaskT", bound=Task)


class SimulatedEnv(gymnasium.Env[Float32, Float32], Generic[TaskT], ABC):
    """An environment whose keyword arguments are the fields of `plant_type`."""

    plant_type: type[TaskT]
    dt: float

    def __init__(self, **parameters: Any) -> None:
        self.plant = self.plant_type.from_keywords(parameters)
        self.action_space = box = self._build()
        self._low, self._high = box.low.astype(np.float64), box.high.astype(np.float64)
        self._steps = 0
        self._begin(np.random.default_rng(0))
        self.observation_space = Box(-np.inf, np.inf, shape=self._measure()[0].shape)

    @abstractmethod
    def _build(self) -> Box[np.float32]:
        """Make the simulator, and return the action space."""

    @abstractmethod
    def _begin(self, rng: np.random.Generator) -> None:
        """Start an episode, with no memory of the last."""

    @abstractmethod
    def _advance(self, command: Float64) -> None: ...

    @abstractmethod
    def _measure(self) -> Reading:
        """Of the present state, which it leaves as it is."""

    @abstractmethod
    def _knock(self, direction: int) -> None: ...

    def _is_complete(self) -> bool:
        return False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32, Info]:
        super().reset(seed=seed)
        check_options(options, ())
        self._steps = 0
        self._begin(self.np_random)
        observation, _, _, info = self._measure()
        return observation, info

    def step(self, action: ArrayLike) -> tuple[Float32, float, bool, bool, Info]:
        self._advance(simulator_command(action, self._low, self._high))
        self._steps += 1
        observation, cost, failed, info = self._measure()
        plant = self.plant
        if failed:
            price = failure_price(
                plant.max_cost, plant.charged_steps * plant.terminate, self._steps
            )
            return observation, -float(price), plant.terminate, False, info
        # Success truncates: everywhere in lac, to terminate is to fail.
        return observation, -min(cost, plant.max_cost), False, self._is_complete(), info

    def kick(self, direction: int) -> Float32:
        """Disturb the plant once, in direction -1 or 1, and return the new observation."""
        check_direction(direction)
        self._knock(direction)
        return self._measure()[0]
