import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lac_envs  # noqa: F401
from lac_envs.modelling.noise import NOISE_BLOCK

pytestmark = pytest.mark.filterwarnings("error")
every_plant = pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("lac/CartPole-v0", {}),
        ("lac/GRN-v0", {}),
        ("lac/GRN-v0", {"noise": 0.3}),
        ("lac/CompGRN-v0", {"noise": 0.3}),
        ("lac/CartPoleTracking-v0", {}),
        ("lac/Ex3EKF-v0", {"loss_probability": 0.2}),
    ],
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=15)


def make(env_id, **keywords):
    return gymnasium.make(env_id, **keywords).unwrapped


@every_plant
@seeded
@given(size=st.integers(1, 70), seed=st.integers(0, 2**63), data=st.data())
def test_a_slot_equals_the_environment_whatever_its_neighbours_do(
    env_id, keywords, size, seed, data
):
    env = make(env_id, **keywords)
    batch, slot = env.batch(size), data.draw(st.integers(0, size - 1))
    rng = np.random.default_rng(seed)

    def wild_actions():
        actions = rng.normal(0.2, 1, (size, *env.action_space.shape)) * env.action_space.high
        actions[rng.random(size) < 0.05] = rng.choice([np.nan, np.inf, 1e300])
        return actions

    for _ in range(data.draw(st.integers(0, 5))):
        batch.step(wild_actions())
    assert batch.reset(slot, seed).tobytes() == env.reset(seed=seed)[0].tobytes()
    for step in range(2 * NOISE_BLOCK + 3):
        if (neighbour := int(rng.integers(size))) != slot:
            batch.reset(neighbour, step)
        actions = wild_actions()
        actions[slot] = rng.uniform(env.action_space.low, env.action_space.high)
        observations, rewards, terminated = batch.step(actions)
        observation, reward, done, _, info = env.step(actions[slot])
        assert observations[slot].tobytes() == observation.tobytes()
        assert (rewards[slot], terminated[slot]) == (reward, done)
    assert batch.state[slot].tobytes() == env.state.tobytes()
    assert batch.steps[slot] == 2 * NOISE_BLOCK + 3
    np.testing.assert_array_equal(batch.tracked()[0][slot], info["reference"])


@every_plant
@pytest.mark.parametrize("size", [1, 3])
def test_results_are_fresh_arrays_of_the_promised_types(env_id, keywords, size):
    env = make(env_id, **keywords)
    batch = env.batch(size)
    actions = np.ones((size, *env.action_space.shape))
    first, second = batch.step(actions), batch.step(actions)
    assert [array.dtype for array in first] == [np.float32, np.float64, np.bool_]
    assert first[0].shape == (size, *env.observation_space.shape)
    assert first[0].flags.c_contiguous
    for array in first:
        assert not any(np.shares_memory(array, other) for other in (*second, batch.state))


@every_plant
def test_the_state_is_a_live_view(env_id, keywords):
    env = make(env_id, **keywords)
    batch = env.batch(2)
    view = batch.state
    batch.reset(1, seed=4)
    view[1] = 0.125
    start, _ = env.reset(seed=4, options={"state": view[1].copy()})
    np.testing.assert_array_equal(batch.observe()[1], start)
    batch.step(np.ones((2, *env.action_space.shape)))
    assert (view[1] != 0.125).all()
    batch.state = np.full(view.shape, 0.25)
    assert (view == 0.25).all()


@every_plant
def test_a_nan_action_shows_in_the_reward(env_id, keywords):
    env = make(env_id, **keywords)
    env.reset(seed=0)
    rewards = [env.step(np.full(env.action_space.shape, np.nan))[1] for _ in range(2)]
    assert np.isnan(rewards[-1])


def test_an_overflowing_slot_stays_quiet():
    batch = make("lac/CartPole-v0").batch(2)
    batch.state[0] = 1e200
    for _ in range(3):
        observations, _, _ = batch.step(np.zeros((2, 1)))
    assert np.isnan(observations[0]).any()
    assert np.isfinite(observations[1]).all()


def test_noise_is_uniform_on_every_component_and_never_repeats():
    still = dict.fromkeys(
        ["promoter_strength", "mrna_decay", "translation_rate", "protein_decay", "input_gain"], 0
    )
    batch = make("lac/GRN-v0", noise=0.5, dt=0.1, **still).batch(40)
    for slot in range(40):
        batch.reset(slot, seed=slot, options={"state": [100] * 6})
    states = [batch.state.copy()]
    for _ in range(3 * NOISE_BLOCK):
        batch.step(np.zeros((40, 3)))
        states.append(batch.state.copy())
    noise = np.diff(states, axis=0).reshape(-1, 6)
    assert len(np.unique(noise)) == noise.size
    np.testing.assert_allclose(noise.min(axis=0), -0.5, atol=0.01)
    np.testing.assert_allclose(noise.max(axis=0), 0.5, atol=0.01)
    np.testing.assert_allclose(noise.std(axis=0), 12**-0.5, rtol=0.03)


def test_misuse_is_explained():
    env = make("lac/GRN-v0")
    with pytest.raises(ValueError, match="at least 1"):
        env.batch(0)
    with pytest.raises(IndexError, match="0 to 2"):
        env.batch(3).reset(-1, seed=0)
    with pytest.raises(ValueError, match=r"shape \(3, 3\)"):
        env.batch(3).step(np.zeros(3))
