"""What is judged: a run's present controller, and the plant that the run keeps."""

import contextlib
import inspect
from annotationlib import Format
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lac_core.controllers.build import build_controller
from lac_core.controllers.policy import Policy
from lac_core.errors import UsageError
from lac_core.evidence.options import EpisodeOptions
from lac_core.evidence.results import policy_digest
from lac_core.evidence.rollout import rollout
from lac_core.plants.episodes import Controller, Function, episode_seeds
from lac_core.plants.make import Env
from lac_core.plants.probe import probe
from lac_core.plants.profile import LONGEST_EPISODE
from lac_core.plants.setup import PlantSetup
from lac_core.store.identity import check_revision
from lac_core.store.policy import stored_network
from lac_core.store.run import Run
from lac_core.store.status import State, read_status

#: For one run and one command.
MAX_STEPS = 2_000_000_000
_PROBING_EPISODES = 8


@dataclass(frozen=True)
class RunUnderTest:
    run: Run
    #: Of the run's stored policy, by which evidence goes stale.
    digest: str
    #: The run's own, unless another stands in for it.
    controller: Controller
    setup: PlantSetup

    @property
    def lyapunov(self) -> Function | None:
        """L [episode] of observations [episode, entry], if the controller has one."""
        policy = self.controller
        if isinstance(policy, Policy) and policy.has_lyapunov:
            return policy.lyapunov_of_rows
        return None

    def setups(self, variants: Sequence[EpisodeOptions], episodes: int) -> list[PlantSetup]:
        """The plant of each variant. Whatever is refused is refused here, before the long part."""
        steps = episodes * sum(each.max_episode_steps or self.setup.horizon for each in variants)
        if steps > MAX_STEPS and self.setup.horizon < LONGEST_EPISODE:
            raise UsageError(
                f"That is {steps:,} steps for one run, and the limit is {MAX_STEPS:,}. "
                "Ask for fewer episodes or fewer values."
            )
        setups = [
            self.setup.changed(each.env_kwargs, each.max_episode_steps, each.failure_cost)
            for each in variants
        ]
        for name in dict.fromkeys(name for each in variants for name in each.env_kwargs):
            values = [each.env_kwargs[name] for each in variants if name in each.env_kwargs]
            self._refuse_if_ignored(name, values)
        return setups

    def notes(self) -> list[str]:
        """What makes evidence about this run less than it seems."""
        notes = []
        if read_status(self.run.path).state is not State.DONE:
            notes.append("Training has not finished, so this judges the latest policy.")
        if not self.run.plant.reproducible:
            notes.append("The plant ignores its seed, so its episodes are not paired.")
        read = self.setup.source.scope.manifest.files
        if unkept := sorted(read.keys() - self.run.manifest.files.keys()):
            notes.append(f"Read from the project, as the run holds no copy: {', '.join(unkept)}.")
        return notes

    def _refuse_if_ignored(self, name: str, values: Sequence[Any]) -> None:
        """A plant that takes any keyword cannot refuse a misspelt one, so look for its effect."""
        try:
            with self.setup.changed({"lac_unknown_keyword": 0}).instance() as plant:
                if name in plant.call(_declared_keywords):
                    return
        except UsageError:
            return
        unchanged = self._costs(self.setup)
        if all(self._costs(self.setup.changed({name: value})) == unchanged for value in values):
            raise UsageError(
                f"{self.setup.name} accepts any keyword, and {name!r} changed nothing. Check its "
                "spelling, and give a value other than the default."
            )

    def _costs(self, setup: PlantSetup) -> list[bytes]:
        traces = rollout(setup, self.controller, episode_seeds(0, _PROBING_EPISODES))
        return [trace.cost.tobytes() for trace in traces]


@contextlib.contextmanager
def under_test(run: Run, stand_in: Controller | None = None) -> Iterator[RunUnderTest]:
    """Load a run's plant and controller. This runs the plant's code."""
    # The digest comes first: if training replaces the policy in between, results read as stale.
    digest, policy = policy_digest(run), stored_network(run)
    check_revision(run)
    source, profile, imported = run.source(), run.plant, run.imported_scope()
    with contextlib.closing(source.scope), contextlib.closing(imported):
        if run.format == 1 and not source.is_built_in and (tried := probe([source])[0].profile):
            # Format 1 recorded neither.
            profile = replace(profile, endings=tried.endings, shares_state=tried.shares_state)
        setup = PlantSetup.of(source, profile)
        own = policy or build_controller(run.settings, setup, imported)
        if setup.limit == LONGEST_EPISODE:
            # The plant ends its own episodes, and only playing some tells when.
            traces = rollout(setup, own, episode_seeds(0, _PROBING_EPISODES))
            lengths = [n for trace in traces for n in trace.length[~trace.failed].tolist()]
            setup = replace(setup, horizon=max(lengths, default=setup.horizon))
        yield RunUnderTest(run, digest, stand_in or own, setup)


def _declared_keywords(env: Env) -> list[str]:
    return list(inspect.signature(type(env.unwrapped), annotation_format=Format.STRING).parameters)
