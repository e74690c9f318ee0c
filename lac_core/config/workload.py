"""What a condition asks of the machine: updates, arithmetic, memory and disk."""

import math
from dataclasses import dataclass
from functools import cached_property

from lac_core.config.algorithms import Traits, traits
from lac_core.config.architecture import actor_network, critic_network
from lac_core.config.schema import Settings
from lac_core.networks.layers import Dense, dense_layers

FLOAT_BYTES = 4
_LONGEST_GRAPH = 200
_LAST_EPOCHS = 10
#: `hold=auto` divides an episode into at most so many transitions, of at most so many steps.
_MOST_TRANSITIONS, _LONGEST_HOLD = 400, 10
#: `update_ratio=auto` is the first from so many steps an epoch on, and never above the second.
_AUTO_RATIOS, _LONG_EPOCH = (0.08, 0.5), 8192


def plant_copies(settings: Settings, shares_state: bool) -> int:
    """That one member trains in. An instance that shares state takes a process."""
    return settings.copies if traits(settings.algo).chooses_view and not shares_state else 1


def held_steps(settings: Settings, episode_steps: int) -> int:
    """The plant's steps in one transition."""
    if not traits(settings.algo).chooses_view:
        return 1
    if settings.hold == "auto":
        return min(math.ceil(episode_steps / _MOST_TRANSITIONS), _LONGEST_HOLD)
    return settings.hold


def discount(settings: Settings, episode_steps: int, has_target: bool) -> float:
    """γ of one transition. With auto, a cost counts 1 ÷ e times as much an episode ahead.

    With a target, where nothing costs anything, that is five episodes ahead.
    """
    view = episode_steps * (5 if has_target else 1)
    gamma = math.exp(-1 / view) if settings.gamma == "auto" else settings.gamma
    if traits(settings.algo).chooses_view:
        gamma *= math.exp(settings.urgency / episode_steps)
    return gamma ** held_steps(settings, episode_steps)


def training_episode_steps(settings: Settings, episode_steps: int) -> int:
    cut = settings.train_episode_steps
    return episode_steps if cut == "auto" else min(cut, episode_steps)


def update_ratio(settings: Settings) -> float:
    """With auto, a shorter epoch takes fewer samples, and learns as much from them as it can."""
    if settings.update_ratio != "auto":
        return settings.update_ratio
    least, most = _AUTO_RATIOS
    return min(least * max(_LONG_EPOCH / settings.steps_per_epoch, 1), most)


def bursts_by(settings: Settings, steps: int) -> int:
    """Bursts of updates that are due once `steps` steps are taken."""
    return max(0, (steps - settings.update_after) // settings.update_every + 1)


def updates_by(settings: Settings, steps: int) -> int:
    """Updates that are due once `steps` steps are taken. Fractions carry over between bursts."""
    return math.ceil(
        round(bursts_by(settings, steps) * settings.update_every * update_ratio(settings), 6)
    )


def tested_epochs(settings: Settings) -> list[int]:
    """A controller that is not trained takes only the last tests, which a table averages."""
    epochs = [*range(settings.test_every, settings.epochs, settings.test_every), settings.epochs]
    if traits(settings.algo).trains:
        return epochs
    return [epoch for epoch in epochs if epoch > settings.epochs - _LAST_EPOCHS]


def rate_factor(settings: Settings, steps: int) -> float:
    """Learning rate ÷ initial in the burst after step `steps`: linear from first burst to last."""
    first = settings.update_after
    last = first + (bursts_by(settings, settings.total_steps) - 1) * settings.update_every
    if settings.lr_decay == "epoch":
        first, steps, last = (_epoch_of(settings, step) for step in (first, steps, last))
    progress = min(1, (steps - first) / max(1, last - first))
    return 1 - progress * (1 - settings.lr_final_ratio)


def _epoch_of(settings: Settings, step: int) -> int:
    return (step - 1) // settings.steps_per_epoch


@dataclass(frozen=True)
class Workload:
    """Sizes of one run."""

    settings: Settings
    obs_size: int
    action_size: int

    @property
    def update_flops(self) -> int:
        """Floating-point operations in the dense matrix products of one update."""
        actor, critic = _weights(self._actor), _weights(self._critic)
        # The actor's step crosses the critic forward, and back as far as the action.
        cross_critic = 2 * critic - self.obs_size * self._critic[0].outputs
        products = max(1, self._traits.actor_draws) * _training_products(self._actor)
        products += self._traits.critics * (_training_products(self._critic) + cross_critic)
        if self.settings.is_discounted:
            products += actor + self._traits.critics * critic
        return 2 * self.settings.batch_size * products

    @property
    def replay_rows(self) -> int:
        steps = self.settings.total_steps if self._traits.has_replay else 0
        return min(self.settings.buffer_size, steps)

    @property
    def replay_bytes(self) -> int:
        return self.replay_rows * self._row_bytes

    @property
    def batch_bytes(self) -> int:
        return self.settings.batch_size * self._row_bytes

    @property
    def longest_burst(self) -> int:
        return math.ceil(self.settings.update_every * update_ratio(self.settings))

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
        units = 3 * _units(self._actor) + 2 * self._traits.critics * _units(self._critic)
        activations = 2 * units * self.settings.batch_size
        return self.replay_bytes + FLOAT_BYTES * (12 * self._parameters + activations)

    @property
    def finished_bytes(self) -> int:
        """Disk that the run keeps: checkpoint, policy, metrics, and the replay if asked for."""
        copies = 5 if self.settings.is_discounted else 4
        replay = self.replay_bytes if self.settings.keep_buffer else 0
        return FLOAT_BYTES * copies * self._parameters + 600 * self.settings.epochs + replay

    @property
    def _row_bytes(self) -> int:
        return FLOAT_BYTES * (2 * self.obs_size + self.action_size + 4)

    @property
    def _parameters(self) -> int:
        return _weights(self._actor) + self._traits.critics * _weights(self._critic)

    @property
    def _traits(self) -> Traits:
        return traits(self.settings.algo)

    @cached_property
    def _actor(self) -> list[Dense]:
        return dense_layers(actor_network(self.settings, self.obs_size, self.action_size))

    @cached_property
    def _critic(self) -> list[Dense]:
        return dense_layers(critic_network(self.settings, self.obs_size, self.action_size))


def _weights(layers: list[Dense]) -> int:
    return sum(layer.weights.size for layer in layers)


def _units(layers: list[Dense]) -> int:
    return layers[0].inputs + sum(layer.outputs for layer in layers)


def _training_products(layers: list[Dense]) -> int:
    """Forward, to the weights, and to each layer's input but the first's."""
    return 3 * _weights(layers) - layers[0].weights.size
