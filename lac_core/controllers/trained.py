"""Join a trained actor and its critics into a policy."""

from collections.abc import Sequence

from lac_core.controllers.policy import Policy
from lac_core.networks.layers import Dense, Join, Largest, Network, Normalise, Tanh, into_box
from lac_core.plants.spaces import ActionBox, Space


def trained_policy(
    scaling: Normalise,
    actor: Network,
    critics: Sequence[Network],
    observations: Space,
    actions: ActionBox,
    *,
    critics_see_env_units: bool,
) -> Policy:
    """The actor gives μ first. Each critic gives L of the scaled observation and the action."""
    unit_action = (*_mean(actor, actions.size), Tanh())
    action = (*unit_action, *into_box(*actions.limits()))
    if not critics:
        return Policy((scaling, *action), observations, actions)
    obs_and_action = Join(((), action if critics_see_env_units else unit_action))
    lyapunov = (scaling, obs_and_action, Largest(tuple(critics)))
    return Policy((scaling, *action), observations, actions, lyapunov)


def _mean(actor: Network, size: int) -> Network:
    """A Gaussian actor's last layer gives log σ too."""
    *hidden, heads = actor
    if not isinstance(heads, Dense):
        return actor
    return *hidden, Dense(heads.weights[:, :size].copy(), heads.biases[:size].copy())
