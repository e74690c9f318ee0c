"""ONNX models and functions as other tools write them."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import lac_core
from lac_core.config.plan import make_plan
from lac_core.controllers.build import try_out
from lac_core.controllers.onnx_policy import onnx_policy
from lac_core.plants.check import check_plant
from lac_core.plants.project.scope import Scope
from lac_core.plants.source import PlantSource

WEIGHTS = np.float32([[0.1], [-3.0], [-0.5]])
OBS = np.random.default_rng(0).uniform(-1, 1, (7, 3)).astype(np.float32)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_onnx(shape=("batch", 3), weights=WEIGHTS, last="Identity", inputs=("obs",), **saving):
    """Like PPO's export, it has a second output."""
    nodes = [
        helper.make_node("MatMul", ["obs", "weights"], ["value"]),
        helper.make_node(last, ["value"], ["action"]),
    ]
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, size) for name in names]
        for names, size in ((inputs, shape), (("action", "value"), None))
    ]
    graph = helper.make_graph(nodes, "g", *ports, [numpy_helper.from_array(weights, "weights")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    onnx.save(model, "policy.onnx", **saving)


def tried(controller="policy.onnx", **changes):
    """The refusal, or else the policy from the files that were kept."""
    plan = make_plan("imported", {"env": "Pendulum-v1", "controller": controller} | changes)
    settings = plan.conditions[0].settings.in_use()
    profile = check_plant(PlantSource.in_project(settings), 1).profile
    answer = try_out(settings, PlantSource.in_project(settings), profile)
    if isinstance(answer, str):
        return answer
    for file in Path().iterdir():
        file.unlink()
    return onnx_policy(settings, profile, Scope(answer, late=True))


@pytest.mark.parametrize(
    "way",
    [
        {},
        {"shape": (1, 3)},
        {"shape": (4, 3)},
        {"shape": (3,)},
        {"save_as_external_data": True, "location": "policy.onnx.data", "size_threshold": 0},
    ],
)
def test_any_batch_and_external_weights_give_the_same_actions_within_the_limits(way):
    write_onnx(**way)
    policy, wanted = tried(), (OBS @ WEIGHTS).clip(-2, 2)
    assert abs(wanted).max() == 2
    assert policy(OBS) == pytest.approx(wanted, abs=1e-6)
    assert policy(OBS[0]) == pytest.approx(wanted[0], abs=1e-6)


@pytest.mark.parametrize(("units", "factor"), [("unit", 2), ("env", 1)])
def test_a_model_that_ends_in_tanh_must_say_its_units(units, factor):
    write_onnx(last="Tanh")
    assert "controller_actions=unit" in tried()
    policy = tried(controller_actions=units)
    assert policy(OBS) == pytest.approx(factor * np.tanh(OBS @ WEIGHTS), abs=1e-6)


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ({"shape": (1, 2), "weights": WEIGHTS[:2]}, "'obs' of shape [1, 2], and the plant's obs"),
        ({"weights": np.ones((3, 2), np.float32)}, "gives shape [13, 2] for 13 observations"),
        ({"inputs": ("obs", "memory")}, "must have one input"),
    ],
)
def test_a_mismatch_of_shapes_is_refused_by_name(way, words):
    write_onnx(**way)
    assert words in tried()


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("policy.onnx", None, "there is no such file"),
        ("policy.onnx", "not a model", "is no ONNX model"),
        ("policy.onnx", "", "Cannot load policy.onnx"),
        ("policy.zip", "", "Give FILE.onnx or file.py:function"),
        ("law.py", "def act(obs): ...", "it defines: act"),
        ("law.py:act", "import nowhere", "ModuleNotFoundError"),
        ("law.py:act", "def act(obs): ...", "gives NoneType"),
        ("law.py:act", "def act(obs): return -obs[1]", "gives shape [3] for 13 observations"),
        ("law.py:act", "def act(obs):\n  a, b, c = obs", "(law.py, line 2). It is given observ"),
    ],
)
def test_a_faulty_controller_gets_its_cause(name, text, words):
    if text is not None:
        Path(name.partition(":")[0]).write_text(text)
    assert words in tried(name)


def test_an_onnx_run_loads_is_audited_and_is_new_once_the_file_changes():
    write_onnx(weights=np.float32([[0.0], [-10.0], [-2.0]]))
    request = {"env": "Pendulum-v1", "controller": "policy.onnx", "epochs": 1, "test_episodes": 1}
    (run,) = lac_core.train("imported", **request)
    write_onnx()
    assert lac_core.train("imported", **request) != [run]
    assert lac_core.load_policy(run)([1, 0.1, 0]) == pytest.approx([-1])
    # Too weak to swing up, it leaves most starts circling or hanging.
    (row,) = lac_core.audit(run, episodes=30, max_episode_steps=60)
    assert row["verdict"] == "refuted" and row["algo"] == "imported"
