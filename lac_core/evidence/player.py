"""The child process of `playback`: a plant and its controller, driven by one command a line."""

import contextlib
import os
import sys
import warnings
from numbers import Real
from typing import Any

import numpy as np
import orjson

from lac_core.errors import LacError
from lac_core.evidence.playback import Frame
from lac_core.evidence.run_under_test import RunUnderTest, under_test
from lac_core.plants.batch import EnvBatch, Floats
from lac_core.plants.episodes import Episodes, Interference
from lac_core.plants.gymnasium_spaces import flatten
from lac_core.plants.make import Env, describe
from lac_core.store.run import Run

#: A plant without kick() gets its largest action for this many steps instead.
_PUSH_STEPS = 3
_MOST_SIGNALS = 4


class _Push(Interference):
    def __init__(self, action: Floats | None = None, steps: int = 0) -> None:
        self.action, self.steps = action, steps

    def applied(self, action: Floats, obs: Floats, step: int) -> Floats:
        self.steps -= 1
        return action if self.action is None or self.steps < 0 else self.action[None]


class Player:
    """`reset` comes first."""

    def __init__(self, tested: RunUnderTest, envs: EnvBatch) -> None:
        self._tested, self._envs, self._plant = tested, envs, envs.instances[0]

    def reset(self, seed: int) -> list[Frame]:
        self._push, self._ending = _Push(), ""
        self._episode = Episodes(
            self._envs, self._tested.controller, [seed], interference=self._push
        )
        self._report_fault()
        return [self._frame([], None)]

    def step(self, count: int, kicked: bool = False) -> list[Frame]:
        frames: list[Frame] = []
        while len(frames) < count and not self._ending:
            action, step, _ = self._episode.step()
            self._report_fault()
            if self._episode.failed[0]:
                self._ending = "failed"
            elif step.ended[0]:
                self._ending = "arrived" if step.terminated[0] else "finished"
            frame = self._frame(action[0].tolist(), float(step.cost[0]))
            frames.append(frame._replace(kicked=kicked))
        return frames

    def kick(self, direction: int) -> list[Frame]:
        """Disturb the plant, and take one step."""
        if self._ending:
            return []
        if (obs := self._plant.call(_kick, direction)) is not None:
            self._episode.obs = obs[None]
        else:
            low, high = self._plant.action_bounds
            self._push.action, self._push.steps = high if direction > 0 else low, _PUSH_STEPS
        return self.step(1, kicked=True)

    def answer(self, frames: list[Frame]) -> bytes:
        return orjson.dumps({"frames": list(map(list, frames))} | self._plant.call(_view))

    def _report_fault(self) -> None:
        """Values that are not finite only end the episode, but an exception is to be read."""
        fault = self._episode.faults.get(0)
        if fault and fault.trace:
            raise LacError(fault.cause[0].upper() + fault.cause[1:])

    def _frame(self, action: list[float], cost: float | None) -> Frame:
        obs, info, lyapunov = self._episode.obs, self._envs.infos[0], self._tested.lyapunov
        value = float(lyapunov(obs)[0]) if lyapunov else None
        is_told = "state_of_interest" in info
        signal = _numbers(info["state_of_interest"] if is_told else obs)
        reference = _numbers(info.get("reference", ()) if is_told else ())
        steps = int(self._episode.length[0])
        return Frame(steps, action, cost, value, signal, reference, False, self._ending)


def _numbers(values: Any) -> list[float]:
    return list(np.asarray(values, float).ravel()[:_MOST_SIGNALS].tolist())


def _kick(env: Env, direction: int) -> Floats | None:
    plant: Any = env.unwrapped
    return flatten(env, plant.kick(direction)) if hasattr(plant, "kick") else None


def _view(env: Env) -> dict[str, Any]:
    plant: Any = env.unwrapped
    scene = plant.scene() if hasattr(plant, "scene") else None
    dt = getattr(plant, "dt", getattr(getattr(plant, "plant", None), "dt", None))
    return {"scene": scene and _plain(scene), "dt": float(dt) if isinstance(dt, Real) else None}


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
    with contextlib.ExitStack() as stack:
        for command, argument in map(str.split, commands):
            try:
                if player is None:
                    tested = stack.enter_context(under_test(Run.open(folder)))
                    player = Player(tested, stack.enter_context(tested.setup.single()))
                answer = player.answer(getattr(player, command)(int(argument)))
            except (Exception, SystemExit) as error:
                answer = orjson.dumps({"error": describe(error).encode(errors="replace").decode()})
            answers.write(answer + b"\n")
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
