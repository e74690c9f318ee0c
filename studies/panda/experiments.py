"""Train on fresh seeds and measure: our presets, LAC against SAC, and the appendix's presets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import lac_core
from lac_core.controllers.policy import Floats
from lac_core.evidence.rollout import rollout
from lac_core.evidence.run_under_test import under_test
from lac_core.plants.episodes import episode_seeds
from lac_core.reports.statistics.curves import mean_band
from lac_core.reports.statistics.summary import as_series
from lac_core.reports.tables.formats import Row
from lac_core.store.metrics import read_metrics
from lac_core.store.run import Run
from studies.bench import SEEDS, Bench, pick

from . import design
from .design import BASELINE, EPISODES, METHODS, PLANAR, SEVEN_JOINTS, Task
from .judge import MEASURES, judge
from .tuning import baseline_run, chosen

_CONVERGENCE = (
    *("converged", "convergence_mean", "convergence_sd"),
    *("lambda_mean", "lambda_converged", "lambda_convergence_mean"),
)
_AUDITED = ("seed", "verdict", "floor", "late_share", "margin", "margin_low", "l_rises", "reasons")


def targets(bench: Bench) -> None:
    rows = []
    for task in (*PLANAR, *SEVEN_JOINTS):
        runs, seconds = bench.train_seeds(task.preset)
        names = {"task": task.name, "cpu_seconds": seconds}
        for run, row in zip(runs, judge(task, runs, **EPISODES), strict=True):
            rows.append(names | row | chatter(task, run))
    bench.save("targets", rows)


def comparison(bench: Bench) -> None:
    files: dict[str, list[Row]] = defaultdict(list)
    for task in PLANAR:
        for method in METHODS:
            tuned = chosen(bench, method.name, method.grid)
            runs, seconds = bench.train_seeds(task.preset, **method.changes, **tuned)
            for name, rows in measure_learned(task, runs, seconds).items():
                files[name] += [{"task": task.name, "method": method.name} | row for row in rows]
        run = baseline_run(bench, task, chosen(bench, BASELINE, design.BASELINE_GRID))
        for name, rows in (measure(task, [run]) | {"chatter": [chatter(task, run)]}).items():
            files[name] += [
                {"task": task.name, "method": BASELINE} | row | {"seed": None} for row in rows
            ]
    for name, rows in files.items():
        bench.save(name, rows)


def appendix(bench: Bench) -> None:
    """One shortened run of each preset, beside an arm that is given no torque at all."""
    rows = []
    for preset, epochs in design.APPENDIX.items():
        (run,) = bench.train(preset, seeds=SEEDS[0], epochs=epochs)
        metrics = read_metrics(run)
        (final,) = lac_core.evaluate(run, episodes=20)
        (idle,) = lac_core.evaluate(run, episodes=20, controller=no_torque)
        rows.append(
            {"preset": preset, "steps": metrics[-1]["steps"], "idle_cost": idle["cost"]}
            | pick(final, *MEASURES)
            | {"test_costs": " ".join(f"{row['test_cost']:.3g}" for row in metrics)}
        )
    bench.save("appendix", rows)


def measure(task: Task, runs: Sequence[Path], **request: Any) -> dict[str, list[Row]]:
    """What can be asked of any controller, by the name of its file."""
    return {
        "performance": judge(task, runs, **EPISODES, **request),
        "robustness": robustness(task, runs, **request),
    }


def robustness(task: Task, runs: Sequence[Path], **request: Any) -> list[Row]:
    """One row for each run and each case of the task's protocols, from `lac robust`."""
    rows = []
    for protocol in task.protocols:
        for row in lac_core.robust(
            *runs, protocol=protocol, window=task.window, pool=False, lqr=False, **request
        ):
            axis = list(row)[list(row).index("seed") + 1]
            rows.append({"protocol": protocol, "case": row[axis]} | pick(row, "seed", *MEASURES))
    return rows


def measure_learned(
    task: Task, runs: Sequence[Path], seconds: float | None
) -> dict[str, list[Row]]:
    (summary,) = lac_core.table(*runs, last=design.LAST_EPOCHS)
    # Tracking starts near its path, with little cost to lose, so the target is the floor.
    audits = lac_core.audit(*runs, floor=task.target_error, **design.AUDIT)
    return measure(task, runs) | {
        "training": [{"cpu_seconds": seconds} | pick(summary, *_CONVERGENCE)],
        "chatter": [
            {"seed": seed} | chatter(task, run) for seed, run in zip(SEEDS, runs, strict=True)
        ],
        "curves": list(_curves(runs)),
        "audit": [pick(row, *_AUDITED) for row in audits],
    }


def _curves(runs: Sequence[Path]) -> Iterator[Row]:
    """By epoch: the geometric mean of the test cost and the mean of λ, with 95 % intervals."""
    seeds = [as_series(read_metrics(run), ("test_cost", "lambda")) for run in runs]
    cost = mean_band([np.log(series["test_cost"]) for series in seeds])
    multiplier = mean_band([series["lambda"] for series in seeds])
    columns = {"epoch": cost.x}
    for suffix, part in (("", "mean"), ("_low", "low"), ("_high", "high")):
        columns[f"cost{suffix}"] = np.exp(getattr(cost, part))
        columns[f"lambda{suffix}"] = getattr(multiplier, part)
    for values in np.transpose(list(columns.values())).tolist():
        yield dict(zip(columns, values, strict=True))


def chatter(task: Task, run: Path) -> Row:
    """The RMS change of a commanded torque from step to step, in N m, over the task's window."""
    with under_test(Run.open(run)) as tested:
        (trace,) = rollout(tested.setup, tested.controller, episode_seeds(0, 5), record=True)
    changes = np.diff(trace.action[-task.window :], axis=0)
    return {"torque_change": float(np.sqrt(np.mean(np.square(changes))))}


def no_torque(observations: Floats) -> Floats:
    """For the planar arm, which then floats where it started."""
    return np.zeros((len(observations), 4))
