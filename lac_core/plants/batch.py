"""Step many copies of an environment together, and turn rewards into costs."""

import contextlib
import math
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from lac_core.plants.gymnasium_spaces import as_action, flatten
from lac_core.plants.make import Env, describe, make_env
from lac_core.plants.profile import PlantSource
from lac_envs.model import Model
from lac_envs.modelling.batch import Batch

Flags = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]


class Step(NamedTuple):
    """One row a slot. Rows of inactive slots mean nothing."""

    obs: Floats
    cost: Floats
    terminated: Flags
    truncated: Flags
    #: Terminated or truncated.
    ended: Flags


class Fault(NamedTuple):
    cause: str
    trace: str = ""


def cost_of(reward: Any, source: PlantSource) -> Any:
    """The one place where Gymnasium's reward becomes a cost."""
    return reward if source.reward_is_cost else 0.0 - reward


def steps_in_batches(env: Env) -> bool:
    """Only our own ids do: a user's subclass or wrapper may change what a step is."""
    ours = env.spec is not None and env.spec.namespace == "lac"
    return ours and isinstance(env.unwrapped, Model)


class EnvBatch:
    """`size` independent slots. A slot that raises or goes non-finite is listed in `faults`."""

    def __init__(self, source: PlantSource, episode_steps: int, size: int) -> None:
        self.faults: dict[int, Fault] = {}
        self._source, self._episode_steps = source, episode_steps
        self._steps = np.zeros(size, np.int64)
        self.envs = [first := make_env(source)]
        #: Each slot's latest info. Empty if the slots are `plants`, which step as one array.
        self.infos: list[dict[str, Any]] = [{}] * size
        self._obs_size = spaces.flatdim(first.observation_space)
        self.plants: Batch | None = None
        if steps_in_batches(first) and isinstance(first.unwrapped, Model):
            self.plants = first.unwrapped.batch(size)
        else:
            self.envs += [make_env(source) for _ in range(size - 1)]

    def reset(self, slot: int, seed: int, options: dict[str, Any] | None = None) -> Floats:
        self._steps[slot] = 0
        obs: Floats = np.zeros(self._obs_size, np.float32)
        with self.catching(slot, "reset"):
            if self.plants:
                obs[:] = self.plants.reset(slot, seed, options)
            else:
                # A user's reset need not take options.
                env, extra = self.envs[slot], {"options": options} if options else {}
                obs[:] = flatten(env, env.reset(seed=seed, **extra)[0])
        self._check_finite(slot, obs, 0.0)
        return obs

    def step(self, actions: Floats, active: Flags) -> Step:
        self._steps += 1
        truncated = self._steps >= self._episode_steps
        obs: Floats
        reward: Floats
        if self.plants:
            obs, reward, terminated = self.plants.step(actions)
        else:
            obs, reward, terminated = self._step_each(actions, active, truncated)
        cost = cost_of(reward, self._source)
        if not (np.isfinite(obs).all() and np.isfinite(cost).all()):
            finite = np.isfinite(obs).all(axis=1) & np.isfinite(cost)
            for slot in np.flatnonzero(active & ~finite).tolist():
                self._check_finite(slot, obs[slot], cost[slot])
        return Step(obs, cost, terminated, truncated, truncated | terminated)

    def violated(self, slot: int) -> bool | None:
        """Whether its last step passed a limit of the real plant. None if it does not say."""
        flag = self.infos[slot].get("limit_violation")
        # NumPy takes microseconds over the usual answer.
        return flag if flag is None or flag is False else bool(np.any(flag))

    def failed(self, step: Step) -> Flags:
        """To terminate is to fail, unless the environment reports success."""
        failed = step.terminated.copy()
        for slot in failed.nonzero()[0].tolist():
            failed[slot] = not self.infos[slot].get("is_success")
        return failed

    @contextlib.contextmanager
    def catching(self, slot: int, method: str) -> Iterator[None]:
        """List what the block raises as a fault of `slot`."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self._raised(slot, method, error)

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _step_each(
        self, actions: Floats, active: Flags, truncated: Flags
    ) -> tuple[Floats, Floats, Flags]:
        size = len(self.envs)
        obs, reward = np.zeros((size, self._obs_size), np.float32), np.zeros(size)
        terminated = np.zeros(size, np.bool_)
        for slot in np.flatnonzero(active).tolist():
            env = self.envs[slot]
            try:
                raw, gain, failed, timed_out, info = env.step(as_action(env, actions[slot]))
                self.infos[slot] = info or {}
                obs[slot], reward[slot] = flatten(env, raw), np.asarray(gain).item()
                terminated[slot] = bool(failed)
                truncated[slot] |= bool(timed_out)
            except (Exception, SystemExit) as error:
                self._raised(slot, "step", error)
        return obs, reward, terminated

    def _raised(self, slot: int, method: str, error: BaseException) -> None:
        cause = f"the environment's {method} raised {describe(error)}"
        self.faults.setdefault(slot, Fault(cause, traceback.format_exc()))

    def _check_finite(self, slot: int, obs: Floats, cost: float) -> None:
        for entry in (~np.isfinite(obs)).nonzero()[0][:1]:
            self.faults.setdefault(slot, Fault(f"observation[{entry}] is {obs[entry]}"))
        if not math.isfinite(cost):
            self.faults.setdefault(slot, Fault(f"the cost is {cost}"))
