"""Step many copies of an environment together, and turn rewards into costs."""

import contextlib
import math
import traceback
from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit
from numpy.typing import NDArray

from lac_core.plants.endings import Ending
from lac_core.plants.instance import Result
from lac_core.plants.make import Env, describe
from lac_core.plants.profile import PlantProfile
from lac_core.plants.separate import open_instance
from lac_core.plants.source import PlantSource
from lac_envs.model import Model
from lac_envs.modelling.batch import Batch

Flags = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]


class Step(NamedTuple):
    """One row a slot. Rows of inactive slots mean nothing."""

    obs: Floats
    cost: Floats
    #: By a failure or an arrival. A time limit truncates, whatever the plant calls it.
    terminated: Flags
    truncated: Flags
    #: Terminated or truncated.
    ended: Flags
    failed: Flags


class Fault(NamedTuple):
    cause: str
    trace: str = ""


def cost_of(reward: Any, source: PlantSource) -> Any:
    """The one place where Gymnasium's reward becomes a cost."""
    return reward if source.reward_is_cost else 0.0 - reward


def bare(env: Env) -> Env:
    """Without the wrappers that Gymnasium puts on every registered environment."""
    while isinstance(env, TimeLimit | OrderEnforcing):
        env = env.env
    return env


def steps_in_batches(env: Env) -> bool:
    """A Model does, unless the user's own wrapper or `step` changes what a step is."""
    env = bare(env)
    return isinstance(env, Model) and env.batchable


def highest_step_cost(env: Env) -> float:
    """The plant's `max_cost`: no step that it survives costs more. Infinite if it has none."""
    for owner in (env.unwrapped, getattr(env.unwrapped, "plant", None)):
        if isinstance(declared := getattr(owner, "max_cost", None), Real):
            return float(declared)
    return math.inf


class EnvBatch:
    """`size` independent slots. A slot that raises or goes non-finite is listed in `faults`."""

    def __init__(
        self, source: PlantSource, profile: PlantProfile, episode_steps: int, size: int
    ) -> None:
        self.size, self.obs_size = size, profile.obs_size
        self.faults: dict[int, Fault] = {}
        self._source, self._endings, self.episode_steps = source, profile.endings, episode_steps
        self._steps = np.zeros(size, np.int64)
        self.instances = [open_instance(source, profile.shares_state)]
        #: Each slot's latest info. Empty if the slots are `plants`, which step as one array.
        self.infos: list[dict[str, Any]] = [{}] * size
        self.plants: Batch | None = None
        if profile.batched:
            self.plants = self.instances[0].call(lambda env: env.unwrapped.batch(size))
        else:
            self.instances += [open_instance(source, profile.shares_state) for _ in range(size - 1)]

    def highest_step_cost(self) -> float:
        return self.instances[0].call(highest_step_cost)

    def reset(self, slot: int, seed: int, options: dict[str, Any] | None = None) -> Floats:
        self._steps[slot] = 0
        obs: Floats = np.zeros(self.obs_size, np.float32)
        with self.catching(slot, "reset"), self._source.scope:
            if self.plants:
                obs[:] = self.plants.reset(slot, seed, options)
            else:
                obs[:], self.infos[slot] = self.instances[slot].reset(seed, options)
        self._check_finite(slot, obs, 0.0)
        return obs

    def step(self, actions: Floats, active: Flags) -> Step:
        self._steps += 1
        with self._source.scope:
            step = (
                self._step_together(actions, active)
                if self.plants
                else self._step_each(actions, active)
            )
        if not (np.isfinite(step.obs).all() and np.isfinite(step.cost).all()):
            finite = np.isfinite(step.obs).all(axis=1) & np.isfinite(step.cost)
            for slot in np.flatnonzero(active & ~finite).tolist():
                self._check_finite(slot, step.obs[slot], step.cost[slot])
        return step

    def reference_errors(self, slots: Flags) -> Floats | None:
        """[slot, entry], after the latest step of `slots`. None if the plant does not tell."""
        if self.plants:
            with self._source.scope:
                reference, state_of_interest = self.plants.tracked()
            return state_of_interest - reference
        errors = None
        for slot in np.flatnonzero(slots).tolist():
            if (error := self.infos[slot].get("reference_error")) is not None:
                errors = np.zeros((self.size, np.size(error))) if errors is None else errors
                errors[slot] = np.ravel(error)
        return errors

    @contextlib.contextmanager
    def catching(self, slot: int, method: str) -> Iterator[None]:
        """List what the block raises as a fault of `slot`."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self._raised(slot, method, error)

    def close(self) -> None:
        for instance in self.instances:
            instance.close()

    def _step_together(self, actions: Floats, active: Flags) -> Step:
        assert self.plants
        obs, reward, terminated = self.plants.step(actions)
        for slot, error in self.plants.errors.items():
            if active[slot]:
                self._raised(slot, "step", error)
        truncated, usual = self._steps >= self.episode_steps, self._endings.usual
        if usual == "time_limit":
            terminated, truncated = np.zeros_like(terminated), truncated | terminated
        failed = terminated if usual == "failure" else np.zeros_like(terminated)
        cost = cost_of(reward, self._source)
        return Step(obs, cost, terminated, truncated, terminated | truncated, failed)

    def _step_each(self, actions: Floats, active: Flags) -> Step:
        obs, reward = np.zeros((self.size, self.obs_size), np.float32), np.zeros(self.size)
        terminated, failed = np.zeros((2, self.size), np.bool_)
        truncated = self._steps >= self.episode_steps
        for slot in np.flatnonzero(active).tolist():
            try:
                result = self.instances[slot].step(actions[slot])
                obs[slot], reward[slot], self.infos[slot] = result.obs, result.reward, result.info
            except (Exception, SystemExit) as error:
                self._raised(slot, "step", error)
                continue
            ending = self._ending(result, slot) if result.terminated else None
            terminated[slot], failed[slot] = ending in ("failure", "arrival"), ending == "failure"
            truncated[slot] |= result.truncated or ending == "time_limit"
        cost = cost_of(reward, self._source)
        return Step(obs, cost, terminated, truncated, terminated | truncated, failed)

    def _ending(self, result: Result, slot: int) -> Ending:
        if result.blew_up:
            return "failure"
        return self._endings.read(result.info, result.reward, int(self._steps[slot]))

    def _raised(self, slot: int, method: str, error: BaseException) -> None:
        cause = f"the environment's {method} raised {describe(error)}"
        self.faults.setdefault(slot, Fault(cause, "".join(traceback.format_exception(error))))

    def _check_finite(self, slot: int, obs: Floats, cost: float) -> None:
        for entry in (~np.isfinite(obs)).nonzero()[0][:1]:
            self.faults.setdefault(slot, Fault(f"observation[{entry}] is {obs[entry]}"))
        if not math.isfinite(cost):
            self.faults.setdefault(slot, Fault(f"the cost is {cost}"))
