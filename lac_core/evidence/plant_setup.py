"""A run's plant, set up for a trial: its own environment, with the trial's changes."""

import contextlib
import math
from dataclasses import dataclass, replace
from typing import Self

from gymnasium import spaces

from lac_core.config.nesting import merged
from lac_core.config.presets import short_env
from lac_core.errors import UsageError
from lac_core.evidence.options import EpisodeOptions, in_words
from lac_core.plants.make import Env, describe, make_env
from lac_core.plants.profile import PlantProfile, PlantSource
from lac_core.store.run import Run


@dataclass(frozen=True)
class PlantSetup:
    source: PlantSource
    #: As they were in training. The controller's action box is among them.
    profile: PlantProfile
    #: Episodes are cut off after `limit` steps. `horizon` is less if the plant does that itself.
    limit: int
    horizon: int
    #: The price of each step that a failure leaves out.
    failure_cost: float = math.inf

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run.source(), run.plant, run.plant.episode_steps, run.plant.episode_steps)

    def changed(self, options: EpisodeOptions) -> Self:
        """Makes the plant once, and refuses it if the controller would not fit."""
        source = replace(self.source, kwargs=merged(self.source.kwargs, options.env_kwargs))
        setup = replace(self, source=source)
        if steps := options.max_episode_steps:
            source = replace(source, max_episode_steps=steps)
            setup = replace(self, source=source, limit=steps, horizon=steps)
        with contextlib.closing(setup.make()) as env:
            sizes = spaces.flatdim(env.observation_space), spaces.flatdim(env.action_space)
            price = (
                _highest_step_cost(env) if options.failure_cost is None else options.failure_cost
            )
        if sizes != (trained := (self.profile.obs_size, self.profile.action_size)):
            raise UsageError(
                f"{setup.name} has {sizes[0]} observations and {sizes[1]} actions, but the policy "
                f"was trained with {trained[0]} and {trained[1]}. Change only the physics."
            )
        return replace(setup, failure_cost=price)

    @property
    def name(self) -> str:
        keywords = in_words(self.source.kwargs)
        return short_env(self.source.env) + (f" with {keywords:.200}" if keywords else "")

    def make(self) -> Env:
        try:
            return make_env(self.source)
        except (Exception, SystemExit) as error:
            raise UsageError(f"Cannot make {self.name}. {describe(error)}") from None


def _highest_step_cost(env: Env) -> float:
    """The plant's `max_cost`: no step that it survives costs more."""
    for owner in (env.unwrapped, getattr(env.unwrapped, "plant", None)):
        if isinstance(declared := getattr(owner, "max_cost", None), int | float):
            return float(declared)
    return math.inf
