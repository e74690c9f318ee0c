"""What is on trial: a run's present policy, and the plant that it was trained on."""

import contextlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from lac_core.config.nesting import merged
from lac_core.controllers.policy import Policy
from lac_core.errors import UsageError
from lac_core.evidence.options import EpisodeOptions
from lac_core.evidence.plant_setup import PlantSetup
from lac_core.evidence.results import policy_digest
from lac_core.evidence.rollout import Controller, episode_seeds, rollout
from lac_core.plants.make import digest
from lac_core.plants.profile import LONGEST_EPISODE
from lac_core.store.policy import load_policy
from lac_core.store.run import PLANT_COPY, Run
from lac_core.store.status import State, read_status

#: For one run and one command.
MAX_STEPS = 2_000_000_000
_PROBING_EPISODES = 8


@dataclass(frozen=True)
class RunUnderTest:
    run: Run
    policy: Policy
    digest: str
    #: The policy, unless another controller stands in for it.
    controller: Controller
    setup: PlantSetup

    @classmethod
    def of(cls, run: Run, controller: Controller | None = None) -> Self:
        # The digest comes first: if training replaces the policy in between, results read as stale.
        identity, policy, setup = (
            policy_digest(run),
            load_policy(run),
            PlantSetup.of(run).changed(EpisodeOptions()),
        )
        if setup.limit == LONGEST_EPISODE:
            # The plant ends its own episodes, and only playing some tells when.
            trace = next(rollout(setup, policy.act, episode_seeds(0, _PROBING_EPISODES)))
            setup = replace(
                setup, horizon=max(trace.length[~trace.failed].tolist() or [setup.limit])
            )
        return cls(run, policy, identity, controller or policy.act, setup)

    def setups(self, variants: Sequence[EpisodeOptions], episodes: int) -> list[PlantSetup]:
        """The plant of each trial. Whatever is refused is refused here, before the long part."""
        steps = episodes * sum(
            options.max_episode_steps or self.setup.horizon for options in variants
        )
        if steps > MAX_STEPS and self.setup.horizon < LONGEST_EPISODE:
            raise UsageError(
                f"That is {steps:,} steps for one run, and the limit is {MAX_STEPS:,}. "
                "Ask for fewer episodes or fewer values."
            )
        setups = [self.setup.changed(options) for options in variants]
        for name in dict.fromkeys(name for options in variants for name in options.env_kwargs):
            values = [
                options.env_kwargs[name] for options in variants if name in options.env_kwargs
            ]
            self._refuse_if_ignored(name, values)
        return setups

    def notes(self) -> list[str]:
        """What makes evidence about this run less than it seems."""
        notes = []
        if read_status(self.run.path).state is not State.DONE:
            notes.append("Training has not finished, so this judges the latest policy.")
        if not self.run.plant.reproducible:
            notes.append("The plant ignores its seed, so its episodes are not paired.")
        for name, then in self.run.plant.sources.items():
            # The plant's own file runs from the copy in the run's folder.
            is_copied = (
                self.setup.source.env.startswith(name) and (self.run.path / PLANT_COPY).exists()
            )
            with contextlib.suppress(OSError):
                if not is_copied and digest(Path(name).read_bytes()) != then:
                    notes.append(f"{Path(name).name} has changed since training.")
        return notes

    def _refuse_if_ignored(self, name: str, values: Sequence[Any]) -> None:
        """A plant that takes any keyword cannot refuse a misspelt one, so look for its effect."""
        try:
            with contextlib.closing(self._with({"lac_unknown_keyword": 0}).make()) as env:
                if name in inspect.signature(type(env.unwrapped)).parameters:
                    return
        except UsageError:
            return
        unchanged = self._costs(self.setup)
        if all(self._costs(self._with({name: value})) == unchanged for value in values):
            raise UsageError(
                f"{self.setup.name} accepts any keyword, and {name!r} changed nothing. Check its "
                "spelling, and give a value other than the default."
            )

    def _with(self, keywords: Mapping[str, Any]) -> PlantSetup:
        source = self.setup.source
        return replace(self.setup, source=replace(source, kwargs=merged(source.kwargs, keywords)))

    def _costs(self, setup: PlantSetup) -> bytes:
        return next(
            rollout(setup, self.policy.act, episode_seeds(0, _PROBING_EPISODES))
        ).cost.tobytes()
