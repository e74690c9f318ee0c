"""What `lac-model` lowers. See docs/learning.md. Tensors are [step, episode]."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

#: L is lost in rounding below this share of its usual value at the starts.
ROUNDING = 1e-9
#: Decay is measured over this share of an episode, or as long as L takes to fall by e² if that is
#: longer. Δ is taken over the worst tenth of those stretches.
_STRETCH, _FALL, _WORST = 4 / 9, 2.0, 0.1
#: A higher demand weighs more, up to so many times.
_HEAVIEST = 4.0
#: Nothing is gained by decaying faster than is demanded by more than this share.
_SPARE = 0.1
#: The price of passing a limit by its whole distance from the target, and how softly it sets in.
_LIMIT_PRICE, _LIMIT_SOFTNESS = 10.0, 0.01
_COUNT_SOFTNESS = 0.1
#: Where tanh is straight, its third derivative bends it about this much over a proof's boxes.
_LEAST_BEND = 0.1


def summed_cost(cost: Tensor, ending: Tensor) -> Tensor:
    """L at each step and at the end, which is priced at `ending` [episode]."""
    return torch.cat([cost, ending[None]]).flip(0).cumsum(0).flip(0)


def cost_loss(total: Tensor) -> Tensor:
    """Each episode's. It grows as a logarithm, so that a few dear ones cannot drown the rest."""
    size = total.detach().abs()
    return total / (size + size.median()).clamp(min=1e-300)


def limit_loss(danger: Tensor, basin: float = 0.0) -> Tensor:
    """Each episode's. Danger is 0 at the limits, and −1 at the target.

    With a `basin`, it is a soft count of failures, in which hopeless starts have no say.
    """
    if basin:
        return basin * torch.sigmoid(danger.amax(0) / _COUNT_SOFTNESS)
    return _LIMIT_PRICE * softplus(danger.amax(0), beta=1 / _LIMIT_SOFTNESS)


def curvature(layers: Sequence[Tensor], obs: Tensor) -> Tensor:
    """What a proof loses by taking each tanh for a line, at the observations [entry, sample].

    That is each unit's bend, times the square of how fast it is driven, times its effect on μ.
    The layers are [output, input and then bias].
    """
    hidden, drive, units = obs.T, torch.eye(len(obs)), []
    for layer in layers[:-1]:
        weights = layer[:, :-1]
        hidden, drive = torch.tanh(hidden @ weights.T + layer[:, -1]), drive @ weights.T
        slope = 1 - hidden**2
        loss = ((hidden * slope).abs() + _LEAST_BEND) * drive.abs().sum(-2) ** 2
        units.append((weights, slope[:, None], loss))
        drive = drive * slope[:, None]
    effect, total = layers[-1][:, :-1], torch.zeros(())
    for weights, slope, loss in reversed(units):
        total = total + (effect.abs().sum(-2) * loss).sum(1).mean()
        effect = (effect * slope) @ weights
    return total


class Decay(NamedTuple):
    #: Δ: by what share the slowest stretches fall short of the demand. Below 0 it is met.
    shortfall: float
    loss: Tensor


def decay(lyapunov: Tensor, alpha3: float, episode_steps: int, highest: float) -> Decay | None:
    """Holds L(x⁺) ≤ exp(−α₃ ÷ T) · L(x), wherever L is above rounding and below `highest`.

    L is in units of its usual value. It is held over several steps at once, because on single steps
    wasting input would do as well as a faster loop.
    """
    demand, fall = alpha3 / episode_steps, max(_STRETCH * alpha3, _FALL)
    span = max(1, min(round(fall / demand), len(lyapunov) // 2))
    level = (lyapunov.clamp(min=0) + ROUNDING).log()
    before, after = level[:-span], level[span:]
    # No fall can be seen that goes on into the rounding.
    room = before.detach() - math.log(ROUNDING) - _FALL
    counts = (room > _FALL) & (before < math.log(highest))
    shortfalls = 1 - (before - after)[counts] / room[counts].clamp(max=span * demand)
    if not len(shortfalls):
        return None
    worst = shortfalls.topk(math.ceil(_WORST * len(shortfalls)), sorted=False).values
    weight = min(fall / _FALL, _HEAVIEST)
    return Decay(worst.mean().item(), weight * worst.clamp(min=-_SPARE).mean())
