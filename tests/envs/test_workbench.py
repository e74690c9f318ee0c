"""Each environment that the thesis did not use works with the rest of lac."""

import gymnasium
import numpy as np
import pytest

import lac_core
from envs.making import FURTHER, skip_if_missing
from evidence.workshop import make_run
from lac_core.config.plan import make_plan
from lac_core.evidence.player import Player
from lac_core.evidence.run_under_test import under_test
from lac_core.store.run import Run
from studies.environments.learning import PRESETS
from support.training import make_trainer, timeless, trained, weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
#: The fewest episodes that can support a claim.
SMALL_AUDIT = {"episodes": 30, "max_failure": 0.1}


@pytest.fixture(params=FURTHER)
def env_id(request):
    skip_if_missing(request.param)
    return request.param


def test_each_has_a_preset():
    envs = [make_plan(preset).conditions[0].settings.env for preset in PRESETS]
    assert envs == FURTHER


def test_training_resumes_exactly_in_the_middle_of_an_episode(env_id):
    settings = {"env": env_id, "max_episode_steps": 30, "epochs": 1, "test_episodes": 1}
    first, second = make_trainer(**settings), make_trainer(**settings)
    next(_ for _ in first.work() if first.steps == 68)
    second.restore([first.snapshot(0)])
    second.replay.restore(0, 0, first.replay.read(0, 0))
    assert second.resume() == []
    list(second.work())
    whole = trained(**settings)
    assert weights(second) == weights(whole)
    assert timeless(second.history[0]) == timeless(whole.history[0])


def test_eval_audit_robust_and_replay_take_it(env_id, tmp_path):
    run = make_run(tmp_path, env_id, max_episode_steps=20)
    (calm,) = lac_core.evaluate(run, episodes=3)
    assert 0 < calm["cost"] < np.inf and calm["error"] > 0
    shaken = lac_core.robust(run, protocol="action-noise", episodes=3)
    assert len({row["cost"] for row in shaken if row["algo"] == "sac"}) > 1
    # A policy that does nothing must not pass.
    assert lac_core.audit(run, **SMALL_AUDIT)[0]["verdict"] == "refuted"

    with under_test(Run.open(run)) as tested, tested.setup.single() as envs:
        player = Player(tested, envs)
        player.reset(0)
        before = player.answer(player.step(2))
        (frame,) = player.kick(1)
    assert frame.kicked and frame.reference
    assert b'"lines":[["' in before


def test_so_small_an_audit_can_support_a_claim(tmp_path):
    run = make_run(tmp_path, "lac/PandaPush-v0", max_episode_steps=20)
    assert lac_core.audit(run, **SMALL_AUDIT, floor=1)[0]["verdict"] == "supported"


def test_eval_does_not_charge_a_failure_that_the_plant_has_charged(tmp_path):
    (row,) = lac_core.evaluate(make_run(tmp_path, "lac/Hopper-v0"), episodes=2)
    assert row["failure_rate"] == 1
    missed = gymnasium.spec("lac/Hopper-v0").max_episode_steps - row["length"]
    assert 10 * missed < row["cost"] < 10 * missed + 2 * row["length"] + 10
