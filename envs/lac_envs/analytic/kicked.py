"""What the built-in models share."""

from typing import ClassVar

import numpy as np

from lac_envs.conventions import Float32, check_direction
from lac_envs.model import Model


class KickedModel(Model):
    #: The state that a kick changes, and by how much: no more than a good controller recovers from.
    kicked: ClassVar[tuple[str, float]]
    lowest_state: ClassVar[float] = -np.inf

    def kick(self, direction: int) -> Float32:
        """Disturb the state once, in direction -1 or 1, and return the new observation."""
        check_direction(direction)
        name, size = self.kicked
        index = [state.name for state in self.states].index(name)
        state = self._episode().state[0]
        state[index] = np.maximum(state[index] + direction * size, self.lowest_state)
        return self.observation()
