"""Ask Optuna for trials, keep the cores busy with them, and prune the hopeless."""

import contextlib
import shutil
import time
from collections.abc import Callable, Sequence
from statistics import median

import optuna
from optuna.trial import TrialState

from lac_core.errors import RunError, UsageError
from lac_core.launch.launch import Launch
from lac_core.store.run import CHECKPOINT, Run
from lac_core.store.status import State, lock_run, read_status, request_stop, write_status
from lac_core.tuning.record import Fate, Trial, load_trials, save_trials
from lac_core.tuning.scores import score
from lac_core.tuning.study import Study

#: A trial that is worse than the median of the finished ones at these percents is pruned.
_MILESTONES = (25, 50, 75)
_FINISHED_BEFORE_PRUNING, _MOST_RANDOM_TRIALS = 3, 10
_LOOK_SECONDS = 0.25
_PRUNED = "It was behind the median trial."


class Search:
    """`tell` hears of each trial that ends."""

    def __init__(
        self, study: Study, launch: Launch, wanted: int, tell: Callable[[Trial], None]
    ) -> None:
        self._study, self._launch, self._wanted, self._tell = study, launch, wanted, tell
        self._file = study.folder / "study.json"
        self.trials = load_trials(self._file) or [Trial(0, {})]
        #: By number, for the trials that are not over.
        self._runs: dict[int, list[Run]] = {}
        self._handles: dict[int, optuna.Trial] = {}
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # A study that goes on must not draw its first trials again.
        sampler = optuna.samplers.TPESampler(
            seed=len(self.trials), n_startup_trials=min(_MOST_RANDOM_TRIALS, max(3, wanted // 3))
        )
        self._optuna = optuna.create_study(sampler=sampler)

    def run(self, at_once: int) -> None:
        # The start may lie outside the space, so Optuna never hears of it.
        for trial in self.trials[1:]:
            self._recall(trial)
        # A kill may have come before the runs of a pruned or failed trial were wound up.
        wave = [t for t in self.trials if t.fate is Fate.RUNNING or t.condition]
        wave, due = [trial for trial in wave if trial.fate is not Fate.DONE], 0.0
        while wave or self._runs or len(self.trials) <= self._wanted:
            while len(wave) + len(self._runs) < at_once and len(self.trials) <= self._wanted:
                wave.append(self._ask())
            if wave:
                self._begin(wave)
                wave = []
            self._launch.advance()
            if time.monotonic() > due:
                due = time.monotonic() + _LOOK_SECONDS
                for number, runs in list(self._runs.items()):
                    self._look(self.trials[number], runs)

    def _ask(self) -> Trial:
        handle = self._optuna.ask(self._study.space.distributions)
        trial = Trial(len(self.trials), handle.params)
        self.trials.append(trial)
        self._handles[trial.number] = handle
        return trial

    def _recall(self, trial: Trial) -> None:
        self._optuna.enqueue_trial(trial.params)
        self._handles[trial.number] = self._optuna.ask(self._study.space.distributions)
        if trial.fate is not Fate.RUNNING:
            self._tell_optuna(trial)

    def _begin(self, wave: Sequence[Trial]) -> None:
        """One wave is one job array."""
        runs: list[Run] = []
        for trial in wave:
            try:
                prepared = self._study.runs(trial, self._study.seeds)
            except UsageError as error:
                self._end(trial, Fate.FAILED, str(error))
                continue
            condition = prepared.runs[0].condition
            if twins := [t for t in self.trials[: trial.number] if t.condition == condition]:
                self._end(trial, Fate.REPEAT, f"It repeats trial {twins[0].number}.")
                continue
            trial.condition, self._runs[trial.number] = condition, prepared.runs
            if trial.fate is Fate.RUNNING:
                runs += prepared.runs
        save_trials(self._file, self.trials)
        self._launch.add(runs)

    def _look(self, trial: Trial, runs: Sequence[Run]) -> None:
        statuses = [read_status(run.path) for run in runs]
        states = {status.state for status in statuses}
        if trial.fate is not Fate.RUNNING:
            self._wind_up(trial, runs)
        elif State.FAILED in states:
            self._end(
                trial, Fate.FAILED, next(s.cause for s in statuses if s.state is State.FAILED)
            )
        elif State.PRUNED in states:
            self._end(trial, Fate.PRUNED, _PRUNED)
        elif states == {State.DONE}:
            self._report(trial, runs)
            trial.score = score(runs)
            self._end(trial, Fate.DONE)
        elif ended := [state for state in states if not state.live and state is not State.DONE]:
            raise RunError(f"{runs[0].title} is {ended[0]}. The same command goes on from here.")
        elif self._report(trial, runs) and is_behind(trial, self.trials):
            self._end(trial, Fate.PRUNED, _PRUNED)

    def _report(self, trial: Trial, runs: Sequence[Run]) -> bool:
        """Whether it has passed a new milestone."""
        before = len(trial.reports)
        for percent in _MILESTONES if trial.number else ():
            if percent not in trial.reports and (found := score(runs, percent / 100)):
                trial.score, trial.reports[percent] = found, found.value
        return len(trial.reports) > before

    def _end(self, trial: Trial, fate: Fate, cause: str = "") -> None:
        trial.fate, trial.cause = fate, cause
        save_trials(self._file, self.trials)
        if trial.number in self._handles:
            self._tell_optuna(trial)
        if trial.number in self._runs:
            self._wind_up(trial, self._runs[trial.number])
        self._tell(trial)

    def _tell_optuna(self, trial: Trial) -> None:
        """The sampler ranks complete trials, then pruned ones by their reports, then the rest."""
        handle = self._handles.pop(trial.number)
        if trial.fate is Fate.DONE:
            self._optuna.tell(handle, trial.value)
        elif trial.fate is Fate.PRUNED:
            for percent, value in trial.reports.items():
                handle.report(value, percent)
            self._optuna.tell(handle, state=TrialState.PRUNED)
        elif trial.fate is Fate.FAILED:
            # Told as pruned with no report, it ranks last. Told as failed, it would be ignored.
            self._optuna.tell(handle, state=TrialState.PRUNED)
        else:
            self._optuna.tell(handle, state=TrialState.FAIL)

    def _wind_up(self, trial: Trial, runs: Sequence[Run]) -> None:
        """End the trial's unfinished runs for good, so that `lac resume` leaves them alone."""
        over = [_prune(run, trial.cause) for run in runs]
        if all(over):
            del self._runs[trial.number]


def is_behind(trial: Trial, trials: Sequence[Trial]) -> bool:
    """Whether its latest report is worse than the median of the finished trials at that point.

    Optuna's pruners take a trial's best report, and so would spare one that has collapsed.
    """
    percent = max(trial.reports)
    finished = [t.reports[percent] for t in trials if t.fate is Fate.DONE and percent in t.reports]
    return len(finished) >= _FINISHED_BEFORE_PRUNING and trial.reports[percent] > median(finished)


def _prune(run: Run, cause: str) -> bool:
    """Whether the run is over."""
    state = read_status(run.path).state
    if state in (State.DONE, State.FAILED, State.PRUNED) or not run.path.exists():
        return True
    request_stop(run.path)
    if state is State.RUNNING or not (lock := lock_run(run.path)):
        return False
    with lock, contextlib.suppress(FileNotFoundError):
        if read_status(run.path).state is not State.DONE:
            write_status(run.path, State.PRUNED, cause)
            shutil.rmtree(run.path / CHECKPOINT)
    return True
