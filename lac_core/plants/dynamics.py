"""A regulation task as a function of state and action, read off the environment itself.

The state is `env.unwrapped.state`, or else the observation. It is set by
`reset(options={"state": …})`, or else by assigning that attribute.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lac_core.plants.batch import EnvBatch, Floats, cost_of
from lac_core.plants.episodes import Controller, Episodes, episode_seeds
from lac_core.plants.instance import Instance
from lac_core.plants.make import Env, describe
from lac_core.plants.setup import PlantSetup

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
    """Raises `NotLinearisableError` unless state and action alone decide each step.

    `envs` comes from `setup.single()`. The `explorer`'s episodes show which states are usual.
    """

    def __init__(self, envs: EnvBatch, setup: PlantSetup, explorer: Controller) -> None:
        self._envs, self._plant, self._setup = envs, envs.instances[0], setup
        try:
            seeds = episode_seeds(_FIXED_SEED, _SURVEYED_STARTS)
            self.starts = np.array([self._read(self._plant.reset(seed)[0]) for seed in seeds])
            self.size: int = self.starts.shape[1]
            if self.size > MAX_STATE_SIZE:
                raise NotLinearisableError(f"its state has more than {MAX_STATE_SIZE} entries")
            self._by_reset = self._choose_setter()
            self.episodes = [self._follow(explorer, seed) for seed in seeds[:_SURVEYED_EPISODES]]
        except NotLinearisableError:
            raise
        except Exception as error:
            raise NotLinearisableError(f"trying it raised {describe(error)}") from None
        low, high = setup.profile.actions.limits()
        #: The usual size of each entry of a point: the state's, then the action's.
        self.scale: Floats = np.concatenate([self._state_scale(), ((high - low) / 2).clip(1e-12)])
        self._check_replay()
        self.scale[self.size :] /= self._action_effects().clip(min=1)

    def __call__(self, point: Floats) -> Transition:
        try:
            _set(self._plant, _FIXED_SEED, point[: self.size], self._by_reset)
            result = self._plant.step(point[self.size :])
            cost, seen = cost_of(result.reward, self._setup.source), result.obs.astype(float)
            return Transition(self._read(result.obs), seen, cost, result.terminated)
        except Exception as error:
            raise NotLinearisableError(f"setting its state raised {describe(error)}") from None

    def start(self, envs: EnvBatch, slot: int, seed: int, point: Floats) -> Floats:
        """Begin an episode from a point's state."""
        if self._by_reset:
            return envs.reset(slot, seed, {"state": point[: self.size].copy()})
        # Assigning yields no observation, so the first step takes the point's own action.
        obs, plant = envs.reset(slot, seed), envs.instances[slot]
        with envs.catching(slot, "step"):
            plant.call(_assign_state, point[: self.size])
            obs = plant.step(point[self.size :]).obs
        return obs

    def _read(self, obs: Floats) -> Floats:
        state = self._plant.call(_own_state)
        return obs.astype(float) if state is None else state

    def _choose_setter(self) -> bool:
        # Unlike any start, even on a plant that always starts in one place.
        wanted = self.starts.mean(axis=0) * 1.01 + 0.01
        for by_reset in (True, False):
            try:
                state = self._read(_set(self._plant, _FIXED_SEED, wanted, by_reset))
            except Exception:
                continue
            if np.allclose(state, wanted):
                return by_reset
        raise NotLinearisableError("its state cannot be set")

    def _follow(self, controller: Controller, seed: int) -> list[Visit]:
        episode, visits = Episodes(self._envs, controller, [seed]), []
        state = self._read(episode.obs[0])
        while episode.running[0]:
            action, step, took = episode.step()
            obs, ended = step.obs[0], bool(step.terminated[0])
            outcome = Transition(self._read(obs), obs.astype(float), float(step.cost[0]), ended)
            if not (took[0] and np.isfinite(outcome.state).all()):
                break
            visits.append(Visit(np.concatenate([state, action[0]]), outcome))
            state = outcome.state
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


def _set(plant: Instance, seed: int, state: Floats, by_reset: bool) -> Floats:
    """Returns the reset's observation."""
    obs, _ = plant.reset(seed, {"state": state.copy()} if by_reset else None)
    if not by_reset:
        plant.call(_assign_state, state)
    return obs


def _own_state(env: Env) -> Floats | None:
    state = getattr(env.unwrapped, "state", None)
    return None if state is None else np.array(state, float).ravel()


def _assign_state(env: Env, state: Floats) -> None:
    plant: Any = env.unwrapped
    plant.state = state.reshape(np.shape(plant.state)).copy()
