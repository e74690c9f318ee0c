"""Many independent episodes of one analytic plant, stepped together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lac_envs.conventions import Flags, Float32, Float64, check_options, checked_actions
from lac_envs.plant import Plant

# Noise is drawn this many steps ahead, since a generator call per slot and step would dominate.
NOISE_BLOCK = 32


class PlantBatch:
    """Slots that step together and reset one by one, with no time limit and no auto-reset.

    A slot's results depend on its own seed and actions alone, bit for bit.
    """

    def __init__(self, plant: Plant, size: int) -> None:
        if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(f"a batch needs a whole number of slots, at least 1, not {size!r}")
        self.plant = plant
        self.size = int(size)
        box = plant.action_space()
        self._action_shape = (self.size, *box.shape)
        self._action_low = box.low.astype(np.float64)[:, None]
        self._action_high = box.high.astype(np.float64)[:, None]
        self._state = np.zeros((plant.state_size, size))
        # Floats count exactly and save a conversion whenever the time is needed.
        self._steps = np.zeros(size)
        self._noise = _ProcessNoise(plant, size) if plant.noise_amplitude else None

    @property
    def state(self) -> Float64:
        """A live, writable [slot, component] view of the physical states."""
        return self._state.T

    @state.setter
    def state(self, value: ArrayLike) -> None:
        self._state.T[...] = value

    @property
    def steps(self) -> NDArray[np.int64]:
        """Steps that each slot has taken since its reset."""
        return self._steps.astype(np.int64)

    def reset(self, slot: int, seed: int, options: Mapping[str, Any] | None = None) -> Float32:
        """Start an episode in one slot, as the environment's `reset` does."""
        return self.start(slot, np.random.default_rng(seed), options)

    def start(
        self, slot: int, rng: np.random.Generator, options: Mapping[str, Any] | None
    ) -> Float32:
        """Like `reset`, with a generator in place of the seed."""
        if not 0 <= slot < self.size:
            raise IndexError(f"slot {slot} does not exist; choose from 0 to {self.size - 1}")
        check_options(options, ("state",))
        if options:
            self._state[:, slot] = checked_state(self.plant, options["state"])
        else:
            self._state[:, slot] = self.plant.draw_start(rng)
        self._steps[slot] = 0
        if self._noise is not None:
            self._noise.generators[slot] = rng
        observation: Float32 = self.observe(slice(slot, slot + 1))[0]
        return observation

    # A slot that diverges or gets NaN actions shows it in its results, and bothers no one else.
    @np.errstate(all="ignore")
    def step(self, actions: ArrayLike) -> tuple[Float32, Float64, Flags]:
        """Step every slot. Returns new arrays: observations, rewards and termination flags."""
        action = checked_actions(actions, self._action_shape).T.astype(np.float64, order="C")
        np.maximum(action, self._action_low, out=action)
        np.minimum(action, self._action_high, out=action)
        noise = None if self._noise is None else self._noise.draw(self.steps)
        self.plant.advance(self._state, action, noise)
        self._steps += 1.0
        observations, costs, terminated = self.plant.measure(self._state, self._steps)
        return observations, -costs, terminated

    @np.errstate(all="ignore")
    def observe(self, slots: slice = slice(None)) -> Float32:
        """The current observations, for use after writing to `state`."""
        return self.plant.measure(self._state[:, slots], self._steps[slots])[0]

    def tracked(self) -> tuple[Float64, Float64]:
        """The reference and the state of interest, as new [slot, component] arrays."""
        reference, state_of_interest = self.plant.tracked(self._state, self._steps)
        return reference.T.copy(), state_of_interest.T.copy()


class _ProcessNoise:
    """Uniform noise on every state component, from one generator a slot."""

    def __init__(self, plant: Plant, size: int) -> None:
        self.generators: list[np.random.Generator | None] = [None] * size
        self._amplitude = plant.noise_amplitude
        self._slots = np.arange(size)
        # One half maps to no noise, which is what a slot gets until its first reset.
        self._uniform = np.full((size, NOISE_BLOCK, plant.state_size), 0.5)

    def draw(self, steps: NDArray[np.int64]) -> Float64:
        position = steps % NOISE_BLOCK
        for slot in np.flatnonzero(position == 0).tolist():
            if (generator := self.generators[slot]) is not None:
                generator.random(out=self._uniform[slot])
        uniform: Float64 = self._uniform[self._slots, position].T
        return (uniform - 0.5) * (2 * self._amplitude)


def checked_state(plant: Plant, value: Any) -> Float64:
    requirement = f"the state must be {plant.state_size} finite numbers"
    try:
        state = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{requirement}, not {value!r}") from None
    if state.shape != (plant.state_size,) or not np.isfinite(state).all():
        raise ValueError(f"{requirement}, not {value!r}")
    if state.min() < plant.lowest_state:
        raise ValueError(f"no state entry may be below {plant.lowest_state:g}, but got {value!r}")
    return state
