"""The losses of LAC, LATC and SAC, for a cost that is minimised. See docs/algorithms.md.

A quantity of the transitions is [member, 1, sample], and one of the batch [member, 1, 1].
"""

import torch
from torch import Tensor

from lac_core.learners.learner import Batch, Learner, mean
from lac_core.learners.log_lac import LogLac
from lac_core.learners.soft import ActorLoss, SoftLearner


def worst(values: Tensor) -> Tensor:
    """The larger of twin critics' values, since they estimate a cost."""
    return values if values.shape[1] == 1 else values.amax(1, keepdim=True)


class Lac(SoftLearner):
    """Lyapunov Actor-Critic (Han et al. 2020). With two critics it is LATC."""

    def future(self, batch: Batch, beta: Tensor) -> Tensor:
        next_action, _ = self.sample(self.target_actor, batch.next_obs, batch.noise[-1])
        return worst(self.values(self.target_critic, batch.next_obs, next_action))

    def actor_loss(self, batch: Batch, fitted: Tensor, beta: Tensor) -> ActorLoss:
        # One pass of the actor serves s′, for Δ, and s, for the entropy.
        both_obs = torch.cat([batch.next_obs, batch.obs], dim=2)
        both_noise = torch.cat([batch.noise[0], batch.noise[1]], dim=2)
        both_actions, both_log_pi = self.sample(self.actor, both_obs, both_noise, train=True)
        size = batch.obs.shape[2]
        next_action, log_pi = both_actions[..., :size], mean(both_log_pi[..., size:])

        # Stability asks that L(s′, a′) ≤ L(s, a) − α₃c, and Δ is the mean excess.
        bound = worst(fitted) - self.alpha3 * batch.cost
        if self.settings.actor_states == "next":
            next_l = worst(self.values(self.critic, batch.next_obs, next_action))
            excess = delta = mean(next_l - bound)
        else:
            both_l = worst(self.values(self.critic, both_obs, both_actions))
            next_l, present_l = both_l.chunk(2, dim=2)
            delta = mean(next_l - bound)
            excess = (delta + mean(present_l - bound)) / 2

        multiplier = self.multiplier()
        loss = multiplier * excess + beta * log_pi
        return ActorLoss(loss, log_pi, {"lambda": multiplier, "delta": delta.detach()})


class Sac(SoftLearner):
    """Soft Actor-Critic (Haarnoja et al. 2018), with twin critics of cost."""

    def future(self, batch: Batch, beta: Tensor) -> Tensor:
        next_action, log_pi = self.sample(self.actor, batch.next_obs, batch.noise[-1])
        next_q = worst(self.values(self.target_critic, batch.next_obs, next_action))
        return next_q + beta * log_pi

    def actor_loss(self, batch: Batch, fitted: Tensor, beta: Tensor) -> ActorLoss:
        action, each_log_pi = self.sample(self.actor, batch.obs, batch.noise[0], train=True)
        log_pi = mean(each_log_pi)
        q = worst(self.values(self.critic, batch.obs, action))
        return ActorLoss(mean(q) + beta * log_pi, log_pi, {})


LEARNERS: dict[str, type[Learner]] = {"lac": Lac, "latc": Lac, "sac": Sac, "lac-log": LogLac}
