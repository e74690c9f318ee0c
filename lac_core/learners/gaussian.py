"""The actor's distribution: a Gaussian squashed by tanh."""

import math
from typing import Any

import torch
from torch import Tensor

from lac_core.learners.actor import LOG_SIGMA_RANGE

_CONSTANT = math.log(2 * math.pi) / 2 + 2 * math.log(2)


def sample(heads: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """From (μ, log σ) and ε, [member, feature, sample], return tanh(μ + σε) and its log π."""
    result: tuple[Tensor, Tensor] = _Squashed.apply(heads, noise)
    return result


class _Squashed(torch.autograd.Function):
    # Built from operations that round alike wherever an element lies in its tensor. Softplus and
    # autograd's tanh gradient do not, and would tie a member's result to its place in the group.

    @staticmethod
    def forward(ctx: Any, heads: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        mu, raw_log_sigma = heads.chunk(2, dim=1)
        log_sigma = raw_log_sigma.clamp(*LOG_SIGMA_RANGE)
        spread = log_sigma.exp() * noise
        u = mu + spread
        action = u.tanh()
        # −log(1 − tanh²u) = 2 (|u| + log(1 + exp(−2|u|)) − log 2), which cannot overflow.
        size = u.abs()
        squash = size + torch.log1p(torch.exp(-2 * size))
        log_pi = torch.sub(2 * squash, noise.square(), alpha=0.5) - log_sigma - _CONSTANT
        ctx.save_for_backward(action, spread, log_sigma == raw_log_sigma)
        return action, log_pi.sum(1, keepdim=True)

    @staticmethod
    def backward(ctx: Any, to_action: Tensor, to_log_pi: Tensor) -> tuple[Tensor, None]:
        action, spread, unclamped = ctx.saved_tensors
        to_u = torch.add((1 - action.square()) * to_action, action * to_log_pi, alpha=2)
        to_log_sigma = (to_u * spread - to_log_pi) * unclamped
        return torch.cat([to_u, to_log_sigma], dim=1), None
