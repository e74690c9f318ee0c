"""Run folders that were never trained, for the tests and the benchmark of the TUI."""

import random
from pathlib import Path

import numpy as np

from lac_core.config.plan import make_plan
from lac_core.controllers.policy import Policy
from lac_core.launch.prepare import prepare
from lac_core.networks.layers import Dense, SumOfSquares, Tanh, into_box
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.manifest import Manifest
from lac_core.plants.spaces import ActionBox, Numbers
from lac_core.store.create import write_record
from lac_core.store.files import Lock
from lac_core.store.identity import condition_id
from lac_core.store.layout import Layout
from lac_core.store.metrics import append_metrics, replace_metrics
from lac_core.store.policy import save_policy
from lac_core.store.run import LOCK, STATUS, Run
from lac_core.store.status import Progress, State, write_progress, write_status

CARTPOLE = PlantProfile(Numbers([4]), ActionBox([1], [-20.0], [20.0]), 250, True, 1e-5, 0, True)
BALANCING = [[0.05], [0.15], [2.5], [0.6]]
#: Lines of a preset that really trains, in a moment.
TINY = """
max_episode_steps = 20
epochs = 3
steps_per_epoch = 100
update_after = 100
actor = [8]
critic = [8, 4]
batch_size = 16
test_episodes = 1
"""


def record(out, preset, seeds="1:3", sweep=None, *, name=None, day=1, only=None, **settings):
    """Finished runs with plausible curves. `only` names the settings to store."""
    plan = make_plan(preset, settings, sweep, seeds)
    name, runs = name or plan.name, []
    origin = {"created": f"2027-01-{day:02}", "directory": str(out), "command": "lac run"}
    for condition in plan.conditions:
        identity, values = (
            condition_id(condition.settings, CARTPOLE, Manifest()),
            condition.settings.in_use(),
        )
        values = {key: value for key, value in values.items() if not only or key in only}
        for seed in plan.seeds:
            folder = Layout(Path(out), name).folder(condition.label, identity, seed)
            run = Run(
                folder, name, condition.label, identity, seed, values, CARTPOLE, origin, Manifest()
            )
            _write_finished(run)
            runs.append(run)
    return runs


def record_tried(out, env, **settings):
    """A finished run that holds the real profile and files of its plant."""
    (run,) = prepare(make_plan("grn-alpha0.2", {"env": env, **settings}, seeds=1), out).runs
    _write_finished(run)
    return Run.open(run.path)


def _write_finished(run):
    run.path.mkdir(parents=True)
    write_record(run)
    append_metrics(run.path, metrics(run))
    (run.path / STATUS).write_text('{"state": "done"}')


def metrics(run):
    epochs, alpha3 = np.arange(1, run.settings["epochs"] + 1), run.settings.get("alpha3", 2.0)
    # Unlike NumPy's, this generator's numbers are promised to stay the same.
    draw = random.Random(run.seed * 1000 + round(alpha3 * 100)).random
    decay = np.exp(-epochs / len(epochs) * (12 + 8 * draw()) / (1 + alpha3))
    cost = (25 + 8 * alpha3 + 900 * decay) * [0.85 + 0.3 * draw() for _ in epochs]
    columns = {"seconds": epochs * 2.0, "test_cost": cost, "test_failures": (decay > 0.5) * 10}
    columns |= {name: decay * (0.5 + draw()) for name in ("beta", "actor_loss", "critic_loss")}
    columns |= dict.fromkeys(("entropy", "test_length", "train_step_cost"), 1 - decay)
    if run.settings["algo"] != "sac":
        columns |= {"lambda": np.minimum(1, 3 * decay), "delta": decay - 0.1}
    rows = np.column_stack(list(columns.values())).round(9).tolist()
    size = run.settings["steps_per_epoch"]
    return [
        {"epoch": epoch, "steps": epoch * size, **dict(zip(columns, row, strict=True))}
        for epoch, row in enumerate(rows, 1)
    ]


def rewrite(run, **columns):
    """Replace metrics by a value, or by one value an epoch."""
    rows = metrics(run)
    for name, values in columns.items():
        for row, value in zip(rows, np.resize(np.array(values, object), len(rows)), strict=True):
            row[name] = value
    replace_metrics(run.path, rows)


def interrupt(run, epochs, state=State.STOPPED, cause=""):
    """Cut a run short. If it is left running, it is so until the returned lock is released."""
    replace_metrics(run.path, metrics(run)[:epochs])
    write_progress(run.path, Progress(epochs * run.settings["steps_per_epoch"], 300.0))
    lock = Lock.acquire(run.path / LOCK, patience=10) if state is State.RUNNING else None
    write_status(run.path, state, cause)
    return lock


def give_policy(run, gains=BALANCING):
    """Linear feedback, from gains [observation, action], with L(s) = |s|²."""
    (size, actions), gains = np.shape(gains), np.array(gains, np.float32)
    box = ActionBox([actions], [-20.0] * actions, [20.0] * actions)
    network = (Dense(gains, np.zeros(actions, np.float32)), Tanh(), *into_box(*box.limits()))
    save_policy(run.path, Policy(network, Numbers([size]), box, (SumOfSquares(),)))
