"""Read a model's state off its observation."""

from typing import Any

import casadi
import numpy as np

from lac_core.controllers.planning.symbolic import symbol
from lac_core.errors import UsageError
from lac_envs import Model
from lac_envs.conventions import Float64
from lac_envs.modelling.equations import wrap
from lac_envs.modelling.graph import Node
from lac_envs.modelling.trim import usual_sizes


class StateRecovery:
    """Angles come from a cosine and a sine, and the rest from entries that are affine in x."""

    def __init__(self, model: Model, observe: Any) -> None:
        graph, n = model.graph(), len(model.states)
        entries = {
            (term.operation, *term.arguments): index
            for index, term in enumerate(graph.observation)
            if isinstance(term, Node)
        }
        #: For each angle, where its sine and cosine are.
        self._angles = {
            index: (entries["sin", state], entries["cos", state])
            for index, state in enumerate(graph.state)
            if ("sin", state) in entries and ("cos", state) in entries
        }
        x, t = symbol("x", n), symbol("t")
        seen = observe(x, t)
        slopes = casadi.jacobian(seen, x)
        # A step or a sign has a constant slope too, so the line must also fit.
        self._size = usual_sizes(model.states)
        constant = [row for row in range(seen.numel()) if not casadi.depends_on(slopes[row, :], x)]
        self._affine = [row for row in constant if self._is_line(seen[row], slopes[row, :], x, t)]
        self._line = casadi.Function("line", [x, t], [seen, slopes])
        self._refuse_if_hidden(model)

    def __call__(self, observation: Float64, time: float, expected: Float64) -> Float64:
        """An angle gets as many whole turns as bring it nearest to the `expected` state's."""
        offsets, slopes = self._equations(time)
        angles = [
            expected[index] + wrap(np.arctan2(*observation[list(pair)]) - expected[index])
            for index, pair in self._angles.items()
        ]
        values = np.concatenate([observation[self._affine] - offsets, angles])
        lengths = np.linalg.norm(slopes, axis=1).clip(min=1e-300)
        state: Float64 = np.linalg.pinv(slopes / lengths[:, None]) @ (values / lengths) * self._size
        return state

    def _is_line(self, entry: Any, slope: Any, x: Any, t: Any) -> bool:
        remainder = casadi.Function("remainder", [x, t], [entry - slope @ x, entry])
        points = np.random.default_rng(0).normal(0, 3, (8, len(self._size))) * self._size
        rest, values = (np.array(part) for part in remainder(points.T, 0.0))
        return bool(np.ptp(rest) <= 1e-9 * np.abs(values).max())

    def _equations(self, time: float) -> tuple[Float64, Float64]:
        """The affine entries at x = 0; and their slopes, then the angles', by x in usual sizes."""
        offsets, slopes = (np.array(part) for part in self._line(np.zeros(len(self._size)), time))
        rows = np.vstack([slopes[self._affine], np.eye(len(self._size))[list(self._angles)]])
        return offsets[self._affine, 0], rows * self._size

    def _refuse_if_hidden(self, model: Model) -> None:
        slopes = self._equations(0.0)[1]
        slopes /= np.linalg.norm(slopes, axis=1, keepdims=True).clip(min=1e-300)
        seen_share = np.diag(np.linalg.pinv(slopes) @ slopes)
        pairs = zip(model.states, seen_share, strict=True)
        if hidden := [state.name for state, share in pairs if share < 1 - 1e-6]:
            raise UsageError(
                f"MPC needs the whole state, and the observation of {type(model).__name__} does "
                f"not give {', '.join(hidden)}. Observe each state as it is, scaled or shifted, or "
                "an angle as its cosine and sine."
            )
