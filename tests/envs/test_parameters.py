import dataclasses
import math

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401
from lac_envs.analytic.cartpole import CartPole

PLANTS = {
    env_id: gymnasium.make(env_id).unwrapped.plant
    for env_id in ("lac/CartPole-v0", "lac/GRN-v0", "lac/CompGRN-v0", "lac/FetchReach-v0")
}
FIELDS = [
    pytest.param(env_id, field, id=f"{env_id}-{field.name}")
    for env_id, plant in PLANTS.items()
    for field in dataclasses.fields(plant)
]


def outcomes(env_id, **keywords):
    """Rewards and flags under full input, which drives the analytic plants past their limits."""
    env = gymnasium.make(env_id, **keywords).unwrapped
    env.reset(seed=0)
    steps = [env.step(env.action_space.high) for _ in range(25)]
    return [(reward, done, info.get("is_success")) for _, reward, done, _, info in steps]


@pytest.mark.parametrize(("env_id", "field"), FIELDS)
def test_each_parameter_changes_the_episode(env_id, field):
    changed = not field.default if isinstance(field.default, bool) else 3 * field.default + 0.3
    base = {"terminate": True} if field.name == "max_cost" else {}
    assert outcomes(env_id, **base, **{field.name: changed}) != outcomes(env_id, **base)


@pytest.mark.parametrize(("env_id", "field"), FIELDS)
def test_each_parameter_refuses_nonsense(env_id, field):
    wrong_type = 1 if isinstance(field.default, bool) else True
    negative = [] if field.name == "reference_phase" else [-1.0]
    for value in [math.nan, math.inf, 10**400, "1", None, [1.0], 1j, wrong_type, *negative]:
        with pytest.raises(ValueError, match=f"^{field.name} must be"):
            gymnasium.make(env_id, **{field.name: value})


@pytest.mark.parametrize("env_id", PLANTS)
def test_an_unknown_keyword_lists_the_valid_ones(env_id):
    with pytest.raises(ValueError, match="unknown parameter 'lenght'") as refusal:
        gymnasium.make(env_id, lenght=2)
    assert all(field.name in str(refusal.value) for field in dataclasses.fields(PLANTS[env_id]))


def test_zero_is_refused_only_where_it_is_not_physical():
    assert CartPole(gravity=np.int64(0)).gravity == 0
    with pytest.raises(ValueError, match=r"cart_mass must be positive, not 0 \(the default is 1"):
        CartPole(cart_mass=0)


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_only_an_empty_render_mode_is_accepted():
    assert gymnasium.make("lac/GRN-v0", render_mode=None).render_mode is None
    with pytest.raises(TypeError, match="renders no images"):
        gymnasium.make("lac/GRN-v0", render_mode="rgb_array")


@pytest.mark.parametrize("state", [[1] * 5, [math.nan] * 6, "low", None, [[1] * 6], [-1] * 6])
def test_an_impossible_state_is_refused(state):
    env = gymnasium.make("lac/GRN-v0").unwrapped
    with pytest.raises(ValueError, match=r"6 finite numbers|below 0"):
        env.reset(options={"state": state})
    with pytest.raises(ValueError, match=r"6 finite numbers|below 0"):
        env.state = state
