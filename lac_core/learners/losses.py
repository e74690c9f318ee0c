"""The losses of LAC, LATC and SAC, for a cost that is minimised. See docs/algorithms.md."""

import torch
from torch import Tensor

from lac_core.learners.learner import Batch, Learner


def worst(values: Tensor) -> Tensor:
    """The larger of twin critics' values, as [member, 1, sample]. A cost is feared, not hoped."""
    return values if values.shape[1] == 1 else values.amax(1, keepdim=True)


class Lac(Learner):
    """Lyapunov Actor-Critic (Han et al. 2020). With two critics it is LATC."""

    relu_output = True
    actor_draws = 2

    def value(self, outputs: Tensor) -> Tensor:
        return (outputs * outputs).sum(1)

    def next_value(self, batch: Batch, beta: Tensor) -> Tensor:
        next_action, _ = self.act(self.targets[self.actor], batch.next_obs, batch.noise[-1])
        return worst(self.values(self.targets[self.critic], batch.next_obs, next_action))

    def actor_loss(
        self, batch: Batch, fitted: Tensor, beta: Tensor
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        # One pass of the actor serves both s′, for Δ, and s, for the entropy.
        size = batch.obs.shape[2]
        both = torch.cat([batch.next_obs, batch.obs], dim=2)
        noise = torch.cat([batch.noise[0], batch.noise[1]], dim=2)
        actions, log_pis = self.act(self.actor, both, noise, train=True)
        log_pi = log_pis[:, size:].mean(1, keepdim=True)

        # Δ is the mean of L(s′, a′) − bound. The actor may be held to that bound at s as well.
        states = both if self.members[0].actor_states == "both" else batch.next_obs
        lyapunov = worst(self.values(self.critic, states, actions[:, :, : states.shape[2]]))
        bound = worst(fitted) - self.alpha3 * batch.cost
        excess = (lyapunov.view(len(bound), -1, size) - bound).mean(2)
        multiplier = self.multiplier()
        loss = multiplier * excess.mean(1, keepdim=True) + beta * log_pi

        # The gradient of −ℓΔ.
        delta = excess.detach()[:, :1]
        torch.neg(delta, out=self.log_lambda_grad)
        return loss, log_pi, {"lambda": multiplier, "delta": delta}

    def multiplier(self) -> Tensor:
        """λ = exp(min(ℓ, 0)). ℓ itself is not clipped, so λ stays at 1 after a long violation."""
        return torch.exp(self.log_lambda.clamp(max=0))


class Sac(Learner):
    """Soft Actor-Critic (Haarnoja et al. 2018), with twin critics of cost."""

    relu_output = False
    actor_draws = 1

    def value(self, outputs: Tensor) -> Tensor:
        return outputs

    def next_value(self, batch: Batch, beta: Tensor) -> Tensor:
        next_action, log_pi = self.act(self.actor, batch.next_obs, batch.noise[-1])
        next_q = worst(self.values(self.targets[self.critic], batch.next_obs, next_action))
        return next_q + (beta * log_pi).unsqueeze(1)

    def actor_loss(
        self, batch: Batch, fitted: Tensor, beta: Tensor
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        action, log_pis = self.act(self.actor, batch.obs, batch.noise[0], train=True)
        log_pi = log_pis.mean(1, keepdim=True)
        loss = worst(self.values(self.critic, batch.obs, action)).mean(2) + beta * log_pi
        return loss, log_pi, {}


LEARNERS: dict[str, type[Learner]] = {"lac": Lac, "latc": Lac, "sac": Sac}
