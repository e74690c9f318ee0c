"""Regenerate the costs of best-known.json with MPC, from its stored starts.

The study's part takes every start. For the first few: python -m studies.thesis.references 50
"""

import argparse
import time
from typing import Any

import gymnasium
import numpy as np

from lac_core.controllers.mpc import Mpc
from lac_core.reports.tables.formats import Format, Row, render
from studies.bench import Bench

from .recipes import BEST_KNOWN

ENVS = {"grn": "lac/GRN-v0", "compgrn": "lac/CompGRN-v0", "cartpole": "lac/CartPole-v0"}


def regenerate(task: str, count: int | None = None, horizon: int | None = None) -> list[Row]:
    """One row for each of the first `count` starts."""
    env: Any = gymnasium.make(ENVS[task])
    starts, known = (BEST_KNOWN[task][key][:count] for key in ("starts", "costs"))
    batch, controller = env.unwrapped.batch(len(starts)), Mpc(env.unwrapped, horizon)
    obs = np.array([batch.reset(slot, 0, {"state": start}) for slot, start in enumerate(starts)])
    controller.reset(len(starts))
    costs, running = np.zeros(len(starts)), np.ones(len(starts), np.bool_)
    solves, began = 0, time.process_time()
    for _ in range(env.spec.max_episode_steps):
        obs, rewards, failed = batch.step(controller.act(obs, running))
        costs[running] -= rewards[running]
        solves += int(running.sum())
        running &= ~failed
    milliseconds = 1000 * (time.process_time() - began) / solves
    return [
        {
            "task": task,
            "start": slot,
            "best_known": known[slot],
            "mpc": float(costs[slot]),
            "failed": int(not running[slot]),
            "milliseconds": milliseconds,
        }
        for slot in range(len(starts))
    ]


def summary(rows: list[Row]) -> Row:
    mpc, known = np.array([(row["mpc"], row["best_known"]) for row in rows]).T
    return {
        "task": rows[0]["task"],
        "starts": len(rows),
        "failures": sum(row["failed"] for row in rows),
        "ratio": f"{mpc.sum() / known.sum():.4f}",
        "worst_ratio": f"{(mpc / known).max():.4f}",
        "worst_start": int((mpc / known).argmax()),
        "ms_a_step": rows[0]["milliseconds"],
    }


def references(bench: Bench) -> None:
    bench.save("references", [row for task in ENVS for row in regenerate(task)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m studies.thesis.references", description=__doc__)
    parser.add_argument("starts", type=int, choices=range(1, 201), metavar="STARTS")
    count = parser.parse_args().starts
    print(render([summary(regenerate(task, count)) for task in ENVS], Format.TEXT), end="")
