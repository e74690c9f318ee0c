"""What is on trial: a run's present policy, and the plant that it was trained on."""

import contextlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from lac_core.errors import UsageError
from lac_core.evaluation.options import Trial
from lac_core.evaluation.results import policy_digest
from lac_core.evaluation.rig import Rig
from lac_core.evaluation.rollout import Controller, episode_seeds, rollout
from lac_core.learners.policy import Policy
from lac_core.plants.facts import LONGEST_EPISODE
from lac_core.plants.make import digest
from lac_core.store.policy import load_policy
from lac_core.store.run import PLANT_COPY, Run
from lac_core.store.status import State, read_status

#: For one run and one command.
MAX_STEPS = 2_000_000_000
_PROBING_EPISODES = 8


@dataclass(frozen=True)
class Subject:
    run: Run
    policy: Policy
    digest: str
    #: The policy, unless another controller stands in for it.
    controller: Controller
    rig: Rig

    @classmethod
    def of(cls, run: Run, controller: Controller | None = None) -> Self:
        # The digest comes first: if training replaces the policy in between, results read as stale.
        identity, policy, rig = policy_digest(run), load_policy(run), Rig.of(run).changed(Trial())
        if rig.limit == LONGEST_EPISODE:
            # The plant ends its own episodes, and only playing some tells when.
            trace = next(rollout(rig, policy, episode_seeds(0, _PROBING_EPISODES)))
            rig = replace(rig, horizon=max(trace.length[~trace.failed].tolist() or [rig.limit]))
        return cls(run, policy, identity, controller or policy, rig)

    def rigs(self, trials: Sequence[Trial], episodes: int) -> list[Rig]:
        """The plant of each trial. Whatever is refused is refused here, before the long part."""
        steps = episodes * sum(trial.max_episode_steps or self.rig.horizon for trial in trials)
        if steps > MAX_STEPS and self.rig.horizon < LONGEST_EPISODE:
            raise UsageError(
                f"That is {steps:,} steps for one run, and the limit is {MAX_STEPS:,}. "
                "Ask for fewer episodes or fewer values."
            )
        rigs = [self.rig.changed(trial) for trial in trials]
        for name in dict.fromkeys(name for trial in trials for name in trial.env_kwargs):
            values = [trial.env_kwargs[name] for trial in trials if name in trial.env_kwargs]
            self._refuse_if_ignored(name, values)
        return rigs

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
                self.rig.source.env.startswith(name) and (self.run.path / PLANT_COPY).exists()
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
        unchanged = self._costs(self.rig)
        if all(self._costs(self._with({name: value})) == unchanged for value in values):
            raise UsageError(
                f"{self.rig.name} accepts any keyword, and {name!r} changed nothing. Check its "
                "spelling, and give a value other than the default."
            )

    def _with(self, keywords: Mapping[str, Any]) -> Rig:
        source = self.rig.source
        return replace(self.rig, source=replace(source, kwargs={**source.kwargs, **keywords}))

    def _costs(self, rig: Rig) -> bytes:
        return next(rollout(rig, self.policy, episode_seeds(0, _PROBING_EPISODES))).cost.tobytes()
