"""A regulation task as a function of state and action, read off the environment itself.

The state is `env.unwrapped.state`, or else the observation. It is set by
`reset(options={"state": …})`, or else by assigning that attribute.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lac_core.evidence.plant_setup import PlantSetup
from lac_core.evidence.rollout import Controller, episode_seeds
from lac_core.plants.batch import EnvBatch, Floats, cost_of
from lac_core.plants.gymnasium_spaces import as_action, flatten
from lac_core.plants.make import Env, describe

MAX_STATE_SIZE = 64
#: Of finite differences, as a share of each entry's usual size. Observations have 7 digits, which
#: rules out a smaller one.
STEP = 1e-3
_SURVEYED_STARTS, _SURVEYED_EPISODES, _REPLAYED_STEPS, _OPENING_STEPS = 100, 8, 6, 10
_FIXED_SEED = 7


class NotLinearisableError(Exception):
    """The message says why, as the end of a sentence."""


class Transition(NamedTuple):
    state: Floats
    obs: Floats
    cost: float
    terminated: bool


class Visit(NamedTuple):
    """A state and an action, joined, and what came of them."""

    point: Floats
    outcome: Transition


def jacobian(function: Callable[[Floats], Floats], point: Floats, steps: Floats) -> Floats:
    """By central differences."""
    slopes = [function(point + step) - function(point - step) for step in np.diag(steps)]
    return np.array(slopes).T / (2 * steps)


class Dynamics:
    """Raises `NotLinearisableError` unless state and action alone decide each step."""

    def __init__(self, env: Env, setup: PlantSetup, controller: Controller) -> None:
        self._env, self._setup = env, setup
        try:
            seeds = episode_seeds(_FIXED_SEED, _SURVEYED_STARTS)
            self.starts = np.array([self._read(env.reset(seed=seed)[0]) for seed in seeds])
            self.size: int = self.starts.shape[1]
            if self.size > MAX_STATE_SIZE:
                raise NotLinearisableError(f"its state has more than {MAX_STATE_SIZE} entries")
            self._by_reset = self._choose_setter()
            self.episodes = [self._follow(controller, seed) for seed in seeds[:_SURVEYED_EPISODES]]
        except NotLinearisableError:
            raise
        except Exception as error:
            raise NotLinearisableError(f"trying it raised {describe(error)}") from None
        #: The usual size of each entry of a point: the state's, then the action's.
        half_range = np.subtract(setup.profile.action_high, setup.profile.action_low) / 2
        self.scale: Floats = np.concatenate([self._state_scale(), half_range.clip(1e-12)])
        self._check_replay()
        self.scale[self.size :] /= self._action_effects().clip(min=1)

    def __call__(self, point: Floats) -> Transition:
        try:
            self._set(self._env, _FIXED_SEED, point[: self.size], self._by_reset)
            return self._step(point[self.size :])[0]
        except Exception as error:
            raise NotLinearisableError(f"setting its state raised {describe(error)}") from None

    def start(self, envs: EnvBatch, slot: int, seed: int, point: Floats) -> Floats:
        """Begin an episode from a point's state."""
        if self._by_reset:
            return envs.reset(slot, seed, {"state": point[: self.size].copy()})
        # Assigning yields no observation, so the first step takes the point's own action.
        obs, env = envs.reset(slot, seed), envs.envs[slot]
        with envs.catching(slot, "step"):
            self._set(env, seed, point[: self.size], by_reset=False)
            obs = flatten(env, env.step(as_action(env, point[self.size :]))[0])
        return obs

    def _read(self, obs: object) -> Floats:
        state = getattr(self._env.unwrapped, "state", None)
        return np.array(flatten(self._env, obs) if state is None else state, float).ravel()

    @staticmethod
    def _set(env: Env, seed: int, state: Floats, by_reset: bool) -> object:
        if by_reset:
            return env.reset(seed=seed, options={"state": state.copy()})[0]
        obs, plant = env.reset(seed=seed)[0], env.unwrapped
        plant.state = state.reshape(np.shape(plant.state)).copy()  # type: ignore[attr-defined]
        return obs

    def _choose_setter(self) -> bool:
        # Unlike any start, even on a plant that always starts in one place.
        wanted = self.starts.mean(axis=0) * 1.01 + 0.01
        for by_reset in (True, False):
            try:
                state = self._read(self._set(self._env, _FIXED_SEED, wanted, by_reset))
            except Exception:
                continue
            if np.allclose(state, wanted):
                return by_reset
        raise NotLinearisableError("its state cannot be set")

    def _step(self, action: Floats) -> tuple[Transition, bool]:
        obs, reward, terminated, truncated, _ = self._env.step(as_action(self._env, action))
        cost = float(cost_of(np.asarray(reward).item(), self._setup.source))
        seen = flatten(self._env, obs).astype(float)
        return Transition(self._read(obs), seen, cost, bool(terminated)), bool(truncated)

    @np.errstate(all="ignore")
    def _follow(self, controller: Controller, seed: int) -> list[Visit]:
        raw = self._env.reset(seed=seed)[0]
        state, obs, visits = self._read(raw), flatten(self._env, raw), []
        for _ in range(self._setup.horizon):
            action = np.ravel(controller(obs[None]))
            outcome, truncated = self._step(action)
            if not np.isfinite([*outcome.state, outcome.cost]).all():
                break
            visits.append(Visit(np.concatenate([state, action]), outcome))
            state, obs = outcome.state, outcome.obs
            if outcome.terminated or truncated:
                break
        return visits

    def _state_scale(self) -> Floats:
        """Half the range of the starts; for an entry that starts fixed, of the first steps."""
        opening = [visit.outcome.state for run in self.episodes for visit in run[:_OPENING_STEPS]]
        scale = np.ones(self.size)
        for states in ([*self.starts, *opening], self.starts):
            half = np.ptp(states, axis=0) / 2
            scale = np.where(half > 0, half, scale)
        return scale

    def _action_effects(self) -> Floats:
        """How many of its usual sizes each action, at half its range, moves the state in a step.

        An action range far wider than any useful action would spoil every linear solve.
        """
        if not self.episodes[0]:
            raise NotLinearisableError("its first step gives values that are not finite")
        state, action = np.split(self.episodes[0][0].point, [self.size])
        of_state, of_action = np.split(self.scale, [self.size])
        slopes = jacobian(lambda at: self(np.append(state, at)).state, action, STEP * of_action)
        effects: Floats = np.abs(slopes * of_action / of_state[:, None]).max(axis=0)
        return effects

    def _check_replay(self) -> None:
        """Steps from all over the episodes must come out the same after another reset."""
        for run in filter(None, self.episodes):
            for index in np.linspace(0, len(run) - 1, _REPLAYED_STEPS).astype(int):
                then, now = run[index].outcome, self(run[index].point)
                before, after = (np.array([*o.state, *o.obs, o.cost]) for o in (then, now))
                if not np.allclose(after, before, rtol=1e-4, atol=1e-5 * self.scale.min()):
                    raise NotLinearisableError(
                        "a step depends on more than state and action, such as a moving "
                        "reference, a goal or noise"
                    )
