"""What LAC, LATC and SAC share: networks, optimisers and the order of one update."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lac_core.config.schema import Settings
from lac_core.config.workload import Workload
from lac_core.controllers.policy import Floats, Network
from lac_core.learners import gaussian
from lac_core.learners.kernels.adam import Adam
from lac_core.learners.kernels.mlp import Mlp, padded


class Batch(NamedTuple):
    """Tensors [member, feature, sample]. Observations are scaled, and actions lie in [−1, 1]."""

    obs: Tensor
    action: Tensor
    cost: Tensor
    next_obs: Tensor
    terminated: Tensor
    finite_target: Tensor
    #: Standard normal draws, [draw, member, action, sample].
    noise: Tensor


class Learner(ABC):
    """A group of members that differ only in their `PER_MEMBER` settings and their seeds."""

    #: The critic's last layer is a ReLU too.
    relu_output: bool
    #: Noise draws that the actor's loss takes; an infinite horizon takes one more, the last.
    actor_draws: int

    def __init__(
        self,
        members: Sequence[Settings],
        obs_size: int,
        action_box: tuple[Floats, Floats],
        rngs: Sequence[np.random.Generator],
        device: torch.device,
    ) -> None:
        self.members, self.device = members, device
        shared, count = members[0], len(members)
        sizes = Workload(shared, obs_size, len(action_box[0]))
        self.infinite = shared.horizon == "inf"
        self.draws = self.actor_draws + self.infinite

        def actor() -> Mlp:
            return Mlp(sizes.actor_sizes, count, device)

        def critic() -> Mlp:
            return Mlp(
                sizes.critic_sizes,
                count,
                device,
                copies=sizes.critics,
                relu_output=self.relu_output,
            )

        self.actor, self.critic = actor(), critic()
        for member, rng in enumerate(rngs):
            self.actor.initialise(member, rng)
            self.critic.initialise(member, rng)
        self.targets: dict[Mlp, Mlp] = {}
        if self.infinite:
            self.targets[self.critic] = critic()
            if shared.algo != "sac":
                self.targets[self.actor] = actor()
        for network, target in self.targets.items():
            target.params.copy_(network.params)

        low, high = (torch.tensor(bound, device=device)[:, None] for bound in action_box)
        self._box = ((high + low) / 2, (high - low) / 2) if shared.critic_actions == "env" else None
        self.alpha3 = self._column(member.alpha3 for member in members)[:, None]
        self.gamma = self._column(member.gamma for member in members)[:, None]
        self._tau = self._column(member.tau for member in members)
        self._target_entropy = self._column(
            -sizes.action_size if member.target_entropy == "auto" else member.target_entropy
            for member in members
        )

        # log β and ℓ are the first two columns of one small parameter tensor.
        duals, dual_grads, dual_rates = torch.zeros(3, count, padded(2), device=device)
        self.log_beta, self.log_lambda = duals[:, 0:1], duals[:, 1:2]
        self.log_beta_grad, self.log_lambda_grad = dual_grads[:, 0:1], dual_grads[:, 1:2]
        self.log_beta.copy_(self._column(math.log(member.beta0) for member in members))
        self.log_lambda.copy_(self._column(math.log(member.lambda0) for member in members))
        self._optimisers = {
            "critic": Adam(self.critic.params, self.critic.grads, torch.zeros_like(self._tau)),
            "actor": Adam(self.actor.params, self.actor.grads, torch.zeros_like(self._tau)),
            "duals": Adam(duals, dual_grads, dual_rates),
        }
        self.set_rate_factor(1.0)

    @abstractmethod
    def value(self, outputs: Tensor) -> Tensor:
        """A critic's value [..., sample] from its network's outputs [..., output, sample]."""

    @abstractmethod
    def next_value(self, batch: Batch, beta: Tensor) -> Tensor:
        """What the infinite-horizon target discounts."""

    @abstractmethod
    def actor_loss(
        self, batch: Batch, fitted: Tensor, beta: Tensor
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """The loss, mean log π and further metrics, each [member, 1].

        `fitted` holds the critics' values of (s, a) from before their step.
        """

    def update(self, batch: Batch) -> dict[str, Tensor]:
        """One update of every member. Returns metrics, each [member, 1]."""
        beta = self.log_beta.exp()
        target = batch.finite_target
        if self.infinite:
            target = batch.cost + self.gamma * (1 - batch.terminated) * self.next_value(batch, beta)

        fitted = self.values(self.critic, batch.obs, batch.action, train=True)
        error = fitted.detach() - target
        # The gradient of ½ mean error², or of Huber's loss, for each critic.
        pull = error
        if (huber := self.members[0].huber) != "none":
            limit = error.abs().mean(2, keepdim=True).mul_(huber)
            pull = error.clamp(-limit, limit)
        fitted.backward(pull / error.shape[2])
        self._optimisers["critic"].step()

        loss, log_pi, metrics = self.actor_loss(batch, fitted.detach(), beta)
        loss.backward(torch.ones_like(loss))
        self._optimisers["actor"].step()

        # The gradient of −β · mean(log π + H̄) with respect to log β.
        entropy = -log_pi.detach()
        torch.mul(beta, entropy - self._target_entropy, out=self.log_beta_grad)
        self._optimisers["duals"].step()

        for network, target_network in self.targets.items():
            target_network.params.lerp_(network.params, self._tau)
        return metrics | {
            "critic_loss": error.square_().mean(2).mean(1, keepdim=True).div_(2),
            "actor_loss": loss.detach(),
            "entropy": entropy,
            "beta": beta,
        }

    def act(
        self, actor: Mlp, obs: Tensor, noise: Tensor, *, train: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Actions in [−1, 1], and their log π as [member, sample]."""
        return gaussian.sample(actor(obs, train=train), noise)

    def values(self, critic: Mlp, obs: Tensor, action: Tensor, *, train: bool = False) -> Tensor:
        """The value that each critic gives, [member, critic, sample]."""
        if self._box:
            action = self._box[0] + self._box[1] * action
        value = self.value(critic(obs, action, train=train))
        return value.view(critic.members, critic.copies, -1)

    def set_rate_factor(self, factor: float) -> None:
        """Scale every learning rate but the multiplier's."""
        rates = torch.tensor(
            [
                [factor * m.lr_critic, factor * m.lr_actor, factor * m.lr_beta, m.lr_lambda]
                for m in self.members
            ]
        )
        self._optimisers["critic"].rates.copy_(rates[:, 0:1])
        self._optimisers["actor"].rates.copy_(rates[:, 1:2])
        self._optimisers["duals"].rates[:, :2] = rates[:, 2:]

    def export(self, network: Mlp, which: int | slice = slice(None)) -> Network:
        """A NumPy copy of a stack of networks, or of one of them."""
        layers = [weights[which].cpu().numpy().mT for weights in network.weights]
        return [(layer[..., :-1, :].copy(), layer[..., -1:, :].copy()) for layer in layers]

    def state(self, member: int) -> dict[str, Floats]:
        return {name: tensor.cpu().numpy() for name, tensor in self._state(member).items()}

    def restore(self, member: int, arrays: Mapping[str, Floats]) -> None:
        for name, tensor in self._state(member).items():
            tensor.copy_(torch.tensor(arrays[name]))

    def _state(self, member: int) -> dict[str, Tensor]:
        state: dict[str, Tensor] = {}
        for name, adam in self._optimisers.items():
            state |= {
                f"{name}.params": adam.params[member],
                f"{name}.adam_mean": adam.mean[member],
                f"{name}.adam_square": adam.square[member],
                f"{name}.adam_count": adam.count.view(1),
            }
        for name, network in (("actor", self.actor), ("critic", self.critic)):
            if network in self.targets:
                state[f"{name}.target"] = self.targets[network].params[member]
        return state

    def _column(self, values: Iterable[float]) -> Tensor:
        return torch.tensor(list(values), dtype=torch.float32, device=self.device)[:, None]
