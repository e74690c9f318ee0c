"""The Gymnasium face of a simulated task."""

from abc import ABC, abstractmethod
from typing import Any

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
    simulator_command,
)
from lac_envs.parameters import Parameters

#: The observation, the cost, whether the task has failed, and the info.
Reading = tuple[Float32, float, bool, Info]


class SimulatedEnv[PlantT: Parameters](gymnasium.Env[Float32, Float32], ABC):
    """An environment whose keyword arguments are the fields of `plant_type`."""

    plant_type: type[PlantT]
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

    def _charge(self, cost: float, failed: bool) -> tuple[float, bool]:
        """What a step costs in the end, and whether it terminates."""
        return cost, failed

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
        cost, terminated = self._charge(cost, failed)
        # Success truncates: everywhere in lac, to terminate is to fail.
        return observation, -cost, terminated, not failed and self._is_complete(), info

    def kick(self, direction: int) -> Float32:
        """Disturb the plant once, in direction -1 or 1, and return the new observation."""
        check_direction(direction)
        self._knock(direction)
        return self._measure()[0]
