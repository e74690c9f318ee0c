import dataclasses
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import lac_core
from evidence.workshop import CARTPOLE, make_run
from lac_core.controllers.policy import linear_policy
from lac_core.networks.layers import Dense
from lac_core.store.arrays import load_arrays, save_arrays
from lac_core.store.policy import save_policy
from support.compiled import compiled, needs_compiler

FORMAT_1 = Path(__file__).parents[1] / "runs/format-1/seed-1"
GAIN, ROOT = np.array([[300.1, -4, 60, 0.3]]), np.triu(np.arange(1.0, 17).reshape(4, 4))
# Far from zero, and no float32.
TARGET_OBS, TARGET_ACTION = np.array([300.1, 0, -0.1, 2]), np.array([1.3])
SIZES = np.geomspace(1e-4, 1, 60)[:, None]
OBS = np.float32(TARGET_OBS + SIZES * np.random.default_rng(0).standard_normal((60, 4)))
ACTIONS = np.clip(TARGET_ACTION - (OBS - TARGET_OBS) @ GAIN.T, -20, 20)


@pytest.fixture
def linear_run(tmp_path):
    run = make_run(tmp_path / "runs", CARTPOLE)
    spaces = run.plant.observations, run.plant.actions
    save_policy(run.path, linear_policy(GAIN, TARGET_OBS, TARGET_ACTION, *spaces, ROOT))
    return run


def test_a_linear_policy_is_clipped_feedback_with_a_quadratic_lyapunov_function(linear_run):
    policy = lac_core.load_policy(linear_run)
    assert 0.1 < (abs(ACTIONS) == 20).mean() < 0.9
    policy.reset(len(OBS))
    np.testing.assert_allclose(policy.act(OBS.astype(float)), ACTIONS, rtol=1e-10)
    np.testing.assert_allclose(policy.act(TARGET_OBS[None]), [TARGET_ACTION], rtol=1e-12)
    np.testing.assert_allclose(policy(OBS), ACTIONS, atol=1e-4)
    assert policy(OBS).dtype == np.float32
    error = OBS - TARGET_OBS
    quadratic = np.einsum("ni,ij,nj->n", error, ROOT.T @ ROOT, error)
    assert policy.has_lyapunov
    np.testing.assert_allclose(policy.lyapunov(OBS), quadratic, rtol=1e-5)


@needs_compiler
def test_a_linear_policy_is_exported(linear_run, tmp_path):
    lac_core.export(linear_run, tmp_path / "policy.onnx", c=tmp_path / "policy.c")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    np.testing.assert_allclose(session.run(None, {"observation": OBS})[0], ACTIONS, atol=40e-5)
    np.testing.assert_allclose(compiled(tmp_path / "policy.c", 1)(OBS), ACTIONS, atol=40e-5)


def test_a_policy_with_no_lyapunov_function_says_so(linear_run):
    plant = linear_run.plant
    policy = linear_policy(GAIN, TARGET_OBS, TARGET_ACTION, plant.observations, plant.actions)
    save_policy(linear_run.path, policy)
    assert not lac_core.load_policy(linear_run).has_lyapunov
    with pytest.raises(lac_core.UsageError, match="no Lyapunov function"):
        policy.lyapunov(OBS)


@pytest.mark.parametrize("critics", [0, 1, 2])
@pytest.mark.parametrize("env_units", [False, True])
def test_a_file_of_format_1_means_what_it_meant(critics, env_units, tmp_path):
    file = shutil.copytree(FORMAT_1, tmp_path / "run") / "policy.safetensors"
    arrays, data = load_arrays(file, "")
    unused = tuple(f"critic{copy}" for copy in range(critics, 2))
    arrays = {name: array for name, array in arrays.items() if not name.startswith(unused)}
    arrays["action_low"] = np.float32([-3, 0, 0.5])
    data |= {"critic_sees_env_units": env_units, "obs_keys": {"b": 5, "a": 3}}
    save_arrays(file, arrays, data)

    def two_layers(name, x):
        hidden = np.maximum(x @ arrays[f"{name}.0.weights"] + arrays[f"{name}.0.biases"], 0)
        return hidden @ arrays[f"{name}.1.weights"] + arrays[f"{name}.1.biases"]

    scaled = 3 * np.random.default_rng(0).standard_normal((40, 8))
    obs = arrays["obs_offset"] + arrays["obs_scale"] * scaled
    unit = np.tanh(two_layers("actor", scaled)[:, :3])
    action = arrays["action_low"] + (unit + 1) / 2 * (arrays["action_high"] - arrays["action_low"])
    inputs = np.hstack([scaled, action if env_units else unit])
    values = [(two_layers(f"critic{k}", inputs).clip(0) ** 2).sum(1) for k in range(critics)]

    policy = lac_core.load_policy(file.parent)
    np.testing.assert_allclose(policy({"a": obs[:, 5:], "b": obs[:, :5]}), action, atol=1e-4)
    assert policy.has_lyapunov == (critics > 0)
    if critics:
        np.testing.assert_allclose(policy.lyapunov(obs), np.max(values, 0), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format version 3"),
        ({"network": [{"type": "Attention"}]}, "no policy that this lac can read"),
        ({"network": []}, "no policy that this lac can read"),
        ({"observations": {"kind": "graph"}}, "no policy that this lac can read"),
    ],
)
def test_a_file_that_this_version_cannot_read_is_explained(linear_run, change, message):
    file = linear_run.path / "policy.safetensors"
    arrays, data = load_arrays(file, "")
    save_arrays(file, arrays, data | change)
    with pytest.raises(lac_core.StoreError, match=message):
        lac_core.load_policy(linear_run)


@pytest.mark.parametrize("shape", [(3, 1), (4,), (1, 4, 1)])
def test_layers_that_do_not_fit_are_never_exported(linear_run, shape, tmp_path):
    network = (Dense(np.ones(shape), np.zeros(1)),)
    policy = dataclasses.replace(lac_core.load_policy(linear_run), network=network)
    save_policy(linear_run.path, policy)
    with pytest.raises(lac_core.StoreError, match="no policy that this lac can read"):
        lac_core.export(linear_run, c=tmp_path / "policy.c")
