"""Gather one kind of evidence for many runs, and store it with each."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from lac_core.errors import CheckError, LacError, RunError, StoreError, UsageError
from lac_core.evidence.audit.procedure import audit_run
from lac_core.evidence.certificate.request import Request
from lac_core.evidence.measure import evaluate_run, robust_run
from lac_core.evidence.options import Claim, Scenario
from lac_core.evidence.protocols import Protocol
from lac_core.evidence.results import Evidence, Findings, lqr_beside, save, with_algorithm
from lac_core.evidence.run_under_test import RunUnderTest, under_test
from lac_core.evidence.trajectories import TrajectoryWriter
from lac_core.launch.resources import Resources
from lac_core.plants.dynamics import NotLinearisableError
from lac_core.plants.episodes import Controller
from lac_core.plants.probe import SINGLE_THREADED
from lac_core.reports.outputs import new_file
from lac_core.store.identity import plant_keys
from lac_core.store.run import POLICY, Run

Judge = Callable[[RunUnderTest], Findings]
_WORKERS_START_SECONDS = 1.0


@dataclass
class Gathering:
    """A run that cannot be judged is listed in `problems`; if none can be, that is an error."""

    runs: Sequence[Run]
    #: Judged in place of each run's policy, on its plant. Nothing is stored then.
    controller: Controller | None = None
    #: Told the run under way, and how many runs are done, fractions included.
    report: Callable[[Run, float], None] = lambda run, done: None
    #: Told where the run under way stands, in words.
    tell: Callable[[Run, str], None] = lambda run, words: None
    #: Cores to use; None for all.
    jobs: int | None = None

    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    _done: int = 0

    def evaluate(
        self, scenario: Scenario, trajectories: Path | None = None, force: bool = False
    ) -> None:
        if trajectories is None:
            judge = partial(evaluate_run, scenario=scenario)
            self._gather(judge, judge)
            return
        with new_file(trajectories, force) as file:
            write = TrajectoryWriter(file).write
            self._gather(lambda one: evaluate_run(one, scenario, partial(write, one.run)), None)

    def audit(self, claim: Claim) -> None:
        judge = partial(audit_run, claim=claim)
        self._gather(judge, judge)

    def robust(self, protocol: Protocol, lqr: bool = True) -> None:
        def report(share: float) -> None:
            self.report(self._current, self._done + share)

        judge = partial(robust_run, protocol=protocol)
        self._gather(partial(judge, report=report), judge, protocol.envs)
        if lqr:
            self._add_lqr(judge)

    def certify(self, request: Request, check: bool = False) -> None:
        from lac_core.evidence.certificate.procedure import Certifier

        def report(share: float, words: str) -> None:
            self.report(self._current, self._done + min(share, 1))
            self.tell(self._current, words)

        certifier = Certifier(request, Resources(self.jobs).workers, report)
        self._gather(certifier.check if check else certifier.certify, None)

    def _add_lqr(self, judge: Judge) -> None:
        """Judge LQR on each plant that has no such run, and store that with the plant's runs."""
        by_plant: dict[str, list[Evidence]] = {}
        plants = plant_keys([[item.run] for item in self.evidence])
        for plant, item in zip(plants, self.evidence, strict=True):
            by_plant.setdefault(plant, []).append(item)
        for items in by_plant.values():
            if any(item.run.settings["algo"] == "lqr" for item in items):
                continue
            outcome = _attempt(partial(_with_lqr, judge), None, items[0].run)
            if isinstance(outcome, str):
                self.notes.append(outcome)
                continue
            self.evidence.append(Evidence(lqr_beside(items[0].run), outcome))
            for item in items:
                self._store(lqr_beside(item.run), replace(outcome, policy=item.findings.policy))

    def _gather(self, judge: Judge, portable: Judge | None, envs: Sequence[str] = ()) -> None:
        """`portable` does the same in another process, if that can be done."""
        runs, refusals = list(self._eligible(envs)), []
        self._done = len(self.runs) - len(runs)
        with contextlib.closing(self._outcomes(runs, judge, portable)) as outcomes:
            for run in runs:
                self._current = run
                self.report(run, self._done)
                outcome = next(outcomes)
                self._done += 1
                if isinstance(outcome, str):
                    refusals.append(outcome)
                    self.problems.append(f"{run.name} was left out. {outcome}")
                else:
                    self.evidence.append(Evidence(self._as_judged(run), outcome))
                    self._store(run, outcome)
        if not self.evidence:
            raise UsageError("\n".join(list(dict.fromkeys(refusals or self.notes))[:5]))

    def _outcomes(
        self, runs: Sequence[Run], judge: Judge, portable: Judge | None
    ) -> Generator[Findings | str]:
        """Here, until the time of one run shows that the rest will repay more processes."""
        cores, seconds = Resources(self.jobs).workers, 0.0
        for index, run in enumerate(runs):
            workers = min(cores, left := len(runs) - index)
            saved = seconds * (left - math.ceil(left / workers))
            if portable and self.controller is None and saved > _WORKERS_START_SECONDS:
                yield from _in_parallel(partial(_attempt, portable, None), runs[index:], workers)
                return
            began = time.monotonic()
            outcome = _attempt(judge, self.controller, run)
            seconds = time.monotonic() - began
            yield outcome

    def _as_judged(self, run: Run) -> Run:
        return run if self.controller is None else with_algorithm(run, "controller")

    def _store(self, run: Run, findings: Findings) -> None:
        try:
            if self.controller is None:
                save(run, findings)
        except StoreError as error:
            self.notes.append(f"The result for {run.name} is not stored. {error}")

    def _eligible(self, envs: Sequence[str]) -> Iterator[Run]:
        for run in self.runs:
            if envs and run.settings["env"] not in envs:
                self.notes.append(
                    f"{run.title} is left out: the protocol is for {' and '.join(envs)}. "
                    "`lac robust --list` shows others."
                )
            elif not (run.path / POLICY).exists():
                self.notes.append(f"{run.name} has no policy yet. Each checkpoint stores one.")
            else:
                yield run


def _attempt(judge: Judge, controller: Controller | None, run: Run) -> Findings | str:
    """The findings, or why there are none."""
    try:
        # A plant's prints must not end up among the rows.
        with contextlib.redirect_stdout(sys.stderr), under_test(run, controller) as tested:
            return judge(tested)
    except CheckError:
        raise
    except LacError as error:
        return str(error)


def _with_lqr(judge: Judge, tested: RunUnderTest) -> Findings:
    from lac_core.controllers.lqr import design_lqr

    try:
        # Like the run's own controller, it knows only the plant of training.
        return judge(replace(tested, controller=design_lqr(tested.setup)))
    except NotLinearisableError as why:
        raise UsageError(f"No LQR baseline for {tested.setup.name}: {why}.") from None


def _in_parallel(
    attempt: Callable[[Run], Findings | str], runs: Sequence[Run], workers: int
) -> Iterator[Findings | str]:
    # Unlike the standard library's, its processes do not run the user's script again.
    import loky

    # A random.py in the working directory must not replace the standard one.
    pool = loky.ProcessPoolExecutor(workers, env=SINGLE_THREADED | {"PYTHONSAFEPATH": "1"})
    try:
        yield from pool.map(attempt, runs)
    except loky.BrokenProcessPool:
        raise RunError("A plant ended its process. To see which, add --jobs 1.") from None
    finally:
        pool.shutdown(kill_workers=True)
