"""Train each environment's preset, and judge it beside a random policy on the same episodes."""

import numpy as np

import lac_core
from lac_core.plants.episodes import Function
from lac_core.plants.profile import PlantProfile
from lac_core.reports.tables.formats import Row
from lac_core.store.run import Run
from studies.bench import SEEDS, Bench

EPISODES, ONE = 50, (7,)
#: Presets, and their seeds. Those that take minutes a seed get one. Seeds on which an earlier
#: recipe was judged are not fresh, and are passed over.
PRESETS = {
    "cartpole-tracking-fast": (16, 17, 18, 19, 20),
    "ex3ekf-fast": SEEDS[:3],
    "ant-fast": ONE,
    "halfcheetah-fast": SEEDS,
    "hopper-fast": ONE,
    "humanoid-fast": ONE,
    "swimmer-fast": ONE,
    "walker2d-fast": ONE,
    "minitaur-fast": ONE,
    "quad-hover-fast": (6, 7, 8, 9, 10),
    "quad-tracking-fast": SEEDS[:3],
    "quad-waypoints-fast": ONE,
    "panda-push-fast": ONE,
    "panda-slide-fast": ONE,
    "panda-pick-fast": ONE,
}


def learning(bench: Bench) -> None:
    bench.save("learning", [row for preset in PRESETS for row in trial(bench, preset)])


def trial(bench: Bench, preset: str) -> list[Row]:
    runs, seconds = bench.train_seeds(preset, PRESETS[preset])
    plant = Run.open(runs[0]).plant
    # A preset may charge more for a failure than the environment does by default.
    usual: Row = {"episodes": EPISODES, "env_kwargs": {"charged_steps": plant.episode_steps}}
    (random,) = lac_core.evaluate(runs[0], controller=_random(plant), **usual)
    return [
        {"preset": preset}
        | {name: row[name] for name in ("env", "seed", "episodes", "cost", "final_error")}
        | {"failures": round(row["failure_rate"] * EPISODES), "cpu_seconds": seconds}
        | {f"random_{name}": random[name] for name in ("cost", "failure_rate", "final_error")}
        for row in lac_core.evaluate(*runs, **usual)
    ]


def _random(plant: PlantProfile) -> Function:
    rng, low, high = np.random.default_rng(0), plant.action_low, plant.action_high
    return lambda obs: rng.uniform(low, high, (len(obs), len(low)))
