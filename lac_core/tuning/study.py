"""What a study is asked to search, and the runs that stand for its trials."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

from optuna.distributions import distribution_to_json

from lac_core.config.nesting import KEYWORD, dotted, looked_up, plain
from lac_core.config.plan import Condition, Plan, make_plan
from lac_core.config.presets import load_preset, toml_text
from lac_core.config.values import parse_seeds
from lac_core.errors import UsageError
from lac_core.launch.prepare import Prepared, prepare
from lac_core.plants.profile import PlantReport
from lac_core.store.files import write_whole
from lac_core.tuning.record import Trial
from lac_core.tuning.space import DEFAULT_SPACE, load_space

#: Clear of the seeds that presets report on.
_FIRST_SEED, _SEEDS = 101, 3
#: Searching one of these can bring an unused setting into use.
_SWITCHES = {"algo", "horizon", "obs_scaling"}


class Study:
    """The same request names the same folder. Making one writes nothing."""

    def __init__(
        self,
        preset: str | Path,
        fixed: Mapping[str, Any],
        space: str | Path | None,
        seeds: str | int | Iterable[int] | None,
        out: str | Path,
    ) -> None:
        self._preset, self._fixed = load_preset(preset), dict(fixed)
        self._tried: dict[str, PlantReport] = {}
        start = self._plan({})
        if len(start.conditions) > 1:
            raise UsageError(
                f"{start.name} has {len(start.conditions)} conditions, and a study starts from "
                "one. Choose another preset, or fix what it sweeps with --set."
            )
        self._start, self._out = start, out
        whole = load_space(Path(space).expanduser() if space else DEFAULT_SPACE, self._check)
        fixed_names = {*fixed, *dotted(plain(fixed))}
        searched = whole.distributions.keys() - fixed_names
        unused = set() if searched & _SWITCHES else start.conditions[0].settings.unused()
        self.space = whole.without(fixed_names | unused)
        if not self.space.distributions:
            raise UsageError(
                "Nothing is left to search: each setting of the space is fixed by --set, or has "
                "no effect with this preset."
            )
        self.seeds = self._fresh((), _SEEDS) if seeds is None else parse_seeds(seeds)
        self.fresh_seeds = self._fresh(self.seeds, max(_SEEDS, len(self.seeds)))

        first = prepare(start, out, self._tried)
        self.out, self.notes = first.out, first.notes
        ranges = sorted(
            (key, distribution_to_json(d)) for key, d in self.space.distributions.items()
        )
        request = (first.runs[0].condition, ranges, self.seeds)
        self.name = (
            f"{start.name[:36]}-tune-{hashlib.sha256(repr(request).encode()).hexdigest()[:6]}"
        )
        self.folder = self.runs(Trial(0, {}), self.seeds).runs[0].path.parents[1]
        self.winner_file = self.folder / f"{self.folder.name.rpartition('-tune-')[0]}-tuned.toml"

    def runs(self, trial: Trial, seeds: Sequence[int]) -> Prepared:
        label = f"trial {trial.number}" if trial.number else "start"
        condition = replace(self._condition(trial), label=label)
        return prepare(Plan(self.name, (condition,), tuple(seeds), ()), self.out, self._tried)

    def settings(self, trial: Trial) -> dict[str, Any]:
        """The searched ones."""
        start = self._start.conditions[0].settings.in_use()
        values = {name: looked_up(start, name) for name in self.space.distributions}
        return values | self.space.changes(trial.params)

    def write_winner(self, trial: Trial) -> None:
        """With seeds that had no part in choosing it."""
        used, usual = (*self.seeds, *self.fresh_seeds), self._start.seeds
        seeds = usual if set(used).isdisjoint(usual) else self._fresh(used, len(usual))
        heading = {"description": f"Trial {trial.number} of {self.name}", "seeds": list(seeds)}
        text = toml_text(heading | self._condition(trial).settings.in_use())
        write_whole(self.winner_file, text.encode())

    def _condition(self, trial: Trial) -> Condition:
        return self._plan(self.space.changes(trial.params) if trial.params else {}).conditions[0]

    def _check(self, changes: dict[str, Any]) -> None:
        plan = self._plan(changes)
        # Only the environment knows its keywords.
        if any(name.startswith(KEYWORD) for name in changes):
            prepare(plan, self._out, self._tried)

    def _plan(self, changes: dict[str, Any]) -> Plan:
        return make_plan(self._preset, changes | self._fixed)

    def _fresh(self, used: Sequence[int], number: int) -> tuple[int, ...]:
        taken = {*used, *self._start.seeds}
        return tuple(islice((seed for seed in count(_FIRST_SEED) if seed not in taken), number))
