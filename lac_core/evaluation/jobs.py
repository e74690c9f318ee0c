"""Gather one kind of evidence for many runs, and store it with each."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lac_core.errors import LacError, StoreError, UsageError
from lac_core.evaluation.audit import audit_run
from lac_core.evaluation.options import Claim, Scenario
from lac_core.evaluation.protocols import Protocol
from lac_core.evaluation.results import Evidence, Findings, save
from lac_core.evaluation.rollout import Controller
from lac_core.evaluation.subject import Subject
from lac_core.evaluation.trajectories import TrajectoryWriter
from lac_core.evaluation.trials import Sweep, evaluate_run
from lac_core.reports.outputs import new_file
from lac_core.store.run import POLICY, Run


@dataclass
class Job:
    """A run that cannot be judged is listed in `problems`; if none can be, that is an error."""

    runs: Sequence[Run]
    #: Judged in place of each run's policy, on its plant. Nothing is stored then.
    controller: Controller | None = None
    #: Told the run under way, and how many runs are done, fractions included.
    report: Callable[[Run, float], None] = lambda run, done: None

    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    _done: int = 0

    def evaluate(
        self, scenario: Scenario, trajectories: Path | None = None, force: bool = False
    ) -> None:
        if trajectories is None:
            self._judge(partial(evaluate_run, scenario=scenario))
            return
        with new_file(trajectories, force) as file:
            write = TrajectoryWriter(file).write
            self._judge(lambda one: evaluate_run(one, scenario, partial(write, one.run)))

    def audit(self, claim: Claim) -> None:
        self._judge(partial(audit_run, claim=claim))

    def robust(self, protocol: Protocol, lqr: bool = True) -> None:
        def report(share: float) -> None:
            self.report(self.runs[self._done], self._done + share)

        self._judge(Sweep(protocol, lqr, report), protocol.envs)

    def _judge(self, judge: Callable[[Subject], Findings], envs: Sequence[str] = ()) -> None:
        refusals = []
        for run in self._eligible(envs):
            try:
                # A plant's prints must not end up among the rows.
                with contextlib.redirect_stdout(sys.stderr):
                    findings = judge(Subject.of(run, self.controller))
            except LacError as error:
                refusals.append(str(error))
                self.problems.append(f"{run.name} was left out. {error}")
                continue
            self.evidence.append(Evidence(run, findings))
            try:
                if self.controller is None:
                    save(run, findings)
            except StoreError as error:
                self.notes.append(f"The result for {run.name} is not stored. {error}")
        if not self.evidence:
            raise UsageError("\n".join(list(dict.fromkeys(refusals or self.notes))[:5]))

    def _eligible(self, envs: Sequence[str]) -> Iterator[Run]:
        for done, run in enumerate(self.runs):
            self._done = done
            self.report(run, done)
            if envs and run.settings["env"] not in envs:
                self.notes.append(
                    f"{run.title} is left out: the protocol is for {' and '.join(envs)}. "
                    "`lac robust --list` shows others."
                )
            elif not (run.path / POLICY).exists():
                self.notes.append(f"{run.name} has no policy yet. Each checkpoint stores one.")
            else:
                yield run
