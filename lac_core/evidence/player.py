"""The child process of `playback`: a plant and its policy, driven by one command a line."""

import contextlib
import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from lac_core.evidence.playback import Frame
from lac_core.plants.batch import cost_of
from lac_core.plants.gymnasium_spaces import as_action, flatten
from lac_core.plants.make import describe, make_env
from lac_core.store.policy import load_policy
from lac_core.store.run import Run

#: A plant without kick() gets its largest action for this many steps instead.
_PUSH_STEPS = 3
_MOST_SIGNALS = 4


class Player:
    def __init__(self, run: Run) -> None:
        self._policy, self._source, self._profile = load_policy(run), run.source(), run.plant
        with contextlib.suppress(OSError):
            os.chdir(self._source.directory)
        self._env = make_env(self._source)
        self._plant: Any = self._env.unwrapped
        self._steps, self._push, self._ending = 0, 0, ""

    def reset(self, seed: int) -> list[Frame]:
        obs, info = self._env.reset(seed=seed)
        self._steps, self._push, self._ending = 0, 0, ""
        self._obs = flatten(self._env, obs)
        return [self._frame([], None, info)]

    def step(self, count: int, kicked: bool = False) -> list[Frame]:
        frames: list[Frame] = []
        while len(frames) < count and not self._ending:
            action = self._policy.act(self._obs)
            if self._push:
                bound = self._profile.action_high if self._push > 0 else self._profile.action_low
                action, self._push = np.array(bound), self._push - int(np.sign(self._push))
            obs, reward, failed, timed_out, info = self._env.step(as_action(self._env, action))
            self._obs, self._steps = flatten(self._env, obs), self._steps + 1
            if failed or not np.isfinite(self._obs).all():
                self._ending = "failed"
            elif timed_out or self._steps >= self._profile.episode_steps:
                self._ending = "finished"
            cost = float(cost_of(np.asarray(reward).item(), self._source))
            frames.append(self._frame(action.tolist(), cost, info)._replace(kicked=kicked))
        return frames

    def kick(self, direction: int) -> list[Frame]:
        """Disturb the plant, and take one step."""
        if self._ending:
            return []
        if hasattr(self._plant, "kick"):
            self._obs = flatten(self._env, self._plant.kick(direction))
        else:
            self._push = direction * _PUSH_STEPS
        return self.step(1, kicked=True)

    def answer(self, frames: list[Frame]) -> bytes:
        scene = self._plant.scene() if hasattr(self._plant, "scene") else None
        dt = getattr(self._plant, "dt", getattr(getattr(self._plant, "plant", None), "dt", None))
        data = {"frames": [list(frame) for frame in frames], "scene": scene and _plain(scene)}
        return orjson.dumps(data | {"dt": float(dt) if isinstance(dt, int | float) else None})

    def _frame(self, action: list[float], cost: float | None, info: Mapping[str, Any]) -> Frame:
        policy = self._policy
        value = float(policy.lyapunov_of_rows(self._obs)) if policy.has_lyapunov else None
        is_told = "state_of_interest" in info
        signal = _numbers(info["state_of_interest"] if is_told else self._obs)
        reference = _numbers(info.get("reference", ()) if is_told else ())
        return Frame(self._steps, action, cost, value, signal, reference, False, self._ending)


def _numbers(values: Any) -> list[float]:
    return list(np.asarray(values, float).ravel()[:_MOST_SIGNALS].tolist())


def _plain(scene: Any) -> dict[str, Any]:
    """Checked here, where a user's mistake cannot hurt the viewer."""
    limits = np.array([scene.x_limits, scene.y_limits], float).reshape(2, 2)
    if not (np.isfinite(limits).all() and (limits[:, 1] > limits[:, 0]).all()):
        raise ValueError("the limits of scene() must be finite, and the lower one first")
    lines = [
        (str(line.role), np.array(line.points, float).reshape(-1, 2).tolist())
        for line in scene.lines
    ]
    return {"limits": limits.tolist(), "lines": lines}


def _serve(folder: str) -> None:
    # The plant may print, or even read: keep both channels to ourselves.
    commands, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    player = None
    for command, argument in map(str.split, commands):
        try:
            player = player or Player(Run.open(folder))
            answer = player.answer(getattr(player, command)(int(argument)))
        except (Exception, SystemExit) as error:
            answer = orjson.dumps({"error": describe(error).encode(errors="replace").decode()})
        answers.write(answer + b"\n")
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
