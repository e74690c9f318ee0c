"""Whatever training takes, the loaded policy, the evidence and the exports take too."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

import lac_core
from evidence.workshop import make_run
from exports.odd_plants import Odd
from lac_core.store.policy import save_policy
from support.compiled import compiled, needs_compiler
from support.training import make_trainer

ODD = f"{Path(__file__).with_name('odd_plants.py')}:Odd"
CASES = [("scalar", "float64"), ("discrete", "float16"), ("tuple", "fixed"), ("nested", "scalar")]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request, tmp_path_factory):
    """A run, its plant, observations of it, and the actions that training's own actor takes."""
    keywords = dict(zip(("observations", "actions"), request.param, strict=True))
    trainer = make_trainer(env=ODD, env_kwargs=keywords, epochs=1, obs_scaling="running")
    # With these weights, many actions saturate.
    trainer.learner.actor.weights[-1][:, : trainer._profile.action_size] *= 40
    for _ in trainer.work():
        pass
    assert trainer.finished
    with np.errstate(invalid="ignore"):
        run = make_run(tmp_path_factory.mktemp("runs"), ODD, env_kwargs=keywords)
    save_policy(run.path, trainer.policy(0))

    env, actor = Odd(**keywords), trainer._actor()
    observations = [env.reset(seed=seed)[0] for seed in range(50)]
    rows = np.float32([spaces.flatten(env.observation_space, obs) for obs in observations])
    return run, env, observations, rows, actor.in_env_units(actor.unit_action(rows[None]))[0]


def test_the_policy_takes_the_plants_observations_and_gives_its_actions(case):
    run, env, observations, rows, expected = case
    policy, space, box = lac_core.load_policy(run), env.observation_space, env.action_space
    batch = concatenate(space, observations, create_empty_array(space, len(observations)))
    tolerance = max(1e-5, np.finfo(box.dtype).eps)
    for actions in ([policy(obs) for obs in observations], policy(batch), policy(rows)):
        assert all(box.contains(np.asarray(action)) for action in actions)
        np.testing.assert_allclose(np.reshape(actions, expected.shape), expected, atol=tolerance)
    assert policy.lyapunov(observations[0]).shape == ()
    assert policy.lyapunov(batch).tolist() == policy.lyapunov_of_rows(rows).tolist()


def test_evidence_meets_no_action_outside_the_box(case):
    (row,) = lac_core.evaluate(case[0], episodes=10)
    assert row["failure_rate"] == 0 and row["length"] == 5


@needs_compiler
def test_the_exports_act_within_the_box_and_state_their_layout(case, tmp_path):
    run, env, observations, rows, expected = case
    lac_core.export(run, tmp_path / "policy.onnx", c=tmp_path / "policy.c")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    entries = json.loads(session.get_modelmeta().custom_metadata_map["observation"])
    as_stated = [[eval(entry, {"obs": obs}) for entry in entries] for obs in observations]
    np.testing.assert_array_equal(np.float32(as_stated), rows)
    assert f" * {len(entries) - 1:5}  {entries[-1]}\n" in (tmp_path / "policy.c").read_text()

    low, high = env.action_space.low.ravel(), env.action_space.high.ravel()
    in_c = compiled(tmp_path / "policy.c", len(low))
    for actions in (session.run(None, {"observation": rows})[0], in_c(rows)):
        np.testing.assert_allclose(actions, expected, atol=1e-5)
        # No float32 equals the fixed action of 0.1.
        assert ((low <= actions) & (actions <= high) | (low == high)).all()
        assert (abs(actions[:, 0] - low[0]) < 1e-7).any() or (high[0] - actions[:, 0] < 1e-7).any()
