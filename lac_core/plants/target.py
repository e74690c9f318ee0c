"""Where a Model is meant to rest, as its controller sees it."""

from typing import NamedTuple

import numpy as np

from lac_core.plants.batch import Floats, bare
from lac_core.plants.make import Env
from lac_envs.model import Model
from lac_envs.modelling.errors import ModelError

_STARTS = 16
#: Shares of the way from the target to a start, at which the cost is compared with the target's.
_SHARES = (1.0, 0.1, 0.01)


class Target(NamedTuple):
    """A flat observation, and the action that holds it, in the plant's units."""

    obs: Floats
    action: Floats

    def unit_action(self, low: Floats, high: Floats) -> Floats:
        """In [−1, 1], which stands for the box."""
        half_range = (high - low) / 2
        share: Floats = (self.action - low) / np.where(half_range > 0, half_range, 1)
        return share - 1


def model_target(env: Env) -> Target | None:
    """None for a black box, and for a Model that tracks, cannot rest, or is cheaper elsewhere."""
    model = bare(env)
    if not isinstance(model, Model) or model.tracks:
        return None
    model = model.variant()
    try:
        state, action = model.trim()
        # A State's target is 0 unless it is given, whatever a Model's own cost asks for.
        if not _is_cheapest(model, state, action):
            return None
    except ModelError, ArithmeticError, ValueError:
        return None
    model.reset(seed=0)
    model.state = state
    return Target(model.observation(), action)


@np.errstate(all="ignore")
def _is_cheapest(model: Model, state: Floats, action: Floats) -> bool:
    rng = np.random.default_rng(0)
    starts = [np.asarray(model.draw_start(rng)) for _ in range(_STARTS)]
    others = [state + share * (start - state) for start in starts for share in _SHARES]
    excess = np.array([model.cost_at(x, action) for x in others]) - model.cost_at(state, action)
    return not (excess < -1e-6 * np.nanmax(excess)).any()
