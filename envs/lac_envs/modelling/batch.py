"""Many independent episodes of a model, stepped together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lac_envs.conventions import Flags, Float32, Float64, check_options, checked_actions
from lac_envs.modelling.noise import Noise
from lac_envs.modelling.program import SlotFunctions
from lac_envs.modelling.stepper import Stepper


class Batch:
    """Slots that step together and reset one by one, with no time limit and no auto-reset.

    A slot's results depend on its own parameters, seed and actions alone, bit for bit.
    """

    def __init__(self, steppers: Sequence[Stepper]) -> None:
        self.size = len(steppers)
        #: What a black box's code has raised in a slot since its reset. Such a slot gives NaN.
        self.errors: dict[int, Exception] = {}
        self._states, actions, self._observed, self._tracked = steppers[0].sizes
        self._action_shape = (self.size, actions)
        # A column is what a stepper takes: the state, the step count, the action and the noise.
        self._columns = np.zeros((2 * self._states + 1 + actions, self.size))
        self._noise = Noise(self.size, self._states)
        self.use(steppers)

    def use(self, steppers: Sequence[Stepper]) -> None:
        """Go on with other equations, from the present states."""
        if any(stepper.sizes != steppers[0].sizes for stepper in steppers):
            raise ValueError("all slots must have as many states, inputs and observations")
        self.steppers = steppers
        self._distributions = [stepper.equations.noise_distribution for stepper in steppers]
        self._is_noisy = any(self._distributions)
        self._step = SlotFunctions([s.step for s in steppers], self._states + self._observed + 3)
        self._look = SlotFunctions([s.look for s in steppers], self._observed + 2 * self._tracked)

    @property
    def state(self) -> Float64:
        """A live, writable [slot, component] view of the physical states."""
        return self._columns[: self._states].T

    @state.setter
    def state(self, value: ArrayLike) -> None:
        self.state[...] = value

    @property
    def steps(self) -> NDArray[np.int64]:
        """Steps that each slot has taken since its reset."""
        steps: NDArray[np.int64] = self._columns[self._states].astype(np.int64)
        return steps

    def reset(self, slot: int, seed: int, options: Mapping[str, Any] | None = None) -> Float32:
        """Start an episode in one slot, as the environment's `reset` does."""
        return self.start(slot, np.random.default_rng(seed), options)

    @np.errstate(all="ignore")
    def start(
        self, slot: int, rng: np.random.Generator, options: Mapping[str, Any] | None
    ) -> Float32:
        """Like `reset`, with a generator in place of the seed."""
        if not 0 <= slot < self.size:
            raise IndexError(f"slot {slot} does not exist; choose from 0 to {self.size - 1}")
        check_options(options, ("state",))
        stepper = self.steppers[slot]
        model = stepper.equations.model
        state = model.checked_state(options["state"] if options else model.draw_start(rng))
        column = [*state.tolist(), 0.0]
        self._columns[: len(column), slot] = column
        self._noise.generators[slot] = rng
        self.errors.pop(slot, None)
        return np.array(stepper.look(column)[: self._observed], dtype=np.float32)

    # A slot that diverges or gets NaN actions shows it in its results, and bothers no one else.
    @np.errstate(all="ignore")
    def step(self, actions: ArrayLike) -> tuple[Float32, Float64, Flags]:
        """Step every slot. Returns new arrays: observations, rewards and termination flags."""
        columns, kept = self._columns, self._states + 1
        columns[kept : -self._states] = checked_actions(actions, self._action_shape).T
        if self._is_noisy:
            columns[-self._states :] = self._noise.draw(self.steps, self._distributions)
        results = self._step(columns, self.errors)
        if self.errors:
            results[self._states] = columns[self._states] + 1
        columns[:kept] = results[:kept]
        observations = results[kept:-2].T.astype(np.float32, order="C")
        return observations, results[-2].copy(), results[-1] == 1

    @np.errstate(all="ignore")
    def observe(self, slots: slice = slice(None)) -> Float32:
        """The current observations, for use after writing to `state`."""
        seen = self._look(self._columns[: self._states + 1], self.errors)
        return seen[: self._observed, slots].T.astype(np.float32, order="C")

    @np.errstate(all="ignore")
    def tracked(self) -> tuple[Float64, Float64]:
        """The reference and the state of interest, as new [slot, component] arrays."""
        both = self._look(self._columns[: self._states + 1], self.errors)[self._observed :]
        return both[: self._tracked].T.copy(), both[self._tracked :].T.copy()
