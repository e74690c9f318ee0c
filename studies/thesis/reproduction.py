"""Train a part of the thesis's conditions, and keep what a table or a plot needs of each run."""

import shutil
from dataclasses import replace
from pathlib import Path

from lac_core.config.plan import make_plan
from lac_core.store.create import write_record
from lac_core.store.run import METRICS, Run
from lac_core.store.status import State, write_status
from studies.bench import Bench

#: Presets, and how many of the thesis's five seeds each is run with.
CONDITIONS = {
    "grn-alpha0.1": 5,
    "grn-alpha0.2": 5,
    "grn-alpha1.0": 5,
    "grn-sac": 5,
    "compgrn-alpha1.0": 3,
    "fetch-alpha1.0": 3,
    "fetch-inf-alpha0.3": 2,
    "cartpole-alpha0.2": 2,
}


def reproduce(bench: Bench) -> None:
    for preset, count in CONDITIONS.items():
        for folder in bench.train(preset, seeds=make_plan(preset).seeds[:count]):
            keep(Run.open(folder), bench.results / "runs")


def keep(run: Run, archive: Path) -> None:
    """Copy a finished run without its weights, and without the names of its folder and host."""
    folder = archive / run.experiment / run.path.name
    folder.mkdir(parents=True, exist_ok=True)
    provenance = {key: run.provenance[key] for key in ("created", "versions", "commit")}
    write_record(replace(run, path=folder, provenance=provenance))
    shutil.copyfile(run.path / METRICS, folder / METRICS)
    write_status(folder, State.DONE)
