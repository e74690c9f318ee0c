"""Each case is trained and proved by the commands themselves, on all cores, and timed whole."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lac_core
from lac_core.evidence.certificate.tree import PROVED, Tree, centres_and_radii
from lac_core.reports.tables.formats import Row
from studies.bench import SEEDS, Bench

_LEVITATOR = f"{Path(__file__).parents[2] / 'examples' / 'levitator.py'}:Levitator"
_GRID_POINTS, _SHRINKS = 20, 12


class Case(NamedTuple):
    title: str
    preset: str
    seconds: float
    #: The best published volume, from Shi et al. (2026) and Li et al. (2025).
    published: float | None = None
    env: str | None = None


CASES = {
    "pendulum": Case("Pendulum, large torque", "roa-pendulum", 5, 505.4),
    "pendulum-small": Case("Pendulum, small torque", "roa-pendulum-small", 10, 457.9),
    "path": Case("Path tracking, large", "roa-path", 5, 24.06),
    "path-small": Case("Path tracking, small", "roa-path-small", 5, 14.86),
    "cartpole": Case("Cart-pole", "roa-cartpole", 30, 1.35),
    "pvtol": Case("PVTOL", "roa-pvtol", 120, 49.87),
    "quadrotor": Case("2D quadrotor", "roa-quadrotor", 120, 54.39),
    "levitator": Case("Levitator", "general", 60, env=_LEVITATOR),
    "cartpole-fast": Case("The thesis's CartPole", "cartpole-fast", 300),
}


def prove(name: str, bench: Bench) -> None:
    case, rows = CASES[name], []
    region = "limits" if case.published else "starts"
    for seed in SEEDS:
        out = bench.out / f"{name}-{seed}"
        plant = ["--set", f"env={case.env}"] if case.env else []
        training, _ = _lac("run", "--preset", case.preset, *plant, "--seeds", seed, "--out", out)
        settings = "--set", f"region={region}", "--set", f"seconds={case.seconds}"
        proving, printed = _lac("certify", out, *settings, "--format", "json")
        (found,) = json.loads(printed)
        row: Row = {"seed": seed, "training_seconds": training, "proving_seconds": proving}
        row |= {key: found[key] for key in ("verdict", "share", "volume", "boxes", "box_steps")}
        row["basin"] = found["estimated_share"] * found["region_volume"]
        row["on_grid"] = grid_volume(lac_core.load_certificate(out).proof.region)
        rows.append(row)
        bench.save(name, rows)


def _lac(*arguments: object) -> tuple[float, str]:
    """The seconds that the command took, and its output."""
    command, began = [Path(sys.executable).with_name("lac"), *arguments], time.monotonic()
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True)
    return time.monotonic() - began, done.stdout


def grid_volume(tree: Tree) -> float:
    """As Shi et al.'s code measures it: the share of a grid with both faces, times its volume.

    The grid shrinks by 0.95 again and again, and the largest figure counts.
    """
    scales = 0.95 ** np.arange(_SHRINKS)
    places = 0.5 + np.outer(scales, np.linspace(-0.5, 0.5, _GRID_POINTS))
    unit_box, counts = np.outer([0, 1], np.ones(tree.box.shape[1])), np.zeros(_SHRINKS)
    for codes, cells in tree.levels_with_cells():
        centres, radii = centres_and_radii(unit_box, cells[codes == PROVED])
        low, high = centres - radii, np.where(centres + radii < 1, centres + radii, 2)
        for index, grid in enumerate(places):
            counts[index] += (grid.searchsorted(high) - grid.searchsorted(low)).prod(1).sum()
    volumes = np.ptp(tree.box, axis=0).prod() * (scales / _GRID_POINTS) ** len(unit_box[0])
    return float((counts * volumes).max())
