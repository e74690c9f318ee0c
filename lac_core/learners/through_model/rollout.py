"""Closed-loop episodes of a Model, and the gradient of any loss on them.

Arrays are [entry, step, episode], with the axes that they lack left out.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lac_core.learners.kernels.mlp import Mlp
from lac_core.learners.through_model.dynamics import COST, DANGER, Dynamics
from lac_core.networks.evaluate import evaluate, folded
from lac_core.networks.layers import Normalise
from lac_envs.conventions import Float64

#: Steps that are differentiated at once, which keeps their arrays in the CPU's cache.
STRETCH = 25
#: An episode runs on past its limits, since it may come back, and is lost at this danger.
_LOST = 1.0
#: It is lost too before a step whose results would overflow in the networks.
_OVERFLOW = 1e15
_LEAST_SLOPE = 0.1


class Rollout(NamedTuple):
    """What each step began with, and what came of it. A lost episode stands still at no cost."""

    time: Float64
    noise: Float64
    state: Float64
    #: Scaled.
    obs: Float64
    #: In [−1, 1].
    action: Float64
    cost: Float64
    danger: Float64
    is_live: NDArray[np.bool_]
    end: Float64


class ClosedLoop:
    """The model under the action `middle` + `half_range` · tanh μ, where the actor gives μ."""

    def __init__(
        self, dynamics: Dynamics, actor: Mlp, scaling: Normalise, box: tuple[Float64, Float64]
    ) -> None:
        self._dynamics, self._actor = dynamics, actor
        self._offset, self._scale = scaling.offset[:, None], scaling.scale[:, None]
        low, high = box[0][:, None], box[1][:, None]
        self._middle, self._half_range = (high + low) / 2, (high - low) / 2

    @np.errstate(all="ignore")
    def roll_out(
        self,
        x: Float64,
        time: Float64,
        noise: Float64,
        is_settled: Callable[[Float64], NDArray[np.bool_]],
    ) -> Rollout:
        """For as many steps as there is noise, or until every episode is lost or has settled."""
        dynamics, mu = self._dynamics, folded(self._actor.network(0))
        steps = []
        is_live = np.ones(x.shape[1], np.bool_)
        for step in range(noise.shape[1]):
            obs = (dynamics.observe(x, time[step]) - self._offset) / self._scale
            action = np.tanh(evaluate(mu, obs.T), dtype=np.float64).T
            result = dynamics.step(x, self._in_box(action), noise[:, step], time[step])
            is_live = is_live & (np.abs(result).max(0) < _OVERFLOW)
            steps.append((x, obs, action, result[COST], result[DANGER], is_live))
            x = np.where(is_live, result[:COST], x)
            is_live = is_live & (result[DANGER] < _LOST)
            if len(steps) % STRETCH == 0 and (is_settled(x) | ~is_live).all():
                break
        state, obs, action, cost, danger, is_live = (
            np.stack(part, axis=-2) for part in zip(*steps, strict=True)
        )
        obs, action, cost = (np.where(is_live, part, 0) for part in (obs, action, cost))
        danger = np.where(is_live, danger, _LOST)
        given = time[: len(steps)], noise[:, : len(steps)]
        return Rollout(*given, state, obs, action, cost, danger, is_live, x)

    @np.errstate(all="ignore")
    def by_mu(
        self, rollout: Rollout, by_cost: Float64, by_danger: Float64, by_end: Float64
    ) -> Float64:
        """A loss's gradient by each step's μ, from its gradients by the rollout's results."""
        states = self._dynamics.states
        by_action = np.zeros_like(rollout.action)
        by_result = np.empty((states + 2, by_end.shape[1]))
        by_result[:states] = by_end
        for stretch in reversed(list(_stretches(rollout))):
            result_by_state, result_by_action = self._jacobians(rollout, stretch)
            for place, step in reversed(list(enumerate(range(stretch.start, stretch.stop)))):
                by_result[COST], by_result[DANGER] = by_cost[step], by_danger[step]
                by_action[:, step] = np.einsum(
                    "are,re->ae", result_by_action[:, :, place], by_result
                )
                by_state = np.einsum("sre,re->se", result_by_state[:, :, place], by_result)
                by_result[:states] = by_state
        # An action that is saturated the wrong way keeps a slope, so that it can come back.
        slope = 1 - rollout.action**2
        pulls_inwards = by_action * rollout.action > 0
        by_mu: Float64 = by_action * np.maximum(slope, _LEAST_SLOPE * pulls_inwards)
        return by_mu

    def to_weights(self, rollout: Rollout, by_mu: Float64) -> None:
        """Set the actor's `grads`."""
        total = torch.zeros_like(self._actor.grads)
        for stretch in _stretches(rollout):
            mu = self._actor(samples(rollout.obs[:, stretch]), train=True)
            mu.backward(samples(by_mu[:, stretch]))
            total += self._actor.grads
        self._actor.grads.copy_(total)

    def _jacobians(self, rollout: Rollout, stretch: slice) -> tuple[Float64, Float64]:
        """Of the closed loop's steps: [state, result, step, episode] and [action, result, …]."""
        dynamics, n = self._dynamics, self._dynamics.states
        x, action, noise = (
            part[:, stretch].reshape(len(part), -1)
            for part in (rollout.state, rollout.action, rollout.noise)
        )
        time, is_live = rollout.time[stretch].ravel(), rollout.is_live[stretch].ravel()
        plant = dynamics.step_jacobian(x, self._in_box(action), noise, time)
        by_action = plant[n:] * self._half_range[:, None]
        seen = dynamics.observation_jacobian(x, time) / self._scale
        feedback = np.einsum("sok,aok->sak", seen, self._mu_by_obs(rollout.obs[:, stretch]))
        by_state = plant[:n] + np.einsum("sak,ark->srk", feedback * (1 - action**2), by_action)
        by_state[..., ~is_live], by_action[..., ~is_live] = np.eye(n, n + 2)[..., None], 0
        shape = -1, n + 2, *rollout.time[stretch].shape
        return by_state.reshape(shape), by_action.reshape(shape)

    def _mu_by_obs(self, obs: Float64) -> Float64:
        """[action, observation, sample]"""
        given = samples(obs).requires_grad_()
        mu = self._actor(given)
        units = torch.eye(mu.shape[1])[:, None, :, None].expand(-1, *mu.shape)
        rows = [torch.autograd.grad(mu, given, unit, retain_graph=True)[0] for unit in units]
        return torch.cat(rows).double().numpy()

    def _in_box(self, action: Float64) -> Float64:
        return self._middle + self._half_range * action


def samples(values: Float64) -> Tensor:
    """As the networks take them: [1, entry, sample]."""
    return torch.from_numpy(values.astype(np.float32)).reshape(1, len(values), -1)


def _stretches(rollout: Rollout) -> Iterator[slice]:
    steps = len(rollout.cost)
    return (slice(first, min(first + STRETCH, steps)) for first in range(0, steps, STRETCH))
