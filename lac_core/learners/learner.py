"""What LAC, LATC and SAC share: networks, optimisers and the order of one update."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lac_core.config.algorithms import traits
from lac_core.config.architecture import actor_network, critic_network
from lac_core.config.schema import Settings
from lac_core.learners import gaussian
from lac_core.learners.kernels.adam import Adam
from lac_core.learners.kernels.buffers import padded
from lac_core.learners.kernels.mlp import Mlp
from lac_core.networks.layers import Floats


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


class ActorLoss(NamedTuple):
    """Each tensor is [member, 1, 1]."""

    loss: Tensor
    mean_log_pi: Tensor
    #: With a multiplier, these hold `delta`, on which ℓ steps.
    metrics: dict[str, Tensor]


class Learner(ABC):
    """A group of members that differ only in their `PER_MEMBER` settings and their seeds."""

    def __init__(
        self,
        members: Sequence[Settings],
        obs_size: int,
        action_box: tuple[Floats, Floats],
        rngs: Sequence[np.random.Generator],
        device: torch.device,
    ) -> None:
        self.members, self.device = members, device
        self.settings, self.traits = members[0], traits(members[0].algo)
        self.infinite = self.settings.horizon == "inf"
        self.draws = self.traits.actor_draws + (1 if self.infinite else 0)

        low, high = (torch.tensor(edge, dtype=torch.float32, device=device) for edge in action_box)
        self._middle, self._half_range = (high + low)[:, None] / 2, (high - low)[:, None] / 2
        action_size = len(low)
        self.alpha3 = self._per_member(member.alpha3 for member in members)
        self.gamma = self._per_member(member.gamma for member in members)
        self._tau = self._per_member(member.tau for member in members).flatten(1)
        self._target_entropy = self._per_member(
            -action_size if member.target_entropy == "auto" else member.target_entropy
            for member in members
        )

        self._make_networks(obs_size, action_size, rngs)
        self._make_optimisers()
        self.set_rate_factor(1.0)

    @abstractmethod
    def future(self, batch: Batch, beta: Tensor) -> Tensor:
        """The value of s′, which the infinite horizon's target discounts."""

    @abstractmethod
    def actor_loss(self, batch: Batch, fitted: Tensor, beta: Tensor) -> ActorLoss:
        """`fitted` holds the critics' values of (s, a) from before their step."""

    def update(self, batch: Batch) -> dict[str, Tensor]:
        """One update of every member. Returns metrics, each [member, 1, 1]."""
        beta = self.log_beta.exp()
        y = batch.finite_target
        if self.infinite:
            y = batch.cost + self.gamma * (1 - batch.terminated) * self.future(batch, beta)

        fitted = self.values(self.critic, batch.obs, batch.action, train=True)
        error = fitted.detach() - y
        fitted.backward(self._critic_loss_gradient(error))
        self._optimisers["critic"].step()

        loss, log_pi, metrics = self.actor_loss(batch, fitted.detach(), beta)
        loss.backward(torch.ones_like(loss))
        self._optimisers["actor"].step()

        # log β descends −β (mean log π + target entropy), and ℓ descends −ℓΔ.
        entropy = -log_pi.detach()
        torch.mul(beta, entropy - self._target_entropy, out=self._log_beta_grad)
        if self.traits.has_multiplier:
            torch.neg(metrics["delta"], out=self._log_lambda_grad)
        self._optimisers["duals"].step()

        for target, network in self._followers.values():
            target.params.lerp_(network.params, self._tau)
        return metrics | {
            "critic_loss": error.square().mean(2, keepdim=True).mean(1, keepdim=True) / 2,
            "actor_loss": loss.detach(),
            "entropy": entropy,
            "beta": beta,
        }

    def sample(
        self, actor: Mlp, obs: Tensor, noise: Tensor, *, train: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Actions in [−1, 1], and their log π as [member, 1, sample]."""
        return gaussian.sample(actor(obs, train=train), noise)

    def values(self, critic: Mlp, obs: Tensor, action: Tensor, *, train: bool = False) -> Tensor:
        """The value that each critic gives, [member, critic, sample]."""
        if self.settings.critic_actions == "env":
            action = self._middle + self._half_range * action
        return critic(obs, action, train=train).view(critic.members, critic.copies, -1)

    def multiplier(self) -> Tensor:
        """λ = exp(min(ℓ, 0)). ℓ itself is not clipped, so λ stays at 1 after a long violation."""
        return torch.exp(self.log_lambda.clamp(max=0))

    def set_rate_factor(self, factor: float) -> None:
        """Scale every learning rate but the multiplier's."""
        rates = torch.tensor(
            [
                [factor * m.lr_critic, factor * m.lr_actor, factor * m.lr_beta, m.lr_lambda]
                for m in self.members
            ]
        )
        critic, actor, duals = rates.split([1, 1, 2], dim=1)
        self._optimisers["critic"].rates.copy_(critic)
        self._optimisers["actor"].rates.copy_(actor)
        self._optimisers["duals"].rates[:, :2] = duals

    def state(self, member: int) -> dict[str, Floats]:
        return {name: tensor.cpu().numpy() for name, tensor in self._state(member).items()}

    def restore(self, member: int, arrays: Mapping[str, Floats]) -> None:
        for name, tensor in self._state(member).items():
            tensor.copy_(torch.tensor(arrays[name]))

    def _critic_loss_gradient(self, error: Tensor) -> Tensor:
        """Of ½ mean error², or of Huber's loss, by each fitted value."""
        if self.settings.huber != "none":
            limit = self.settings.huber * error.abs().mean(2, keepdim=True)
            error = error.clamp(-limit, limit)
        return error / error.shape[2]

    def _make_networks(
        self, obs_size: int, action_size: int, rngs: Sequence[np.random.Generator]
    ) -> None:
        actor = actor_network(self.settings, obs_size, action_size)
        critic = critic_network(self.settings, obs_size, action_size)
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
        # log β and ℓ are the first two columns of one small parameter tensor.
        duals, grads, rates = torch.zeros(3, len(self.members), padded(2), device=self.device)
        self.log_beta, self._log_beta_grad = duals[:, 0, None, None], grads[:, 0, None, None]
        self.log_lambda, self._log_lambda_grad = duals[:, 1, None, None], grads[:, 1, None, None]
        self.log_beta.copy_(self._per_member(math.log(member.beta0) for member in self.members))
        self.log_lambda.copy_(self._per_member(math.log(member.lambda0) for member in self.members))
        self._optimisers = {
            "critic": Adam(self.critic.params, self.critic.grads, torch.zeros_like(self._tau)),
            "actor": Adam(self.actor.params, self.actor.grads, torch.zeros_like(self._tau)),
            "duals": Adam(duals, grads, rates),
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
