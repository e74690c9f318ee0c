"""Go between Gymnasium's spaces and flat rows, and describe those spaces as plain data."""

from typing import Any

import numpy as np
from gymnasium import Env, spaces

from lac_core.networks.layers import Floats, rounded_inwards
from lac_core.plants.spaces import ActionBox, Choices, Either, Named, Numbers, Ordered, Space, Text


def flatten(env: Env[Any, Any], obs: Any) -> Floats:
    """The row that networks are trained on."""
    space = env.observation_space
    # Gymnasium would round a Box's observation to the declared dtype, integers included.
    flat = obs if isinstance(space, spaces.Box) else spaces.flatten(space, obs)
    return np.array(flat, np.float32).reshape(-1)


def as_action(env: Env[Any, Any], row: Floats) -> Any:
    """A flat action in the plant's shape and dtype. A disturbance may take it past a limit."""
    box: Any = env.action_space
    action = row.astype(box.dtype).reshape(box.shape)
    if box.dtype.itemsize > row.dtype.itemsize:
        # The limit 0.1 is 0.10000000149 in float32. Take back what only rounding has added.
        within = np.minimum(np.maximum(action, box.low), box.high)
        np.copyto(action, within, where=within.astype(row.dtype) == action)
    return action


def describe_observations(space: spaces.Space[Any]) -> Space:
    # Training rounds a Box to its declared dtype only where it is a part of another space.
    return Numbers(_integers(space.shape)) if isinstance(space, spaces.Box) else _describe(space)


def describe_actions(box: spaces.Box) -> ActionBox:
    low, high = rounded_inwards(np.ravel(box.low), np.ravel(box.high), np.float64)
    return ActionBox(_integers(box.shape), low.tolist(), high.tolist(), np.dtype(box.dtype).name)


def _describe(space: spaces.Space[Any]) -> Space:
    match space:
        case spaces.Box() | spaces.MultiBinary():
            return Numbers(_integers(space.shape), np.dtype(space.dtype).name)
        case spaces.Discrete():
            return Choices([], _integers(space.n), _integers(space.start))
        case spaces.MultiDiscrete():
            return Choices(_integers(space.shape), _integers(space.nvec), _integers(space.start))
        case spaces.Dict():
            parts = space.spaces
            return Named([str(key) for key in parts], [_describe(part) for part in parts.values()])
        case spaces.Tuple():
            return Ordered([_describe(part) for part in space.spaces])
        case spaces.OneOf():
            return Either([_describe(part) for part in space.spaces])
        case spaces.Text():
            return Text(space.max_length, "".join(space.character_list))
    # Only its own code can flatten a space of the user's own kind, and a policy runs none.
    return Numbers([int(spaces.flatdim(space))])


def _integers(values: Any) -> list[int]:
    return [int(value) for value in np.ravel(values)]
