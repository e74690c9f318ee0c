"""`lac tune`: search, rerun the best on fresh seeds, and write the winner."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lac_core.config.nesting import plain
from lac_core.config.values import MAX_RUNS
from lac_core.errors import RunError, UsageError
from lac_core.launch.launch import Launch
from lac_core.launch.resources import Resources, Slurm
from lac_core.reports.tables.formats import Row, number
from lac_core.store.files import Lock, writing
from lac_core.store.status import State, read_status
from lac_core.tuning.record import Fate, Trial
from lac_core.tuning.scores import WORST, Score, score
from lac_core.tuning.search import Search
from lac_core.tuning.study import Study

_FINALISTS, _AT_ONCE_ON_A_CLUSTER = 3, 8


class Tuned(NamedTuple):
    #: The winner's preset. None if every finalist failed some episode.
    preset: Path | None
    #: A row for each trial: the finalists from best to worst, and then the rest.
    rows: list[Row]


def tune(
    preset: str | Path,
    trials: int,
    *,
    space: str | Path | None = None,
    seeds: str | int | Iterable[int] | None = None,
    at_once: int | None = None,
    out: str | Path = "runs",
    jobs: int | None = None,
    device: str = "cpu",
    slurm: Mapping[str, Any] | bool = False,
    **settings: Any,
) -> Tuned:
    """Do what `lac tune` does. The same call continues a study, and more `trials` extend it."""
    resources = Resources(plain(jobs), device, Slurm.of(slurm))
    study = Study(preset, settings, space, seeds, out)
    for note in study.notes:
        warnings.warn(note, stacklevel=2)
    return conduct(study, plain(trials), plain(at_once), resources, lambda _: None)


def conduct(
    study: Study, trials: int, at_once: int | None, resources: Resources, say: Callable[[str], None]
) -> Tuned:
    most = MAX_RUNS // len(study.seeds)
    if not 1 <= trials <= most:
        raise UsageError(f"--trials must be from 1 up to {most:,}, not {trials}.")
    if at_once is not None and at_once < 1:
        raise UsageError(f"--at-once must be at least 1, not {at_once}.")
    launch = Launch(study.out, resources)
    with writing(study.folder):
        study.folder.mkdir(parents=True, exist_ok=True)
    if not (lock := Lock.acquire(study.folder / ".tuning")):
        raise UsageError(f"Another `lac tune` is at work on {study.folder}. `lac ls` shows it.")
    with lock, contextlib.closing(launch):
        search = Search(study, launch, trials, lambda trial: say(_news(trial, trials)))
        say(f"Searching {', '.join(study.space.distributions)}, on seeds {_listed(study.seeds)}.")
        # One trial more than there are workers, so that none of them waits for the sampler.
        search.run(at_once or (_AT_ONCE_ON_A_CLUSTER if resources.slurm else resources.workers + 1))
        done = sorted((t for t in search.trials if t.fate is Fate.DONE), key=lambda t: t.value)
        if not any(trial.number for trial in done):
            cause = next((t.cause for t in search.trials if t.fate is Fate.FAILED), "")
            raise RunError(f"No trial could be trained to its end. Check the space. {cause}")
        finalists = [t for t in done if t.number][:_FINALISTS] + [t for t in done if not t.number]
        names = _listed(trial.number for trial in finalists)
        say(f"Training the finalists ({names}) on the fresh seeds {_listed(study.fresh_seeds)}.")
        fresh = _rerun(study, launch, finalists)

        def standing(trial: Trial) -> tuple[bool, float]:
            again = fresh[trial.number]
            is_clean = again and trial.score and not (again.failures or trial.score.failures)
            return not is_clean, again.value if again else WORST

        finalists.sort(key=standing)
        winner = None if standing(finalists[0])[0] else finalists[0]
        if winner:
            study.write_winner(winner)
        else:
            study.winner_file.unlink(missing_ok=True)
    rest = [trial for trial in search.trials if trial.number not in fresh]
    rest.sort(key=lambda trial: (trial.fate is not Fate.DONE, trial.value))
    rows = [_row(study, t, fresh, t is winner) for t in (*finalists, *rest)]
    return Tuned(study.winner_file if winner else None, rows)


def _rerun(study: Study, launch: Launch, finalists: Sequence[Trial]) -> dict[int, Score | None]:
    prepared = {trial.number: study.runs(trial, study.fresh_seeds) for trial in finalists}
    launch.add([run for each in prepared.values() for run in each.runs])
    launch.wait()
    for run in (run for each in prepared.values() for run in each.runs):
        if (state := read_status(run.path).state) not in (State.DONE, State.FAILED):
            raise RunError(f"{run.name} is {state}. The same command goes on from here.")
    return {trial: score(each.runs) for trial, each in prepared.items()}


def _row(study: Study, trial: Trial, fresh: Mapping[int, Score | None], has_won: bool) -> Row:
    state = "winner" if has_won else "finalist" if trial.number in fresh else trial.fate.value
    row: Row = {"trial": trial.number, "state": state}
    for prefix, found in (("fresh_", fresh.get(trial.number)), ("", trial.score)):
        row[f"{prefix}cost"] = found and found.cost
        row[f"{prefix}failures"] = found and f"{found.failures} of {found.episodes}"
    settings = study.settings(trial).items()
    return row | {name: str(v) if isinstance(v, list | dict) else v for name, v in settings}


def _news(trial: Trial, wanted: int) -> str:
    name = f"Trial {trial.number} of {wanted}" if trial.number else "Trial 0, the start"
    if trial.fate is Fate.FAILED:
        return f"{name}: failed. {trial.cause}"
    if not trial.score or trial.fate not in (Fate.DONE, Fate.PRUNED):
        return f"{name}: {trial.cause}"
    cost, failures, episodes = trial.score
    failed = f", but {failures} of {episodes} test episodes failed" if failures else ""
    pruned = f"pruned at {max(trial.reports)} %, with " if trial.fate is Fate.PRUNED else ""
    return f"{name}: {pruned}cost {number(cost)}{failed}."


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
