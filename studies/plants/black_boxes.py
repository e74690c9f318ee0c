"""Train `general` on other people's plants, and hold it against a simple controller."""

from pathlib import Path

import numpy as np

from lac_core.evidence.rollout import rollout
from lac_core.evidence.run_under_test import under_test
from lac_core.plants.episodes import Controller, Feedback, episode_seeds
from lac_core.plants.setup import PlantSetup
from lac_core.reports.tables.formats import Row
from lac_core.store.run import Run
from studies.bench import Bench
from studies.plants import motor

EPISODES = 100
GYMNASIUM = ("Pendulum-v1", "MountainCarContinuous-v0", "Reacher-v5")
#: Gain and reset rate: a quarter and a half of an error a step, and the best that we found.
PI_GAINS = ((0.25, 0.01), (0.5, 0.01), (1.0, 0.003))


def gymnasium_tasks(bench: Bench) -> None:
    rows = []
    for env in GYMNASIUM:
        runs, seconds = bench.train_seeds("general", env=env)
        with under_test(Run.open(runs[0])) as first:
            rows.append({"plant": env, "controller": "no action"} | _idle_score(first.setup))
        rows += [{"plant": env} | _learned(run, seconds) for run in runs]
    bench.save("gymnasium", rows)


def current_control(bench: Bench) -> None:
    runs, seconds = bench.train_seeds("general", env=f"{motor.__file__}:current_control")
    with under_test(Run.open(runs[0])) as first:
        rows = [
            {"controller": f"PI, gain {gain:g}"}
            | _score(first.setup, motor.DecoupledPi(gain, reset_rate))
            for gain, reset_rate in PI_GAINS
        ]
    rows += [_learned(run, seconds) for run in runs]
    bench.save("motor", [{"plant": "Cont-CC-PMSM-v0"} | row for row in rows])


def _learned(run: Path, seconds: float | None) -> Row:
    with under_test(Run.open(run)) as tested:
        name = {"controller": "general", "seed": tested.run.seed, "cpu_seconds": seconds}
        return name | _score(tested.setup, tested.controller)


def _idle_score(setup: PlantSetup) -> Row:
    size = setup.profile.action_size
    return _score(setup, Feedback(lambda obs: np.zeros((len(obs), size), np.float32)))


def _score(setup: PlantSetup, controller: Controller) -> Row:
    """An episode has arrived if it ended early, and did not fail."""
    traces = rollout(setup, controller, episode_seeds(0, EPISODES))
    cost, failed, length = np.hstack([(t.cost.sum(axis=0), t.failed, t.length) for t in traces])
    return {
        "episodes": len(cost),
        "cost": float(cost.mean()),
        "failures": int(failed.sum()),
        "arrivals": int(((length < setup.horizon) & (failed == 0)).sum()),
    }
