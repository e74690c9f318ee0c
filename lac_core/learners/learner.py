"""What all learners share: an actor, critics, their optimisers and their target networks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lac_core.config.algorithms import traits
from lac_core.config.architecture import actor_network, critic_network
from lac_core.config.schema import Settings
from lac_core.learners.kernels.adam import Adam
from lac_core.learners.kernels.mlp import Mlp
from lac_core.networks.layers import Floats, Network


class Batch(NamedTuple):
    """Tensors [member, feature, sample]. Observations are scaled, and actions lie in [−1, 1]."""

    obs: Tensor
    action: Tensor
    cost: Tensor
    next_obs: Tensor
    terminated: Tensor
    finite_target: Tensor
    #: Standard normal draws, [draw, member, action, sample]. The infinite horizon takes the last.
    noise: Tensor


def mean(values: Tensor) -> Tensor:
    """Over each member's batch."""
    return values.mean(2, keepdim=True)


def _suited_tau(gamma: float) -> float:
    """A cost should pass back over the whole view in a thousand updates. Faster is less stable."""
    return min(max(1e-3 / max(1 - gamma, 1e-9), 0.03), 0.2)


class Learner(ABC):
    """A group of members that differ only in their `PER_MEMBER` settings and their seeds.

    `trim` is the action in [−1, 1] that holds the target, for a learner that builds that in.
    """

    def __init__(
        self,
        members: Sequence[Settings],
        obs_size: int,
        action_box: tuple[Floats, Floats],
        rngs: Sequence[np.random.Generator],
        device: torch.device,
        trim: Floats | None = None,
    ) -> None:
        self.members, self.device = members, device
        self.settings, self.traits = members[0], traits(members[0].algo)
        self.infinite = self.settings.is_discounted
        self.draws = self.traits.actor_draws
        self.draws += 1 if self.infinite and self.draws else 0
        self.critics_see_env_units = self.settings.in_use().get("critic_actions") == "env"

        low, high = (torch.tensor(edge, dtype=torch.float32, device=device) for edge in action_box)
        self._middle, self._half_range = (high + low)[:, None] / 2, (high - low)[:, None] / 2
        self.gamma = torch.zeros(len(members), 1, 1, device=device)
        self._tau = torch.zeros(len(members), 1, device=device)
        self.set_discounts([float(member.gamma) for member in members])

        self._make_networks(*self._architectures(obs_size, len(low), trim), rngs)
        self._make_optimisers()
        self.set_rate_factor(1.0)

    @abstractmethod
    def update(self, batch: Batch) -> dict[str, Tensor]:
        """One update of every member. Returns metrics, each [member, 1, 1]."""

    def values(self, critic: Mlp, obs: Tensor, action: Tensor, *, train: bool = False) -> Tensor:
        """The value that each critic gives, [member, critic, sample]."""
        if self.critics_see_env_units:
            action = self._middle + self._half_range * action
        return critic(obs, action, train=train).view(critic.members, critic.copies, -1)

    def lyapunov(self, obs: Tensor) -> Tensor:
        """L(s, tanh μ(s)) as [member, sample]: the larger, if there are two critics."""
        action = self.actor(obs)[:, : len(self._middle)].tanh()
        return self.values(self.critic, obs, action).amax(1)

    def set_discounts(self, gammas: Sequence[float]) -> None:
        """Each member's γ, and with it the rate of its target networks if that is auto."""
        taus = [
            _suited_tau(gamma) if member.tau == "auto" else member.tau
            for member, gamma in zip(self.members, gammas, strict=True)
        ]
        self.gamma.copy_(self._per_member(gammas))
        self._tau.copy_(self._per_member(taus).flatten(1))

    def set_rate_factor(self, factor: float) -> None:
        """Scale the learning rates."""
        rates = [[factor * member.lr_critic, factor * member.lr_actor] for member in self.members]
        critic, actor = torch.tensor(rates).split(1, dim=1)
        self._optimisers["critic"].rates.copy_(critic)
        self._optimisers["actor"].rates.copy_(actor)

    def state(self, member: int) -> dict[str, Floats]:
        return {name: tensor.cpu().numpy() for name, tensor in self._state(member).items()}

    def restore(self, member: int, arrays: Mapping[str, Floats]) -> None:
        for name, tensor in self._state(member).items():
            tensor.copy_(torch.tensor(arrays[name]))

    def _descend(self, network: str, loss: Tensor) -> None:
        """One step of the actor or the critic, on each member's own loss."""
        loss.backward(torch.ones_like(loss))
        self._optimisers[network].step()

    def _move_targets(self) -> None:
        for target, network in self._followers.values():
            target.params.lerp_(network.params, self._tau)

    def _architectures(
        self, obs_size: int, action_size: int, trim: Floats | None
    ) -> tuple[Network, Network]:
        described = self.settings, obs_size, action_size, trim
        return actor_network(*described), critic_network(*described)

    def _make_networks(
        self, actor: Network, critic: Network, rngs: Sequence[np.random.Generator]
    ) -> None:
        self.actor = Mlp(actor, len(self.members), self.device)
        self.critic = Mlp(critic, len(self.members), self.device, copies=self.traits.critics)
        for member, rng in enumerate(rngs):
            self.actor.initialise(member, rng)
            self.critic.initialise(member, rng)

        #: Each target network, with the network that it follows.
        self._followers: dict[str, tuple[Mlp, Mlp]] = {}
        if self.infinite and self.traits.has_target_actor:
            self.target_actor = self.actor.clone()
            self._followers["actor"] = self.target_actor, self.actor
        if self.infinite:
            self.target_critic = self.critic.clone()
            self._followers["critic"] = self.target_critic, self.critic

    def _make_optimisers(self) -> None:
        self._optimisers = {
            "critic": Adam(self.critic.params, self.critic.grads, torch.zeros_like(self._tau)),
            "actor": Adam(self.actor.params, self.actor.grads, torch.zeros_like(self._tau)),
        }

    def _state(self, member: int) -> dict[str, Tensor]:
        state: dict[str, Tensor] = {}
        for name, adam in self._optimisers.items():
            state |= {
                f"{name}.params": adam.params[member],
                f"{name}.adam_mean": adam.mean[member],
                f"{name}.adam_square": adam.square[member],
                f"{name}.adam_count": adam.count.view(1),
            }
        for name, (target, _) in self._followers.items():
            state[f"{name}.target"] = target.params[member]
        return state

    def _per_member(self, values: Iterable[float]) -> Tensor:
        return torch.tensor(list(values), dtype=torch.float32, device=self.device).view(-1, 1, 1)
