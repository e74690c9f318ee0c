"""What holds for every environment that the package registers."""

import dataclasses
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from envs.making import IDS, make


@pytest.fixture(params=IDS)
def env(request):
    return make(request.param)


def episode(env, seed, steps=30):
    env.action_space.seed(seed)
    start = env.reset(seed=seed)
    return [start, *(env.step(env.action_space.sample()) for _ in range(steps))]


def arrays(results):
    for observation, *_, info in results:
        yield observation
        yield from (value for value in info.values() if isinstance(value, np.ndarray))


def test_the_thesis_environments_have_their_sizes_and_timing():
    expected = {
        "lac/CartPole-v0": (4, 1, 0.02, 250),
        "lac/GRN-v0": (8, 3, 1.0, 400),
        "lac/CompGRN-v0": (10, 4, 1.0, 400),
        "lac/FetchReach-v0": (16, 4, 0.04, 200),
        "lac/PandaReach-v0": (18, 4, 0.02, 500),
        "lac/PandaTrack-v0": (22, 4, 0.02, 1000),
    }
    for name, figures in expected.items():
        made = gymnasium.make(name)
        sizes = *made.observation_space.shape, *made.action_space.shape
        assert (*sizes, made.unwrapped.dt, made.spec.max_episode_steps) == figures


# The published spaces are neither all finite nor all symmetric, as the checker would advise.
@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(env):
    check_env(env)


def test_an_episode_does_not_depend_on_history(env):
    fresh = episode(env, seed=1)
    other = episode(env, seed=2, steps=47)
    env.kick(1)
    assert data_equivalence(episode(env, seed=1), fresh, exact=True)
    assert not np.array_equal(other[0][0], fresh[0][0])


def test_environments_share_no_state(env):
    alone = episode(env, seed=1, steps=2)
    episode(env, seed=1, steps=1)
    episode(gymnasium.make(env.spec.id).unwrapped, seed=2)
    assert data_equivalence(env.step(env.action_space.sample()), alone[-1], exact=True)


def test_the_reward_is_minus_a_cost(env):
    rewards = [step[1] for step in episode(env, seed=0)[1:]]
    assert all(type(reward) is float and reward <= 0 for reward in rewards)
    assert sum(rewards) < 0


def test_no_returned_array_is_aliased(env):
    returned = list(arrays(episode(env, seed=0, steps=2)))
    for index, array in enumerate(returned):
        assert not any(np.shares_memory(array, other) for other in returned[:index])


def test_overwriting_results_leaves_the_episode_alone(env):
    expected = episode(env, seed=0, steps=2)[-1]
    for array in arrays(episode(env, seed=0, steps=1)):
        array[...] = np.nan
    assert data_equivalence(env.step(env.action_space.sample()), expected, exact=True)


def test_info_holds_the_tracking_error(env):
    for *_, info in episode(env, seed=0, steps=3):
        error = info["state_of_interest"] - info["reference"]
        np.testing.assert_array_equal(info["reference_error"], error)
        assert error.ndim == 1 and error.any()


def test_actions_are_clipped_on_a_copy(env):
    high = env.action_space.high
    excessive = high + 3
    env.reset(seed=0)
    clipped = env.step(excessive)
    env.reset(seed=0)
    assert data_equivalence(clipped, env.step(high), exact=True)
    np.testing.assert_array_equal(excessive, high + 3)


def test_opposite_kicks_push_the_plant_opposite_ways(env):
    shifts = []
    for direction in (-1, 1):
        before, _ = env.reset(seed=0)
        shifts.append(env.kick(direction) - before)
    most_moved = np.argmax(np.abs(shifts[1]))
    assert shifts[0][most_moved] < -0.01 < 0.01 < shifts[1][most_moved]


def test_misuse_is_explained(env):
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action must have shape"):
        env.step(np.zeros(99))
    with pytest.raises(ValueError, match="unknown reset option 'stat'"):
        env.reset(options={"stat": 1})
    with pytest.raises(ValueError, match="-1 or 1"):
        env.kick(0)


def test_the_docstring_opens_with_a_short_sentence(env):
    assert re.fullmatch(r".{20,80}\.", type(env).__doc__.splitlines()[0])


def test_the_reference_page_names_every_keyword(env):
    pages = (Path(__file__).parents[2] / "docs").glob("*environments.md")
    page = "".join(path.read_text(encoding="utf-8") for path in pages)
    names = [env.spec.id, *(field.name for field in dataclasses.fields(env.plant))]
    assert [name for name in names if f"`{name}`" not in page] == []
