"""A controller from elsewhere: its answers are checked, and held within the plant's limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lac_core.controllers.policy import Floats
from lac_core.errors import UsageError
from lac_core.networks.evaluate import evaluate
from lac_core.networks.layers import into_box
from lac_core.plants.spaces import ActionBox


@dataclass(frozen=True, eq=False)
class Imported:
    name: str
    #: From observations [episode, entry] to actions [episode, entry].
    function: Callable[[Floats], Any]
    actions: ActionBox
    #: Its −1 and 1 stand for the limits of each action.
    acts_in_unit_box: bool

    def reset(self, episodes: int) -> None:
        """It is taken to remember nothing."""

    def act(self, obs: Floats, running: NDArray[np.bool_] | None = None) -> Floats:
        # Its author need not expect what is left in the rows of episodes that are over.
        seen = obs.copy() if running is None else np.where(running[:, None], obs, obs[running][:1])
        rows, box = self._checked(self.function(seen), len(obs)), self.actions.limits()
        return evaluate(into_box(*box), rows) if self.acts_in_unit_box else rows.clip(*box)

    def _checked(self, answer: Any, episodes: int) -> Floats:
        wanted = (episodes, self.actions.size)
        try:
            rows = np.asarray(answer, np.float64)
        except TypeError, ValueError, RuntimeError:
            rows = np.empty(())
        if rows.shape[:1] != wanted[:1] or rows.size != episodes * self.actions.size:
            given = f"shape {list(rows.shape)}" if rows.ndim else type(answer).__name__
            raise UsageError(
                f"{self.name} gives {given} for {episodes} observations, and the plant takes "
                f"actions of shape {list(wanted)}: a row of {wanted[1]} for each observation."
            )
        return rows.reshape(wanted)
