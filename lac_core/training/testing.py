"""Deterministic test episodes, in environments of their own."""

from collections.abc import Generator, Sequence

import numpy as np

from lac_core.learners.actor import Actor
from lac_core.plants.batch import EnvBatch
from lac_core.training.active_members import ActiveMembers
from lac_core.training.streams import Purpose, episode_seed


def run_tests(
    envs: EnvBatch,
    actor: Actor,
    seeds: Sequence[int],
    epoch: int,
    episodes: int,
    active_members: ActiveMembers,
    steps: int,
) -> Generator[None, None, list[dict[str, float]]]:
    """Yield after each step, and return each member's metrics.

    The episodes depend on (seed, epoch) alone, so conditions that share a seed are paired.
    """
    shape = (len(seeds), episodes)
    running = np.repeat(active_members.active, episodes)
    obs = np.zeros((running.size, actor.scaling.offset.shape[-1]), np.float32)
    for slot in np.flatnonzero(running).tolist():
        member, episode = divmod(slot, episodes)
        seed = episode_seed(seeds[member], Purpose.TEST_EPISODE, epoch, episode)
        obs[slot] = envs.reset(slot, seed)
    cost, length, failed, violated = np.zeros((4, running.size))
    reports_violations = False
    while True:
        for slot, fault in sorted(envs.faults.items()):
            active_members.fail(slot // episodes, f"In the test after step {steps:,}", fault)
            running &= np.repeat(active_members.active, episodes)
        envs.faults.clear()
        if not running.any():
            break
        action = actor.in_env_units(actor.unit_action(obs.reshape(*shape, -1)))
        step = envs.step(action.reshape(running.size, -1), running)
        np.add(cost, step.cost, out=cost, where=running)
        length += running
        failed += running & envs.failed(step)
        for slot in () if envs.plants else np.flatnonzero(running).tolist():
            if (violation := envs.violated(slot)) is not None:
                reports_violations = True
                violated[slot] = violated[slot] or violation
        running &= ~step.ended
        obs[:] = step.obs
        yield
    return [
        {
            "test_cost": float(c.mean()),
            "test_failures": int(f.sum()),
            "test_length": float(n.mean()),
        }
        | ({"test_violations": int(v.sum())} if reports_violations else {})
        for c, f, n, v in np.stack([cost, failed, length, violated], 1).reshape(*shape, 4).mT
    ]
