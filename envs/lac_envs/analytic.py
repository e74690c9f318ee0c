"""The Gymnasium face of an analytic plant: a batch with one slot."""

from typing import Any, Generic, TypeVar

import gymnasium
from numpy.typing import ArrayLike

from lac_envs.batch import PlantBatch, checked_state
from lac_envs.conventions import (
    Float32,
    Float64,
    Info,
    check_direction,
    checked_actions,
    tracking_info,
)
from lac_envs.plant import Plant

__all__ = ["AnalyticEnv", "PlantBatch"]

PlantT = TypeVar("PlantT", bound=Plant)


class AnalyticEnv(gymnasium.Env[Float32, Float32], Generic[PlantT]):
    """An environment whose keyword arguments are the fields of `plant_type`."""

    plant_type: type[PlantT]

    def __init__(self, **parameters: Any) -> None:
        self.plant = self.plant_type.from_keywords(parameters)
        self.action_space = box = self.plant.action_space()
        self.observation_space = self.plant.observation_space()
        self._action_shape = box.shape
        self._batch = self.batch(1)

    @property
    def dt(self) -> float:
        return self.plant.dt

    @property
    def state(self) -> Float64:
        """A copy of the physical state. Assign to change it."""
        state: Float64 = self._batch.state[0].copy()
        return state

    @state.setter
    def state(self, value: ArrayLike) -> None:
        self._batch.state[0] = checked_state(self.plant, value)

    def batch(self, n: int) -> PlantBatch:
        """`n` new slots with this environment's parameters and none of its state."""
        return PlantBatch(self.plant, n)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32, Info]:
        super().reset(seed=seed)
        return self._batch.start(0, self.np_random, options), self._info()

    def step(self, action: ArrayLike) -> tuple[Float32, float, bool, bool, Info]:
        actions = checked_actions(action, self._action_shape)[None]
        observations, rewards, terminated = self._batch.step(actions)
        return observations[0], rewards.item(), terminated.item(), False, self._info()

    def kick(self, direction: int) -> Float32:
        """Disturb the state once, in direction -1 or 1, and return the new observation."""
        check_direction(direction)
        self.plant.kick(self._batch.state.T, direction)
        observation: Float32 = self._batch.observe()[0]
        return observation

    def _info(self) -> Info:
        reference, state_of_interest = self._batch.tracked()
        return tracking_info(reference[0], state_of_interest[0])
