"""Time a Panda step against the bare MuJoCo calls under it: python benchmarks/panda.py"""

import copy
import time
from typing import Any

import gymnasium
import numpy as np

import lac_envs  # noqa: F401  (registers lac/…)
from lac_envs.conventions import Float64
from lac_envs.mujoco.panda.env import PandaEnv
from lac_envs.simulator import mujoco

TARGET_RATIO = 1.5
STEPS, REPEATS = 400, 15


def bare_microseconds(panda: PandaEnv[Any], actions: Float64) -> float:
    """MuJoCo alone, through the same states: each step starts from a copy of the real one."""
    panda.reset(seed=0)
    arm, substeps = panda.arm, panda.plant.physics_steps
    data, tip, jacobian = copy.copy(arm.data), arm.model.body("tip").id, arm.jacobian.copy()
    model, total = arm.model, 0
    for action in actions:
        mujoco.mj_copyData(data, model, arm.data)
        panda.step(action)
        data.ctrl[:] = arm.data.ctrl
        start = time.perf_counter_ns()
        mujoco.mj_step(model, data, substeps)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacBody(model, data, jacobian, None, tip)
        total += time.perf_counter_ns() - start
    return total / len(actions) / 1e3


def step_microseconds(env: gymnasium.Env[Any, Any], actions: Float64) -> float:
    env.reset(seed=0)
    start = time.perf_counter_ns()
    for action in actions:
        env.step(action)
    return (time.perf_counter_ns() - start) / len(actions) / 1e3


def main() -> None:
    print("| Task | Joints | Step (µs) | Bare MuJoCo (µs) | Ratio |\n|---|---|---|---|---|")
    ratios = []
    for name in ("lac/PandaReach-v0", "lac/PandaTrack-v0"):
        for planar in (True, False):
            env = gymnasium.make(name, planar=planar)
            panda = env.unwrapped
            assert isinstance(panda, PandaEnv)
            env.action_space.seed(0)
            actions = np.array([env.action_space.sample() for _ in range(STEPS)])
            times = [
                (step_microseconds(env, actions), bare_microseconds(panda, actions))
                for _ in range(REPEATS)
            ]
            # The fastest repeat is the one that other processes disturbed least.
            step, bare = np.min(times, axis=0)
            ratios.append(step / bare)
            print(f"| {name} | {actions.shape[1]} | {step:.1f} | {bare:.1f} | {step / bare:.2f} |")
    if max(ratios) > TARGET_RATIO:
        raise SystemExit(f"A step costs more than {TARGET_RATIO} × the bare calls.")


if __name__ == "__main__":
    main()
