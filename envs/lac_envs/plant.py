"""The equations that an analytic plant supplies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box

from lac_envs.conventions import Flags, Float32, Float64
from lac_envs.parameters import Parameters


@dataclass(frozen=True, kw_only=True)
class Plant(Parameters, ABC):
    """Parameters and dynamics, without any state of its own.

    States and actions are [component, slot], so that each component is contiguous. Every
    operation must be elementwise over slots: a matrix product would round differently as the
    number of slots changes.
    """

    state_size: ClassVar[int]
    lowest_state: ClassVar[float] = -np.inf

    dt: float

    @property
    def noise_amplitude(self) -> float:
        """Half the width of the uniform noise that `advance` receives."""
        return 0.0

    @abstractmethod
    def action_space(self) -> Box[np.float32]: ...

    @abstractmethod
    def observation_space(self) -> Box[np.float32]: ...

    @abstractmethod
    def draw_start(self, rng: np.random.Generator) -> Float64:
        """A random initial state for one slot."""

    @abstractmethod
    def advance(self, state: Float64, action: Float64, noise: Float64 | None) -> None:
        """Move `state` one step on, in place. The action is already clipped."""

    @abstractmethod
    def measure(self, state: Float64, steps: Float64) -> tuple[Float32, Float64, Flags]:
        """New arrays: observations [slot, entry], costs and termination flags."""

    @abstractmethod
    def tracked(self, state: Float64, steps: Float64) -> tuple[Float64, Float64]:
        """The reference and the state of interest, both [component, slot]."""

    @abstractmethod
    def kick(self, state: Float64, direction: int) -> None:
        """Disturb `state` in place, by no more than a good controller recovers from."""
