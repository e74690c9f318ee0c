"""The plants of the study, and its judge."""

import numpy as np
import pytest

from studies.plants.judge import judge, lqr
from studies.plants.models import PLANTS, Levitator


@pytest.mark.parametrize("plant", PLANTS)
def test_lqr_holds_every_plant_so_that_a_ratio_to_it_means_something(plant):
    row = judge(plant(), lqr(plant()), episodes=20)
    assert row["failures"] == 0
    assert row["last_error"] < 1e-4


def test_the_judge_sees_an_offset_a_loss_and_a_function_that_rises():
    model = Levitator()
    best = lqr(model)
    parked = judge(model, lambda obs: best(obs) + 0.05, episodes=20)
    assert parked["cost_ratio"] > 1.01
    assert parked["last_error"] > 0.01
    assert judge(model, lambda obs: np.zeros(len(obs)), episodes=20)["failures"] == 20
    # The speed is no Lyapunov function: it must grow before the ball can move.
    assert judge(model, best, lambda obs: obs[:, 1] ** 2, episodes=20)["lyapunov_falls"] < 0.95
