"""A policy flattens an observation as training did, from plain data alone."""

from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import orjson
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from hypothesis import given, settings
from hypothesis import strategies as st

from lac_core import UsageError
from lac_core.plants.flat_rows import flat_rows
from lac_core.plants.gymnasium_spaces import as_action, describe_observations, flatten
from lac_core.plants.spaces import format_1_spaces, space_from_data

shapes = st.sampled_from([(1,), (2,), (3,), (1, 1), (1, 2), (2, 1), (2, 3)])
dtypes = st.sampled_from([np.float16, np.float32, np.float64, np.int8, np.int64])
starts = st.integers(-2, 2)


def multi_discrete(shape, start):
    counts = np.arange(np.prod(shape)).reshape(shape) % 3 + 1
    return spaces.MultiDiscrete(counts, start=start * counts)


leaves = st.one_of(
    st.builds(spaces.Box, st.just(-9), st.just(9), shapes | st.just(()), dtypes),
    st.builds(spaces.Discrete, st.integers(1, 4), start=starts),
    st.builds(multi_discrete, shapes, starts),
    st.builds(spaces.MultiBinary, shapes),
    st.builds(spaces.Text, st.integers(1, 3), charset=st.just("cab")),
)
any_space = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.lists(parts, min_size=1, max_size=3).map(spaces.Tuple),
        st.lists(parts, min_size=1, max_size=3).map(spaces.OneOf),
        st.dictionaries(st.sampled_from("zab"), parts, min_size=1).map(spaces.Dict),
    ),
    max_leaves=5,
)


def stored(space):
    description = describe_observations(space)
    assert space_from_data(asdict(description)) == description
    return space_from_data(orjson.loads(orjson.dumps(description)))


@settings(max_examples=400)
@given(any_space, st.integers(1, 4))
def test_one_observation_a_batch_and_flat_rows_give_gymnasiums_rows(space, count):
    space.seed(0)
    description, samples = stored(space), [space.sample() for _ in range(count)]
    rows = np.float32([spaces.flatten(space, sample) for sample in samples])
    batch = concatenate(space, samples, create_empty_array(space, count))

    def check(obs, expected):
        np.testing.assert_array_equal(flat_rows(description, obs), expected, strict=True)

    assert description.size == len(set(description.entries("obs"))) == spaces.flatdim(space)
    check(samples[0], flatten(SimpleNamespace(observation_space=space), samples[0]))
    check(samples[0], rows[0])
    check(batch, rows)
    for flat in (rows, rows[0]):
        assert flat_rows(description, flat).ravel().tolist() == flat.ravel().tolist()


def test_each_entry_is_named_by_the_python_that_gives_it():
    inner = spaces.Tuple([spaces.MultiDiscrete([2, 3], start=[5, -1]), spaces.Box(0, 1, (2, 2))])
    space = spaces.Dict({"it's": spaces.Discrete(3, start=1), "b": inner}, seed=0)
    obs = space.sample()
    values = [eval(entry, {"obs": obs}) for entry in stored(space).entries("obs")]
    assert values == spaces.flatten(space, obs).tolist()


BOX, WHOLE = spaces.Box(-9, 9, (2,)), spaces.Box(-9, 9, (2,), np.int64)


@pytest.mark.parametrize(
    ("space", "obs"),
    [
        (WHOLE, [0.5, 1.7]),
        (spaces.Dict(x=WHOLE), {"x": [0.5, 1.7]}),
        (spaces.Dict(x=spaces.Box(-9, 9, (1,), np.float16)), {"x": [0.1]}),
        (spaces.Dict(x=BOX, y=spaces.Box(0, 1, (1,))), {"x": [[1, 2]], "y": 0.5, "unused": None}),
        (spaces.Dict({2: BOX, 1: spaces.Discrete(2)}), {2: [3, 4], 1: True}),
        (spaces.Tuple([BOX, spaces.Discrete(2)]), [[3, 4], np.array(1)]),
        (spaces.Box(0, 1, (1,)), 0.5),
        (BOX, [[1], [2]]),
    ],
)
def test_what_strays_from_its_space_is_taken_as_training_takes_it(space, obs):
    trained_on = flatten(SimpleNamespace(observation_space=space), obs)
    np.testing.assert_array_equal(flat_rows(stored(space), obs), trained_on, strict=True)


GEARED = spaces.Dict(x=BOX, gear=spaces.Discrete(3, start=1))


@pytest.mark.parametrize(
    ("space", "obs", "message"),
    [
        (BOX, [1, 2, 3], r"shape \(2,\), or a batch of them, not \(3,\)"),
        (spaces.Box(0, 1, (4,)), np.zeros((2, 2)), r"not \(2, 2\)"),
        (BOX, {"x": [1, 2]}, "flat array of numbers, not the keys"),
        (BOX, [[1, 2], [3]], "flat array of numbers"),
        (BOX, None, "not None"),
        (GEARED, {"x": [1, 2]}, r"takes the keys \['"),
        (GEARED, {"x": [1, 2], "gear": 0}, r"from 1 to 3 as obs\['gear'\]"),
        (GEARED, {"x": [1, 2], "gear": 1.5}, "whole number"),
        (GEARED, {"x": [1, 2], "gear": [1, 2]}, "batches of different shapes"),
        (spaces.Tuple([BOX, BOX]), ([1, 2],), "tuple of 2 parts"),
        (spaces.OneOf([BOX, BOX]), (2, [1, 2]), "which of 2"),
        (spaces.Text(2, charset="ab"), "ax", "up to 2 of 'ab'"),
    ],
)
def test_a_wrong_observation_is_explained(space, obs, message):
    with pytest.raises(UsageError, match=message):
        flat_rows(stored(space), obs)


@pytest.mark.parametrize("shape", [(), (2, 1)])
def test_rounding_never_takes_an_action_out_of_its_box_and_a_disturbance_may(shape):
    env = SimpleNamespace(action_space=spaces.Box(-0.1, 0.1, shape, np.float64))
    for value, expected in [(0.1, 0.1), (-0.1, -0.1), (0.0625, 0.0625), (0.125, 0.125)]:
        action = as_action(env, np.full(shape, value, np.float32).ravel())
        np.testing.assert_array_equal(action, np.full(shape, expected), strict=True)


def test_format_1_gives_the_entries_of_a_dict_and_limits_that_fit_either_precision():
    data = {"obs_shape": [5], "obs_keys": {"b": 4, "a": 1}, "action_shape": [4]}
    low, high = np.float32([[-0.1, -1, -0.7, 0.1], [0.1, 1, 0.7, 0.1]]).tolist()
    observations, actions = format_1_spaces(data, low, high)
    assert flat_rows(observations, {"a": 5, "b": [[1, 2], [3, 4]]}).tolist() == [1, 2, 3, 4, 5]
    assert actions.low == [-0.1, -1, low[2], 0.1] and actions.high == [0.1, 1, high[2], 0.1]
