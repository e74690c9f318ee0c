"""What a condition asks of the machine: updates, arithmetic, memory and disk."""

import math
from dataclasses import dataclass
from itertools import pairwise

from lac_core.config.schema import Settings

FLOAT_BYTES = 4
_LONGEST_GRAPH = 200


def bursts_by(settings: Settings, steps: int) -> int:
    """Bursts of updates that are due once `steps` steps are taken."""
    return max(0, (steps - settings.update_after) // settings.update_every + 1)


def updates_by(settings: Settings, steps: int) -> int:
    """Updates that are due once `steps` steps are taken. Fractions carry over between bursts."""
    return math.ceil(
        round(bursts_by(settings, steps) * settings.update_every * settings.update_ratio, 6)
    )


def rate_factor(settings: Settings, steps: int) -> float:
    """Learning rate ÷ initial in the burst after step `steps`: linear from first burst to last."""
    first = settings.update_after
    last = first + (bursts_by(settings, settings.total_steps) - 1) * settings.update_every
    if settings.lr_decay == "epoch":
        first, steps, last = ((t - 1) // settings.steps_per_epoch for t in (first, steps, last))
    progress = (steps - first) / max(1, last - first)
    return 1 - progress * (1 - settings.lr_final_ratio)


@dataclass(frozen=True)
class Workload:
    """Sizes of one run."""

    settings: Settings
    obs_size: int
    action_size: int

    @property
    def actor_sizes(self) -> tuple[int, ...]:
        return (self.obs_size, *self.settings.actor, 2 * self.action_size)

    @property
    def critic_sizes(self) -> tuple[int, ...]:
        output = (1,) if self.settings.algo == "sac" else ()
        return (self.obs_size + self.action_size, *self.settings.critic, *output)

    @property
    def critics(self) -> int:
        return 1 if self.settings.algo == "lac" else 2

    @property
    def update_flops(self) -> int:
        """Floating-point operations in the dense matrix products of one update."""
        actor, critic = _weights(self.actor_sizes), _weights(self.critic_sizes)
        # A trained pass is forward, weight gradient and input gradient; the first layer has no
        # input gradient. The actor's step crosses the critic forward and back to the action.
        fit_critic = 3 * sum(critic) - critic[0]
        cross_critic = 2 * sum(critic) - self.obs_size * self.critic_sizes[1]
        fit_actor = (1 if self.settings.algo == "sac" else 2) * (3 * sum(actor) - actor[0])
        products = fit_actor + self.critics * (fit_critic + cross_critic)
        if self.settings.horizon == "inf":
            products += sum(actor) + self.critics * sum(critic)
        return 2 * self.settings.batch_size * products

    @property
    def replay_rows(self) -> int:
        return min(self.settings.buffer_size, self.settings.total_steps)

    @property
    def replay_bytes(self) -> int:
        return self.replay_rows * self._row_bytes

    @property
    def batch_bytes(self) -> int:
        return self.settings.batch_size * self._row_bytes

    @property
    def longest_burst(self) -> int:
        return math.ceil(self.settings.update_every * self.settings.update_ratio)

    @property
    def graph_updates(self) -> int:
        """Updates in one CUDA graph: a whole burst, unless that is very long."""
        return min(self.longest_burst, _LONGEST_GRAPH)

    @property
    def gpu_bytes(self) -> int:
        """A graph keeps its batches, twice over, and their noise. So does the warm-up before it."""
        return self.memory_bytes + 2 * 3 * self.graph_updates * self.batch_bytes

    @property
    def memory_bytes(self) -> int:
        """Memory of one member: replay, copies of the weights, and activations with gradients."""
        units = 3 * sum(self.actor_sizes) + 2 * self.critics * sum(self.critic_sizes)
        activations = 2 * units * self.settings.batch_size
        return self.replay_bytes + FLOAT_BYTES * (12 * self._parameters + activations)

    @property
    def finished_bytes(self) -> int:
        """Disk that the run keeps: checkpoint, policy, metrics, and the replay if asked for."""
        copies = 5 if self.settings.horizon == "inf" else 4
        replay = self.replay_bytes if self.settings.keep_buffer else 0
        return FLOAT_BYTES * copies * self._parameters + 600 * self.settings.epochs + replay

    @property
    def _row_bytes(self) -> int:
        return FLOAT_BYTES * (2 * self.obs_size + self.action_size + 4)

    @property
    def _parameters(self) -> int:
        return sum(_weights(self.actor_sizes)) + self.critics * sum(_weights(self.critic_sizes))


def _weights(sizes: tuple[int, ...]) -> list[int]:
    return [inputs * outputs for inputs, outputs in pairwise(sizes)]
