"""Single starts in floating point, which show where to look. They prove nothing."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lac_core.evidence.certificate.loop import Loop
from lac_core.networks.evaluate import evaluate, folded
from lac_envs.conventions import Flags, Float64
from lac_envs.modelling.equations import wrap
from lac_envs.modelling.program import Program

_MOST_CORNERS = 256


class Fates(NamedTuple):
    """For each start."""

    arrives: Flags
    fails: Flags
    #: The step at which it did either, or was given up.
    steps: NDArray[np.intp]
    ends: Float64


class Simulation:
    """Points are [point, state and then parameter]. None is followed past the `deadline`."""

    def __init__(self, loop: Loop, wraps: tuple[bool, ...], deadline: float = math.inf) -> None:
        self._deadline = deadline
        graph, self.loop, self.wraps = loop.graph, loop, np.array(wraps)
        point = *graph.state, *graph.parameters
        self._observe = Program.of(point, graph.observation).on_arrays()
        results = *graph.next_state, graph.failed
        self._step = Program.of((*point, *graph.action), results).on_arrays()
        self._network = folded(loop.network)

    @np.errstate(all="ignore")
    def step(self, points: Float64) -> tuple[Float64, Flags]:
        """The next points, and which of them have failed."""
        columns, (low, high) = list(points.T), self.loop.limits
        observations = np.stack(np.broadcast_arrays(*self._observe(columns), columns[0])[:-1], 1)
        *states, failed = self._step([*columns, *evaluate(self._network, observations).T])
        after = points.copy()
        for index, values in enumerate(states):
            after[:, index] = values
        x = after[:, : len(states)]
        return after, ~((x >= low) & (x <= high) & np.isfinite(x)).all(1) | (failed != 0)

    def errors(self, points: Float64, centre: Float64) -> Float64:
        """Of the states, but for whole turns."""
        errors = points[..., : len(centre)] - centre
        return np.where(self.wraps, wrap(errors), errors) if self.wraps.any() else errors

    def follow(
        self, points: Float64, goal: Float64 | None, steps: int, fates: Fates | None = None
    ) -> Iterator[tuple[NDArray[np.intp], Float64]]:
        """At each step, the rows that are still under way and their points."""
        rows = np.arange(len(points))
        for step in range(1, steps + 1):
            yield rows, points
            points, fails = self.step(points)
            arrives = np.zeros_like(fails)
            if goal is not None:
                with np.errstate(invalid="ignore"):
                    errors = np.abs(self.errors(points, goal.mean(0)))
                arrives = (errors <= (goal[1] - goal[0]) / 2).all(1) & ~fails
            is_last = step == steps or time.monotonic() > self._deadline
            if (ends := fails | arrives | is_last).any():
                if fates:
                    done = rows[ends]
                    fates.arrives[done], fates.fails[done] = arrives[ends], fails[ends]
                    fates.steps[done], fates.ends[done] = step, points[ends]
                rows, points = rows[~ends], points[~ends]
            if not len(rows):
                return

    def fates(self, points: Float64, goal: Float64 | None, steps: int) -> Fates:
        flags = np.zeros((2, len(points)), np.bool_)
        fates = Fates(flags[0], flags[1], np.zeros(len(points), np.intp), points.copy())
        for _ in self.follow(points, goal, steps, fates):
            pass
        return fates

    def draw(self, box: Float64, count: int, rng: np.random.Generator) -> Float64:
        """Uniformly from a box of states, and from the parameters' intervals."""
        low, high = np.hstack([box, self.loop.uncertain])
        points: Float64 = rng.uniform(low, high, (count, len(low))).clip(low, high)
        return points

    def corners(self, box: Float64, rng: np.random.Generator) -> Float64:
        low, high = np.hstack([box, self.loop.uncertain])
        if 2 ** len(low) > _MOST_CORNERS:
            some: Float64 = np.where(rng.random((_MOST_CORNERS, len(low))) < 0.5, low, high)
            return some
        return np.array(list(itertools.product(*zip(low, high, strict=True))))
