import dataclasses
import os
import sys

import numpy as np
import onnxruntime
import pytest
from typer.testing import CliRunner

import lac_core
from evidence.workshop import GRN, make_run, random_network, with_relus
from lac_core.cli.app import app
from lac_core.controllers.trained import trained_policy
from lac_core.networks import onnx_model
from lac_core.networks.layers import Normalise, Shift
from lac_core.plants.spaces import ActionBox, Numbers
from lac_core.store.policy import save_policy
from support.compiled import compiled, needs_compiler


@pytest.fixture
def run(tmp_path):
    rng, run = np.random.default_rng(0), make_run(tmp_path / "runs", GRN)
    policy = trained_policy(
        Normalise(np.float32(rng.normal(5, 3, 8)), np.float32(rng.uniform(0.1, 3, 8))),
        with_relus(random_network([8, 32, 32, 6], rng))[:-1],
        [],
        Numbers([8]),
        ActionBox([3], [-3, 0, 10], [1, 0.1, 90], "float64"),
        critics_see_env_units=False,
    )
    save_policy(run.path, policy)
    return run


def test_one_file_acts_as_the_policy_at_any_batch_size(run, tmp_path):
    path, policy = tmp_path / "policy.onnx", lac_core.load_policy(run)
    assert lac_core.export(run, path) < 1e-5
    assert {file.name for file in tmp_path.iterdir()} == {"runs", "policy.onnx"}
    session = onnxruntime.InferenceSession(path)
    for size in (1, 7, 300):
        obs = np.float32(np.random.default_rng(size).normal(5, 10, (size, 8)))
        (actions,) = session.run(["action"], {"observation": obs})
        assert actions.dtype == np.float32
        assert (abs(actions - policy(obs)) <= 1e-5 * np.array([4, 0.1, 80])).all()


def test_a_model_that_disagrees_is_not_written(run, tmp_path, monkeypatch):
    monkeypatch.setitem(onnx_model._RULES, Normalise, lambda graph, layer, x: x)
    with pytest.raises(lac_core.LacError, match="was not written"):
        lac_core.export(run, tmp_path / "policy.onnx")
    assert not list(tmp_path.glob("*onnx*"))


def test_a_file_is_replaced_only_on_request(run, tmp_path):
    path = tmp_path / "policy.onnx"
    path.write_text("mine")
    with pytest.raises(lac_core.UsageError, match="--force"):
        lac_core.export(run, path)
    assert path.read_text() == "mine"
    lac_core.export(run, path, force=True)
    assert path.stat().st_size > 1000


def test_a_link_is_followed_and_a_pipe_is_never_replaced(run, tmp_path):
    (link := tmp_path / "latest.onnx").symlink_to("policy.onnx")
    lac_core.export(run, link)
    assert link.is_symlink() and (tmp_path / "policy.onnx").stat().st_size > 1000
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(lac_core.UsageError, match="device"):
        lac_core.export(run, pipe, force=True)


def test_a_missing_extra_is_named(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(lac_core.UsageError, match="onnx extra"):
        lac_core.export(run, tmp_path / "policy.onnx")


@needs_compiler
def test_the_command_writes_c_with_no_compiler_and_no_extra(run, tmp_path, monkeypatch):
    with monkeypatch.context() as bare:
        bare.setitem(sys.modules, "onnxruntime", None)
        bare.setenv("PATH", "")
        result = CliRunner().invoke(app, ["export", str(run.path), "--c", str(tmp_path / "p.c")])
    assert result.exit_code == 0
    obs = np.float32(np.random.default_rng(0).normal(5, 10, (300, 8)))
    gaps = compiled(tmp_path / "p.c", 3)(obs) - lac_core.load_policy(run)(obs)
    assert (abs(gaps) <= 1e-5 * np.array([4, 0.1, 80])).all()
    assert "2  action[2]: light 3, from 10 to 90\n" in (tmp_path / "p.c").read_text()


def test_neither_file_is_written_unless_both_can_be(run, tmp_path):
    onnx, c = tmp_path / "policy.onnx", tmp_path / "policy.c"
    c.write_text("mine")
    with pytest.raises(lac_core.UsageError, match="--force"):
        lac_core.export(run, onnx, c=c)
    with pytest.raises(lac_core.UsageError, match="same file"):
        lac_core.export(run, onnx, c=onnx)
    with pytest.raises(lac_core.UsageError, match="Name a file"):
        lac_core.export(run)
    assert not onnx.exists() and c.read_text() == "mine"


@pytest.mark.parametrize("bias", [np.nan, 1e4], ids=["diverged", "lost in float32"])
def test_c_that_would_not_act_as_the_policy_is_not_written(run, tmp_path, bias):
    policy = lac_core.load_policy(run)
    there_and_back = Shift(np.float32([bias])), Shift(np.float32([-bias]))
    save_policy(run.path, dataclasses.replace(policy, network=policy.network + there_and_back))
    with pytest.raises(lac_core.LacError, match="was not written"):
        lac_core.export(run, c=tmp_path / "policy.c")
    assert not (tmp_path / "policy.c").exists()
