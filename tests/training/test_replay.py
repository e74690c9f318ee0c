import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lac_core.training.replay import Replay


def add(replay, cost, ended):
    row = replay.next_rows()
    row[:, replay.obs], row[:, replay.cost], row[:, replay.ended] = replay.steps - 1, cost, ended


def targets(replay):
    """By step, for every step that can be drawn."""
    rows = replay.rows[0, np.array(replay.settle(0)) % replay.capacity]
    return dict(zip(rows[:, 0].astype(int).tolist(), rows[:, replay.target].tolist(), strict=True))


def test_past_an_episodes_end_its_last_cost_repeats():
    replay = Replay(1, 100, 1, 1, horizon=3)
    for cost, ended in [(1, 0), (2, 0), (4, 0), (8, 1), (100, 0), (200, 0)]:
        add(replay, cost, ended)
    assert targets(replay) == {0: 7, 1: 14, 2: 20, 3: 24}
    add(replay, 400, 0)
    assert targets(replay)[4] == 700


@given(
    st.lists(st.tuples(st.integers(0, 99), st.booleans(), st.booleans()), min_size=6, max_size=50),
    st.integers(1, 6),
    st.integers(6, 15),
)
def test_exactly_the_steps_whose_target_is_known_are_drawn(steps, horizon, capacity):
    replay = Replay(1, capacity, 1, 1, horizon)
    for count, (cost, ended, looks) in enumerate(steps, 1):
        add(replay, cost, ended)
        if count < horizon or not (looks or count == len(steps)):
            continue
        expected = {}
        for start in range(max(0, count - capacity), count):
            costs = []
            for later_cost, later_ended, _ in steps[start:count]:
                costs += [later_cost] * (horizon if later_ended else 1)
            if len(costs) >= horizon:
                expected[start] = sum(costs[:horizon])
        assert targets(replay) == expected
