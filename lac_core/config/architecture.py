"""The networks that a condition trains. Their layers are stated here, and nowhere else."""

from lac_core.config.algorithms import traits
from lac_core.config.schema import Settings
from lac_core.networks.layers import Network, Relu, SumOfSquares, perceptron


def actor_network(settings: Settings, obs_size: int, action_size: int) -> Network:
    """From the scaled observation to μ, then log σ."""
    return perceptron((obs_size, *settings.actor, 2 * action_size), Relu())


def critic_network(settings: Settings, obs_size: int, action_size: int) -> Network:
    """From the scaled observation and the action to one value: L, or else Q."""
    sizes = (obs_size + action_size, *settings.critic)
    if traits(settings.algo).has_lyapunov:
        return (*perceptron(sizes, Relu()), Relu(), SumOfSquares())
    return perceptron((*sizes, 1), Relu())
