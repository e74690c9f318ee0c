"""`lac-log`: a deterministic actor, and a Lyapunov critic whose errors are relative.

See docs/learning.md. Tensors are [member, feature, sample].
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lac_core.learners.learner import Batch, Learner, mean
from lac_core.networks.layers import Network

#: Below this L, errors count as they are. Costs are scaled so that a usual L is about 3.
EPSILON = 1e-3
#: The price of μ², which keeps tanh from saturating so far that no gradient is left.
SATURATION_PRICE = 1e-4


class LogLac(Learner):
    def update(self, batch: Batch) -> dict[str, Tensor]:
        next_action = self.actor(batch.next_obs).tanh()
        next_l = self.values(self.target_critic, batch.next_obs, next_action)
        # The replay's target is the cost, and the price of what follows if the episode ended.
        y = batch.finite_target + self.gamma * (1 - batch.terminated) * next_l

        fitted = self.values(self.critic, batch.obs, batch.action, train=True)
        error = self._level(fitted) - self._level(y)
        critic_loss = mean(error * error) / 2
        self._descend("critic", critic_loss)

        mu = self.actor(batch.obs, train=True)
        action = _Tanh.apply(mu)
        prices = SATURATION_PRICE * (mu * mu)
        if caution := self.settings.caution:
            prices = prices + caution * (action - batch.action).square()
        present_l = self.values(self.critic, batch.obs, action)
        actor_loss = mean(self._level(present_l) + prices.sum(1, keepdim=True))
        self._descend("actor", actor_loss)

        self._move_targets()
        return {"critic_loss": critic_loss.detach(), "actor_loss": actor_loss.detach()}

    def _make_networks(
        self, actor: Network, critic: Network, rngs: Sequence[np.random.Generator]
    ) -> None:
        super()._make_networks(actor, critic, rngs)
        # The last layer and the linear path start small, so the first actions are near the trim.
        for weights in self.actor.weights[-2:]:
            weights.mul_(0.1)

    def _level(self, value: Tensor) -> Tensor:
        """The scale on which errors are measured."""
        return (value + EPSILON).log()


class _Tanh(torch.autograd.Function):
    # Autograd's own gradient of tanh rounds by an element's place, and so by a member's group.

    @staticmethod
    def forward(ctx: Any, mu: Tensor) -> Tensor:
        ctx.save_for_backward(action := mu.tanh())
        return action

    @staticmethod
    def backward(ctx: Any, to_action: Tensor) -> Tensor:
        (action,) = ctx.saved_tensors
        to_mu: Tensor = (1 - action.square()) * to_action
        return to_mu
