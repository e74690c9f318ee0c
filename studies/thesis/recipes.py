"""Train our own presets on fresh seeds, and judge them against the best controllers known.

best-known.json holds 200 starts of each analytic plant, and the costs that a controller with the
exact model reaches from them: optimised inputs for the GRNs, and a saturated LQR for CartPole.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lac_core.controllers.policy import Floats
from lac_core.evidence.rollout import Trace, rollout
from lac_core.evidence.run_under_test import under_test
from lac_core.plants.batch import EnvBatch
from lac_core.plants.episodes import Controller, Feedback, episode_seeds
from lac_core.plants.setup import PlantSetup
from lac_core.reports.tables.formats import Row
from lac_core.store.run import Run
from studies.bench import Bench

BEST_KNOWN = json.loads(Path(__file__).with_name("best-known.json").read_text())
EPISODES = 100
#: 30 s, six episodes' worth: the best controllers too need over 10 s to centre the cart.
CENTRING_STEPS = 1500
TASKS = ("grn", "compgrn", "cartpole", "fetch")


def recipes(bench: Bench) -> None:
    rows = []
    for task in TASKS:
        for preset in (f"{task}-fast", f"{task}-fast-sac"):
            runs, seconds = bench.train_seeds(preset)
            with under_test(Run.open(runs[0])) as first:
                name = {"task": task, "algo": first.run.settings["algo"]}
                shared = {"cpu_seconds": seconds, "reference": reference_cost(task, first.setup)}
            rows += [name | judge(task, run) | shared for run in runs]
    bench.save("recipes", rows)


def judge(task: str, run: Path) -> Row:
    with under_test(Run.open(run)) as tested:
        row = {"seed": tested.run.seed} | _score(_play(task, tested.setup, tested.controller))
        if task == "cartpole":
            row |= centring(tested.setup, tested.controller)
    return row


def centring(setup: PlantSetup, controller: Controller) -> Row:
    """The cart's mean distance from the centre at the start and after 30 s, or where it failed."""
    (trace,) = _play("cartpole", setup.changed(steps=CENTRING_STEPS), controller)
    distance = np.abs(trace.obs[:, :, 0])
    return {
        "start_distance": float(distance[0].mean()),
        "end_distance": float(distance[trace.length, np.arange(len(trace.length))].mean()),
        "long_failures": int(trace.failed.sum()),
    }


def reference_cost(task: str, setup: PlantSetup) -> float:
    if task in BEST_KNOWN:
        return float(np.mean(BEST_KNOWN[task]["costs"]))
    return float(_score(_play(task, setup, Feedback(proportional_rule)))["cost"])


def proportional_rule(obs: Floats) -> Floats:
    """For FetchReach: ask for the whole distance to the goal, as far as one step allows."""
    return np.pad((20 * (obs[:, 3:6] - obs[:, :3])).clip(-1, 1), [(0, 0), (0, 1)])


def _play(task: str, setup: PlantSetup, controller: Controller) -> Iterator[Trace]:
    """From the starts of best-known.json if it has the task, or else the episodes of `lac eval`."""
    if task not in BEST_KNOWN:
        return rollout(setup, controller, episode_seeds(0, EPISODES))
    starts = BEST_KNOWN[task]["starts"]

    def start(envs: EnvBatch, slot: int, seed: int, number: int) -> Floats:
        return envs.reset(slot, seed, {"state": starts[number]})

    return rollout(setup, controller, episode_seeds(0, len(starts)), start=start, record=True)


def _score(traces: Iterator[Trace]) -> Row:
    cost, failed = np.hstack([(trace.cost.sum(axis=0), trace.failed) for trace in traces])
    return {"episodes": len(cost), "cost": float(cost.mean()), "failures": int(failed.sum())}
