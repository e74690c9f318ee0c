"""What LAC, LATC and SAC share: a Gaussian actor, its temperature, and the order of one update."""

import math
from abc import abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from lac_core.learners import gaussian
from lac_core.learners.kernels.adam import Adam
from lac_core.learners.kernels.buffers import padded
from lac_core.learners.kernels.mlp import Mlp
from lac_core.learners.learner import Batch, Learner


class ActorLoss(NamedTuple):
    """Each tensor is [member, 1, 1]."""

    loss: Tensor
    mean_log_pi: Tensor
    #: With a multiplier, these hold `delta`, on which ℓ steps.
    metrics: dict[str, Tensor]


class SoftLearner(Learner):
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
        self._descend("actor", loss)

        # log β descends −β (mean log π + target entropy), and ℓ descends −ℓΔ.
        entropy = -log_pi.detach()
        torch.mul(beta, entropy - self._target_entropy, out=self._log_beta_grad)
        if self.traits.has_multiplier:
            torch.neg(metrics["delta"], out=self._log_lambda_grad)
        self._optimisers["duals"].step()

        self._move_targets()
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

    def multiplier(self) -> Tensor:
        """λ = exp(min(ℓ, 0)). ℓ itself is not clipped, so λ stays at 1 after a long violation."""
        return torch.exp(self.log_lambda.clamp(max=0))

    def set_rate_factor(self, factor: float) -> None:
        """Scale every learning rate but the multiplier's."""
        super().set_rate_factor(factor)
        rates = [[factor * member.lr_beta, member.lr_lambda] for member in self.members]
        self._optimisers["duals"].rates[:, :2] = torch.tensor(rates)

    def _critic_loss_gradient(self, error: Tensor) -> Tensor:
        """Of ½ mean error², or of Huber's loss, by each fitted value."""
        if self.settings.huber != "none":
            limit = self.settings.huber * error.abs().mean(2, keepdim=True)
            error = error.clamp(-limit, limit)
        return error / error.shape[2]

    def _make_optimisers(self) -> None:
        super()._make_optimisers()
        self.alpha3 = self._per_member(member.alpha3 for member in self.members)
        self._target_entropy = self._per_member(
            -len(self._middle) if member.target_entropy == "auto" else member.target_entropy
            for member in self.members
        )
        # log β and ℓ are the first two columns of one small parameter tensor.
        duals, grads, rates = torch.zeros(3, len(self.members), padded(2), device=self.device)
        self.log_beta, self._log_beta_grad = duals[:, 0, None, None], grads[:, 0, None, None]
        self.log_lambda, self._log_lambda_grad = duals[:, 1, None, None], grads[:, 1, None, None]
        self.log_beta.copy_(self._per_member(math.log(member.beta0) for member in self.members))
        self.log_lambda.copy_(self._per_member(math.log(member.lambda0) for member in self.members))
        self._optimisers["duals"] = Adam(duals, grads, rates)
