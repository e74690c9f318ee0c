"""Outside the thesis's four tasks, failing early never pays."""

import dataclasses

import gymnasium
import numpy as np
import pytest

from envs.making import FURTHER, make
from lac_envs.mujoco.panda import table

NAMES = "CartPoleTracking Ex3EKF Ant Hopper Humanoid Walker2d Minitaur QuadHover QuadWaypoints"


def failed_episode(env):
    """The costs of a random episode that ends in failure."""
    for seed in range(30):
        env.reset(seed=seed)
        env.action_space.seed(seed)
        costs = []
        for _ in range(gymnasium.spec(env.spec.id).max_episode_steps):
            _, reward, failed, *_ = env.step(env.action_space.sample())
            costs.append(-reward)
            if failed:
                return costs
    pytest.fail("no episode failed")


@pytest.mark.parametrize("name", NAMES.split())
def test_a_failure_costs_more_than_any_way_of_going_on(name):
    env = make(f"lac/{name}-v0")
    *survived, failing = failed_episode(env)
    assert max(survived) <= env.plant.max_cost
    assert failing >= env.plant.max_cost * (
        gymnasium.spec(env.spec.id).max_episode_steps - len(survived)
    )


@pytest.mark.parametrize("env_id", FURTHER)
def test_the_charge_covers_the_time_limit(env_id):
    env = make(env_id)
    assert env.plant.charged_steps >= gymnasium.spec(env.spec.id).max_episode_steps


@pytest.mark.parametrize("terminate", [True, False])
def test_an_object_that_falls_off_the_table_is_a_failure(terminate):
    env = make("lac/PandaPush-v0", terminate=terminate)
    env.reset(seed=0)
    env.object_pose[1] = table.TABLE_WIDTH
    steps = [env.step(np.zeros(7))[1:3] for _ in range(6)]
    # Falling 8 cm takes 0.128 s, which is in the seventh step.
    assert not any(failed for _, failed in steps)
    assert env.step(np.zeros(7))[1:3] == ((-4 * 994, True) if terminate else (-4, False))


def first_rewards(env_id, **keywords):
    env = make(env_id, **keywords)
    start = env.reset(seed=0)[0].tolist()
    env.action_space.seed(0)
    return start, [env.step(env.action_space.sample())[1] for _ in range(40)]


#: These act only on a failure, a contact or a limit, which their own tests bring about.
RARELY_FELT = {"max_cost", "charged_steps", "terminate", "body", "dome", "reach_distance"}
RARELY_FELT |= {"object_mass", "object_friction", "collision_cost", "max_position"}


@pytest.mark.parametrize(
    "name", ["CartPoleTracking", "Ex3EKF", "Hopper", "Minitaur", "QuadTracking", "PandaSlide"]
)
def test_each_parameter_changes_the_episode(name):
    env_id, idle = f"lac/{name}-v0", []
    usual = first_rewards(env_id)
    for field in dataclasses.fields(make(env_id).plant):
        if field.name not in RARELY_FELT:
            default = field.default
            changed = not default if isinstance(default, bool) else 0.5 * default or 0.05
            idle += [field.name] * (first_rewards(env_id, **{field.name: changed}) == usual)
    assert idle == []
