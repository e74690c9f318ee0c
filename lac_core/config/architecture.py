"""The networks that a condition trains. Their layers are stated here, and nowhere else.

`trim` is the action in [−1, 1] that holds the target, if there is one. The target's scaled
observation is then 0.
"""

from collections.abc import Sequence

import numpy as np

from lac_core.config.algorithms import traits
from lac_core.config.schema import Settings
from lac_core.networks.layers import (
    Anchored,
    Floats,
    Network,
    Relu,
    Shift,
    Silu,
    Sum,
    SumOfSquares,
    blank_dense,
    perceptron,
)

#: tanh never reaches a trim that lies on the action's limit.
_LARGEST_TRIM = 0.999


def actor_network(
    settings: Settings, obs_size: int, action_size: int, trim: Floats | None = None
) -> Network:
    """From the scaled observation to μ, then log σ unless the actor is deterministic."""
    if not traits(settings.algo).chooses_view:
        return perceptron((obs_size, *settings.actor, 2 * action_size), Relu())
    mu = smooth_network((obs_size, *settings.actor, action_size))
    if trim is None:
        return mu
    at_target = np.arctanh(trim.clip(-_LARGEST_TRIM, _LARGEST_TRIM))
    return Anchored(mu, np.zeros(obs_size, np.float32)), Shift(at_target.astype(np.float32))


def critic_network(
    settings: Settings, obs_size: int, action_size: int, trim: Floats | None = None
) -> Network:
    """From the scaled observation and the action to one value: L, or else Q."""
    sizes, own = (obs_size + action_size, *settings.critic), traits(settings.algo)
    if not own.has_lyapunov:
        return perceptron((*sizes, 1), Relu())
    if not own.chooses_view:
        return (*perceptron(sizes, Relu()), Relu(), SumOfSquares())
    if trim is None:
        return (*smooth_network(sizes), SumOfSquares())
    return Anchored(smooth_network(sizes), np.append(np.zeros(obs_size), trim)), SumOfSquares()


def smooth_network(sizes: Sequence[int]) -> Network:
    """Hidden layers beside a linear path, which alone can be LQR or the root of its cost."""
    return (Sum((perceptron(sizes, Silu()), (blank_dense(sizes[0], sizes[-1]),))),)
