"""Batches of a user's model: a slot is the single environment, whatever the others are."""

import math

import numpy as np
import pytest

from envs.models import BlackBoxPendulum, Levitator, Linear, Pendulum, variation
from lac_envs.modelling.graph import NUMPY, Node, symbols
from lac_envs.modelling.program import FEW_SLOTS, Program, SlotFunctions

pytestmark = pytest.mark.filterwarnings("error")
MANY = FEW_SLOTS + 5


class Mixed(Pendulum):
    """Its slots differ in their graphs, their limits and their noise."""

    power: float = 1.0
    noise: float = 0.0

    def derivative(self, x, u):
        drag = np.sign(x[1]) * abs(x[1]) ** self.power if self.damping > 0 else 0
        return x[1], 10 * np.sin(x[0]) - self.damping * drag + np.tanh(u[0])


def cycle(values, size):
    return [values[slot % len(values)] for slot in range(size)]


@pytest.mark.parametrize("size", [3, MANY])
@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        (Levitator, {}),
        (Levitator, {"mass": [0.04, 0.05, 0.09]}),
        (BlackBoxPendulum, {"damping": [0.1, 0.7]}),
        (Linear, {"A": [np.eye(2), [[0.5, 1], [0.2, 0.3]], [[0.4, 2], [0.1, 0.6]]]}),
        (Mixed, {"power": [2, 1.5, 1.7], "damping": [0.2, 0.3, 0.4, 0], "noise": [0, 0.1]}),
    ],
)
def test_a_slot_equals_the_environment_with_its_parameters(kind, choices, size):
    per_slot = {name: cycle(values, size) for name, values in choices.items()}
    batch = kind().batch(size, **per_slot)
    actions = np.random.default_rng(0).uniform(-1, 3, (20, size, 1))
    starts = [batch.reset(slot, seed=slot) for slot in range(size)]
    results = [batch.step(action) for action in actions]
    for slot in range(size):
        env = kind(**{name: values[slot] for name, values in per_slot.items()})
        assert env.reset(seed=slot)[0].tobytes() == starts[slot].tobytes()
        for action, (observations, rewards, failed) in zip(actions, results, strict=True):
            observation, reward, terminated, *_ = env.step(action[slot])
            assert observation.tobytes() == observations[slot].tobytes()
            assert (reward, terminated) == (rewards[slot], failed[slot])
        assert env.state.tobytes() == batch.state[slot].tobytes()


@pytest.mark.parametrize("operation", [name for name in NUMPY if not name.startswith("logical")])
def test_each_operation_rounds_alike_on_floats_and_on_arrays(operation):
    count = 3 if operation == "where" else getattr(NUMPY[operation], "nin", 1)
    inputs = symbols(count)
    program = Program.of(inputs, [Node(operation, inputs)])
    values = np.random.default_rng(0).normal(0, 2, (count, 300))
    values[:, :40] = np.random.default_rng(1).choice([0, 2, np.inf, -np.inf, np.nan], (count, 40))
    with np.errstate(all="ignore"):
        together = SlotFunctions([program] * 300, 1)(values)[0]
        alone = [float(program(column)[0]) for column in values.T.tolist()]
    np.testing.assert_array_equal(alone, together)


def test_a_black_box_that_raises_spoils_its_own_slot_alone():
    batch = BlackBoxPendulum().batch(2)
    batch.state[0] = math.inf
    observations, rewards, _ = batch.step(np.zeros((2, 1)))
    assert np.isnan(rewards[0]) and np.isfinite(observations[1]).all()
    assert {slot: str(error) for slot, error in batch.errors.items()} == {
        0: "expected a finite input, got inf"
    }
    assert batch.steps.tolist() == [1, 1]
    batch.reset(0, seed=0)
    assert batch.errors == {}


def test_the_single_environment_raises_what_its_equations_do():
    model = variation(Pendulum, derivative=lambda _, x, u: (x[1], math.sqrt(4 + x[0]) - 2))()
    model.reset(options={"state": [-5, 0]})
    with pytest.raises(ValueError, match="expected a nonnegative input"):
        model.step([0])


def test_a_batch_keeps_the_parameters_that_it_was_made_with():
    model = BlackBoxPendulum(damping=0.5)
    early = model.batch(1)
    model.damping = 5
    rewards = []
    for batch in (early, BlackBoxPendulum(damping=0.5).batch(1), model.batch(1)):
        batch.reset(0, seed=0)
        rewards.append(batch.step([[0]])[1][0])
    assert rewards[0] == rewards[1] != rewards[2]


@pytest.mark.parametrize(
    ("per_slot", "message"),
    [
        ({"A": 1.0}, "one value for each of the 2 slots"),
        ({"A": [np.eye(2)]}, "one value for each of the 2 slots"),
        ({"C": [1, 2]}, "unknown parameter 'C'"),
        ({"A": [np.eye(2), np.eye(1)], "B": [[[0], [1]], [[1]]]}, "as many states"),
    ],
)
def test_impossible_slots_are_refused(per_slot, message):
    with pytest.raises(ValueError, match=message):
        Linear().batch(2, **per_slot)
