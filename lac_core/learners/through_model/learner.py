"""One member of `lac-model`: its networks, how they start, and one update."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from lac_core.config.architecture import actor_network, critic_network
from lac_core.config.schema import Settings
from lac_core.config.workload import training_episode_steps
from lac_core.learners.kernels.adam import Adam
from lac_core.learners.kernels.mlp import Mlp
from lac_core.learners.through_model import losses
from lac_core.learners.through_model.rollout import ClosedLoop, Rollout, samples
from lac_core.learners.through_model.task import Task
from lac_core.networks.layers import Floats, Normalise
from lac_envs.conventions import Float64

#: No episode pulls harder on the actor than this. An unstable one's pull has no bound.
_STRONGEST_PULL = 10.0
#: The critic's steps in one update, their batch, and the share of L below which errors are plain.
_CRITIC_STEPS, _CRITIC_BATCH, _CRITIC_EPSILON = 3, 256, 1e-4
_LEAST_MULTIPLIER, _CURVATURE_EPISODES = 1e-3, 64
#: In a swing-up decay is demanded only below this share of the usual L. Pumping takes its time.
_AFTER_A_SWING = 0.01


class ModelLac:
    def __init__(self, settings: Settings, task: Task, rng: np.random.Generator) -> None:
        self._settings, self._task, self.rng = settings, task, rng
        self._steps = task.rollout_steps(settings)
        self._last_step = training_episode_steps(settings, task.episode_steps)
        self.multiplier = np.array(settings.lambda0)
        #: Where each episode is, and the steps that it has taken.
        self._x = task.draw_starts(rng, settings.batch_size)
        self._ages = np.zeros(settings.batch_size)
        self._make_networks()
        self._look_at_first_episodes()

    def update(self, rate_factor: float) -> dict[str, float]:
        task, rollout = self._task, self._roll_out()
        cost, danger, error = (
            torch.tensor(part, requires_grad=True)
            for part in (rollout.cost, rollout.danger, task.error(rollout.end))
        )
        lyapunov = self._lyapunov(rollout, cost, error)
        limits = losses.limit_loss(danger, self._settings.basin)
        loss = (losses.cost_loss(lyapunov[0]) + limits).mean()
        metrics = {
            "train_step_cost": float(rollout.cost[rollout.is_live].sum()) / rollout.cost.size
        }
        if task.target:
            is_kept = torch.from_numpy(rollout.danger.max(0) < 0)
            if decay := self._decay(lyapunov[:, is_kept & self._is_quiet()]):
                loss = loss + float(self.multiplier) * decay.loss
                self._move_multiplier(decay.shortfall)
                metrics["delta"] = decay.shortfall
            metrics["lambda"] = float(self.multiplier)
            self._fit_critic(rollout, lyapunov.detach().numpy(), rate_factor)

        # Times the number of episodes, so that each one's pull has a size of its own.
        gradients = torch.autograd.grad(loss * len(self._ages), (cost, danger, error))
        by_mu = self._loop.by_mu(rollout, *(gradient.numpy() for gradient in gradients))
        self._loop.to_weights(rollout, self._limited(by_mu, rollout) / len(self._ages))
        if self._settings.smoothness:
            self._price_curvature(rollout)
        self._optimisers["actor"].rates.copy_(rate_factor * self._actor_rates)
        self._optimisers["actor"].step()
        self._go_on(rollout)
        return metrics

    def state(self) -> dict[str, Floats]:
        """Views, which `restore` writes to. All else follows from the seed."""
        state = {"lambda": self.multiplier, "episode.state": self._x, "episode.ages": self._ages}
        for name, adam in self._optimisers.items():
            parts = {"params": adam.params, "adam_mean": adam.mean, "adam_square": adam.square}
            parts["adam_count"] = adam.count
            state |= {f"{name}.{part}": tensor.numpy() for part, tensor in parts.items()}
        return state

    def restore(self, arrays: Mapping[str, Floats]) -> None:
        for name, array in self.state().items():
            array[...] = arrays[name].reshape(array.shape)

    def _make_networks(self) -> None:
        task, cpu = self._task, torch.device("cpu")
        obs = task.dynamics.observe(self._x, self._ages)
        trim = task.target.unit_action(*task.box) if task.target else None
        described = self._settings, len(obs), task.dynamics.actions, trim
        self.actor = Mlp(actor_network(*described), 1, cpu)
        self.critic = Mlp(critic_network(*described), 1, cpu)
        for network in (self.actor, self.critic):
            network.initialise(0, self.rng)
        self._optimisers = {
            name: Adam(network.params, network.grads, torch.zeros_like(network.params))
            for name, network in (("actor", self.actor), ("critic", self.critic))
        }
        offset = task.target.obs if task.target else obs.mean(1)
        self._start_from_lqr(Normalise(offset.astype(np.float32), np.ones(len(obs), np.float32)))

    def _start_from_lqr(self, scaling: Normalise) -> None:
        """Near the target the actor is then LQR. Without one, it holds the trim or the middle."""
        task, (*_, last, linear) = self._task, self.actor.weights
        self.scaling, self._loop = scaling, ClosedLoop(task.dynamics, self.actor, scaling, task.box)
        last.zero_()
        linear.zero_()
        if task.lqr and task.target:
            low, high = task.box
            slope = (high - low) / 2 * np.maximum(1 - task.target.unit_action(low, high) ** 2, 1e-3)
            gain = -task.lqr.gain * scaling.scale / np.where(slope > 0, slope, np.inf)[:, None]
            linear[0, :, :-1] = torch.from_numpy(gain)

    def _look_at_first_episodes(self) -> None:
        """They give the usual size of each observation, of each action and of L."""
        task, rollout = self._task, self._roll_out()
        is_inside = np.maximum.accumulate(rollout.danger) < 0
        is_inside[0] = True
        offset, reach = self.scaling.offset, np.abs(rollout.obs * is_inside).max(1)
        scale = np.median(reach, axis=1)
        for fallback in (reach.max(1), np.abs(offset), 1.0):
            scale = np.where(scale > 1e-6 * np.abs(offset) + 1e-30, scale, fallback)
        self._start_from_lqr(Normalise(offset, scale.astype(np.float32)))

        #: How far each action's μ usually goes. Steps and pulls are measured by it.
        self._effort = np.ones(task.dynamics.actions)
        if task.lqr:
            self._effort = self.actor.weights[-1][0].norm(dim=1).double().numpy().clip(1e-4, 1)
        if task.needs_a_swing:
            self.actor.weights[-1].zero_()
        rates = self.actor.clone()
        rates.params.fill_(self._settings.lr_actor)
        for weights in rates.weights[-2:]:
            weights *= torch.from_numpy(self._effort).float()[:, None]
        self._actor_rates = rates.params

        cost, error = torch.from_numpy(rollout.cost), torch.from_numpy(task.error(rollout.end))
        #: L at a usual start.
        self.usual = self._lyapunov(rollout, cost, error)[0].abs().median().item() or 1.0
        if task.lqr:
            *_, last, linear = self.critic.weights
            root = (task.lqr.root * self.scaling.scale / math.sqrt(self.usual))[-last.shape[1] :]
            last.zero_()
            linear.zero_()
            linear[0, : len(root), :-1] = torch.from_numpy(root)

    def _roll_out(self) -> Rollout:
        dynamics = self._task.dynamics
        time = (self._ages + np.arange(self._steps)[:, None]) * dynamics.dt
        noise = dynamics.draw_noise(self.rng, self._steps, len(self._ages))
        if dynamics.noise and self._task.target:
            noise[..., self._is_quiet().numpy()] = 0
        return self._loop.roll_out(self._x, time, noise, self._task.is_settled)

    def _is_quiet(self) -> Tensor:
        """Noise hides decay, so every fourth episode runs without it."""
        episodes = torch.arange(len(self._ages))
        return episodes % (4 if self._task.dynamics.noise else 1) == 0

    def _lyapunov(self, rollout: Rollout, cost: Tensor, error: Tensor) -> Tensor:
        ending = (torch.from_numpy(self._task.ending) @ error).square().sum(0)
        excess = (cost - self._task.least_cost) * torch.from_numpy(rollout.is_live)
        return losses.summed_cost(excess, ending)

    def _decay(self, lyapunov: Tensor) -> losses.Decay | None:
        alpha3, steps = self._settings.alpha3, self._task.episode_steps
        highest = _AFTER_A_SWING if self._task.needs_a_swing else math.inf
        return losses.decay(lyapunov / self.usual, alpha3, steps, highest) if alpha3 else None

    def _price_curvature(self, rollout: Rollout) -> None:
        """Where the episodes begin, since a proof's sets are largest there."""
        early = rollout.obs[:, : self._steps // 4 + 1 : self._steps // 32 + 1, :_CURVATURE_EPISODES]
        layers = [weights[0].clone().requires_grad_() for weights in self.actor.weights[:-1]]
        price = self._settings.smoothness * losses.curvature(layers, samples(early)[0])
        pairs = zip(self.actor.weight_grads, torch.autograd.grad(price, layers), strict=False)
        for gradients, added in pairs:
            gradients[0] += added

    def _move_multiplier(self, shortfall: float) -> None:
        moved = self.multiplier * math.exp(self._settings.lr_lambda * max(shortfall, -1))
        self.multiplier[...] = moved.clip(min(_LEAST_MULTIPLIER, self._settings.lambda0), 1)

    @np.errstate(all="ignore")
    def _limited(self, by_mu: Float64, rollout: Rollout) -> Float64:
        by_effort = np.linalg.norm(by_mu * self._effort[:, None, None], axis=0)
        pull = (by_effort * np.linalg.norm(rollout.obs, axis=0)).sum(0)
        return np.where(np.isfinite(pull), by_mu * np.minimum(1, _STRONGEST_PULL / pull), 0)

    def _fit_critic(self, rollout: Rollout, lyapunov: Float64, rate_factor: float) -> None:
        """A network that gives L without the model, for the stored controller."""
        is_kept = (rollout.danger.max(0) < 0) & self._is_quiet().numpy()
        levels = (lyapunov[:-1] / self.usual).clip(0) + _CRITIC_EPSILON
        (known,) = np.nonzero((is_kept & (levels > 2 * _CRITIC_EPSILON)).ravel())
        self._optimisers["critic"].rates.fill_(rate_factor * self._settings.lr_critic)
        obs = rollout.obs.reshape(len(rollout.obs), -1)
        for _ in range(_CRITIC_STEPS if len(known) else 0):
            drawn = self.rng.choice(known, _CRITIC_BATCH)
            fitted = self.critic(samples(obs[:, drawn]), train=True) + _CRITIC_EPSILON
            error = fitted.log() - samples(levels.reshape(1, -1)[:, drawn]).log()
            error.square().mean().backward()
            self._optimisers["critic"].step()

    def _go_on(self, rollout: Rollout) -> None:
        """An episode that is longer than a rollout goes on in the next."""
        self._x[:], self._ages[:] = rollout.end, self._ages + len(rollout.cost)
        is_over = (self._ages >= self._last_step) | (rollout.danger.max(0) >= 0)
        is_over |= self._task.is_settled(self._x)
        if is_over.any():
            self._x[:, is_over] = self._task.draw_starts(self.rng, int(is_over.sum()))
            self._ages[is_over] = 0
