"""The share of a test's steps on which the Lyapunov function falls."""

import math

import numpy as np

from lac_core.plants.batch import Flags, Floats
from lac_core.plants.episodes import Controller, Function

#: A step is lost in rounding if L is below this share of its mean at the starts, or if it changes
#: by less than this share of itself.
ROUNDING = 1e-6
#: L is computed for about this many of a member's observations at once.
_ROWS = 256


class CountingFalls:
    """A controller that acts as the given one does, and watches L.

    `lyapunov` maps observations [member, row, entry] to L [member, row]. Slots go by member.
    """

    def __init__(self, controller: Controller, lyapunov: Function, members: int) -> None:
        self._controller, self._lyapunov, self._members = controller, lyapunov, members
        self._counted, self._fell = np.zeros((2, members), np.int64)
        self._waiting: list[tuple[Floats, Flags]] = []
        self._latest: Floats | None = None

    def reset(self, episodes: int) -> None:
        self._count()
        self._latest, self._steps = None, math.ceil(_ROWS * self._members / episodes)
        self._controller.reset(episodes)

    def act(self, obs: Floats, running: Flags | None = None) -> Floats:
        is_running = np.ones(len(obs), np.bool_) if running is None else running.copy()
        self._waiting.append((obs.copy(), is_running))
        if len(self._waiting) == self._steps:
            self._count()
        return self._controller.act(obs, running)

    def shares(self) -> list[float | None]:
        """Each member's. None if no step stood out from rounding."""
        self._count()
        pairs = zip(self._fell.tolist(), self._counted.tolist(), strict=True)
        return [fell / counted if counted else None for fell, counted in pairs]

    # Episodes that are over may hold anything.
    @np.errstate(all="ignore")
    def _count(self) -> None:
        if not self._waiting:
            return
        # Every call of L has one size, so that a member's rounding does not depend on the others.
        unused = self._waiting[-1][0], np.zeros_like(self._waiting[-1][1])
        steps = self._waiting + [unused] * (self._steps - len(self._waiting))
        obs, running = (np.stack(part, axis=1) for part in zip(*steps, strict=True))
        # [member, episode, step]
        running = running.reshape(self._members, -1, self._steps)
        values = self._lyapunov(obs.reshape(self._members, -1, obs.shape[2])).reshape(running.shape)
        if self._latest is None:
            self._latest = values[..., :1]
            self._least = ROUNDING * self._latest.mean(axis=1, keepdims=True)
        before = np.concatenate([self._latest, values[..., :-1]], axis=2)
        counted = running & (before > self._least) & (np.abs(values - before) > ROUNDING * before)
        self._counted += counted.sum(axis=(1, 2))
        self._fell += (counted & (values < before)).sum(axis=(1, 2))
        self._latest, self._waiting = values[..., -1:], []
