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
    Layer,
    Network,
    Relu,
    Shift,
    Silu,
    Sum,
    SumOfSquares,
    Tanh,
    blank_dense,
    perceptron,
)

#: tanh never reaches a trim that lies on the action's limit.
_LARGEST_TRIM = 0.999


def actor_network(
    settings: Settings, obs_size: int, action_size: int, trim: Floats | None = None
) -> Network:
    """From the scaled observation to μ, then log σ unless the actor is deterministic."""
    own = traits(settings.algo)
    if own.has_temperature:
        return perceptron((obs_size, *settings.actor, 2 * action_size), Relu())
    activation = Tanh() if own.needs_model else Silu()
    mu = smooth_network((obs_size, *settings.actor, action_size), activation)
    if trim is None:
        return mu
    at_target = np.arctanh(trim.clip(-_LARGEST_TRIM, _LARGEST_TRIM))
    return Anchored(mu, np.zeros(obs_size, np.float32)), Shift(at_target.astype(np.float32))


def critic_network(
    settings: Settings, obs_size: int, action_size: int, trim: Floats | None = None
) -> Network:
    """From the scaled observation and the action to one value: L, or else Q.

    Through a model, L is of the observation alone.
    """
    own = traits(settings.algo)
    sizes = (obs_size + (action_size if own.has_replay else 0), *settings.critic)
    if not own.has_lyapunov:
        return perceptron((*sizes, 1), Relu())
    if own.has_temperature:
        return (*perceptron(sizes, Relu()), Relu(), SumOfSquares())
    features = smooth_network(sizes, Silu())
    if trim is None:
        return (*features, SumOfSquares())
    return Anchored(features, np.append(np.zeros(obs_size), trim)[: sizes[0]]), SumOfSquares()


def smooth_network(sizes: Sequence[int], activation: Layer) -> Network:
    """Hidden layers beside a linear path, which alone can be LQR or the root of its cost."""
    return (Sum((perceptron(sizes, activation), (blank_dense(sizes[0], sizes[-1]),))),)
