"""A plant that is ready for episodes: a run's own, or that with some changes."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from gymnasium import spaces

from lac_core.config.nesting import merged
from lac_core.config.presets import short_env
from lac_core.errors import UsageError
from lac_core.plants.batch import EnvBatch, highest_step_cost, steps_in_batches
from lac_core.plants.ending_signs import read_ending_signs
from lac_core.plants.instance import Instance
from lac_core.plants.make import Env, describe, make_env
from lac_core.plants.profile import PlantProfile
from lac_core.plants.separate import open_instance
from lac_core.plants.source import PlantSource
from lac_envs import Model, ModelError

_ARRAY_SLOTS, _SEPARATE_SLOTS, _STEPS_IN_MEMORY = 1000, 20, 2_000_000


@dataclass(frozen=True)
class PlantSetup:
    source: PlantSource
    #: As it was in training. The controller's action box is part of it.
    profile: PlantProfile
    #: Episodes are cut off after `limit` steps. `horizon` is less if the plant does that itself.
    limit: int
    horizon: int
    #: The price of each step that a failure leaves out.
    failure_cost: float = math.inf

    @classmethod
    def of(cls, source: PlantSource, profile: PlantProfile) -> Self:
        return cls(source, profile, profile.episode_steps, profile.horizon).changed()

    def changed(
        self,
        keywords: Mapping[str, Any] | None = None,
        steps: int | None = None,
        failure_cost: float | None = None,
    ) -> Self:
        """Makes the plant once, and refuses it if the controller would not fit."""
        source = replace(self.source, kwargs=merged(self.source.kwargs, keywords or {}))
        setup, endings = replace(self, source=source), self.profile.endings
        if steps:
            source = replace(source, max_episode_steps=steps)
            setup = replace(self, source=source, limit=steps, horizon=steps)
        with setup.instance() as plant:
            setup._check_sizes(plant)
            # A longer episode may meet the plant's own clock, and a keyword may set that clock.
            if setup.limit > self.limit or (keywords and endings.is_shown and endings.last_step):
                setup = setup._with_its_clock(plant)
            price = plant.call(highest_step_cost) if failure_cost is None else failure_cost
        return replace(setup, failure_cost=price)

    @property
    def name(self) -> str:
        keywords = " ".join(f"{name}={value}" for name, value in self.source.kwargs.items())
        return short_env(self.source.env) + (f" with {keywords:.200}" if keywords else "")

    @property
    def slots(self) -> int:
        """How many episodes are best played at once."""
        if self.profile.batched:
            return min(_ARRAY_SLOTS, _STEPS_IN_MEMORY // self.horizon)
        # An instance that shares state takes a process.
        return 1 if self.profile.shares_state else _SEPARATE_SLOTS

    @contextlib.contextmanager
    def instance(self) -> Iterator[Instance]:
        try:
            plant = open_instance(self.source, self.profile.shares_state)
        except (Exception, SystemExit) as error:
            raise UsageError(f"Cannot make {self.name}. {describe(error)}") from None
        with contextlib.closing(plant):
            yield plant

    @contextlib.contextmanager
    def model(self) -> Iterator[Model]:
        """The plant's equations, which the block may run. Raises `ModelError` for a black box."""
        with self.source.scope:
            env = make_env(self.source)
            if not steps_in_batches(env):
                raise ModelError(
                    "That needs the plant's equations: a lac_envs.Model with no wrapper and no "
                    "step or reset of its own. docs/models.md shows how to write one."
                )
            assert isinstance(env.unwrapped, Model)
            yield env.unwrapped

    def batch(self, size: int) -> contextlib.closing[EnvBatch]:
        return contextlib.closing(EnvBatch(self.source, self.profile, self.limit, size))

    def single(self) -> contextlib.closing[EnvBatch]:
        """One slot that is the environment itself, so that its `call` reaches the episode."""
        profile = replace(self.profile, batched=False)
        return contextlib.closing(EnvBatch(self.source, profile, self.limit, 1))

    def _check_sizes(self, plant: Instance) -> None:
        sizes, trained = plant.call(_sizes), (self.profile.obs_size, self.profile.action_size)
        if sizes != trained:
            raise UsageError(
                f"{self.name} has {sizes[0]} observations and {sizes[1]} actions, but the policy "
                f"was trained with {trained[0]} and {trained[1]}. Change only the physics."
            )

    def _with_its_clock(self, plant: Instance) -> Self:
        reading = read_ending_signs(plant, self.source)
        step = reading.endings.last_step
        if not (step and reading.endings.is_shown) or any(f.blocks for f in reading.findings):
            return self
        profile = replace(self.profile, endings=replace(self.profile.endings, last_step=step))
        return replace(self, profile=profile, horizon=min(self.horizon, step))


def _sizes(env: Env) -> tuple[int, int]:
    return spaces.flatdim(env.observation_space), spaces.flatdim(env.action_space)
