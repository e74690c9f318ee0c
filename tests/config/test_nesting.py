import json
from pathlib import Path

import numpy as np
import pytest

import lac_core
from lac_core.config.plan import make_plan
from lac_core.config.presets import load_preset
from lac_core.config.request import Request
from lac_core.errors import UsageError
from lac_core.evidence.protocols import load_protocol
from lac_core.tuning.space import load_space
from support.training import PLANTS, TINY

GAIN = "env_kwargs.config.motor.gain"
PRESET = """
env = "Pendulum-v1"
[env_kwargs.config]
load = 3
motor = { gain = 1, poles = 4 }
"""


@pytest.fixture(autouse=True)
def preset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("motor.toml").write_text(PRESET)


def with_gain(gain):
    return {"config": {"load": 3, "motor": {"gain": gain, "poles": 4}}}


def keywords(plan):
    return [condition.settings.env_kwargs for condition in plan.conditions]


@pytest.mark.parametrize(
    "change",
    [
        {GAIN: "2"},
        {"env_kwargs.config": "{motor={gain=2}}"},
        {"env_kwargs.config": '{"motor": {"gain": 2}}'},
        {"env_kwargs.config": "{'motor': {'gain': 2}}"},
        {"env_kwargs": '{"config": {"motor": {"gain": 2}}}'},
        {"env_kwargs": {"config": {"motor": {"gain": np.float32(2)}}}},
    ],
)
def test_a_nested_keyword_leaves_its_siblings_alone(change):
    assert keywords(make_plan("motor.toml", change)) == [with_gain(2)]


def test_nested_keywords_are_swept_in_commands_files_and_the_form():
    Path("swept.toml").write_text(f'extends = "motor.toml"\n[sweep]\n{GAIN} = [2, 5]')
    plans = [
        make_plan("motor.toml", sweep={GAIN: "2:5:3"}),
        make_plan("motor.toml", sweep={GAIN: np.array([2, 5])}),
        make_plan("motor.toml", sweep={"env_kwargs.config.motor": '{"gain":2},{"gain":5}'}),
        make_plan("swept.toml"),
    ]
    for typed in (
        "config.load=3 config.motor.gain=2:5:3",
        "config.motor={gain=2, poles=4},{gain=5}",
    ):
        request = Request("motor.toml", {"env_kwargs": typed})
        plans += [request.plan(), make_plan(request.save(f"saved-{len(plans)}"))]
    for plan in plans:
        assert keywords(plan) == [with_gain(2), with_gain(5)]
    assert keywords(make_plan("swept.toml", {"env_kwargs": with_gain(7)})) == [with_gain(7)]


def test_a_space_searches_nested_keywords():
    Path("space.toml").write_text(
        f"{GAIN} = {{ low = 1.0, high = 2.0 }}\nenv_kwargs.a.low = [1, 2]"
    )
    space = load_space(Path("space.toml"), lambda changes: None).distributions
    assert (space[GAIN].high, space["env_kwargs.a.low"].choices) == (2, ("1", "2"))


def test_a_protocol_merges_what_is_set_with_what_is_swept():
    protocol = load_protocol(None, {GAIN: "[2,5]"}, {"env_kwargs": {"config": {"version": "1"}}})
    assert [cell.scenario.env_kwargs for cell in protocol.cells] == [
        {"config": {"version": "1", "motor": {"gain": gain}}} for gain in (2, 5)
    ]


def test_numpy_values_and_nested_keywords_from_training_to_tables():
    Path("tiny.toml").write_text("")
    config = {"gains": (np.float32(0.5), np.int8(1)), "sign": np.ones(1)[0], "log": Path("log")}
    settings = TINY | {"env": Path(f"{PLANTS}:Configured"), "env_kwargs": {"config": config}}
    settings |= {"epochs": np.int64(1), "actor": (np.int32(8),)}
    one, two = np.arange(1, 3)
    folders = lac_core.train("tiny.toml", seeds=np.arange(2), jobs=one, **settings)
    assert [folder.name for folder in folders] == ["seed-0", "seed-1"]
    (row,) = json.loads(json.dumps(lac_core.table(last=one, effect=np.float32(5))))
    assert row["seeds"] == 2

    options = {"episodes": two, "seed": one, "jobs": one}
    (usual,) = lac_core.evaluate(folders[0], **options)
    (doubled,) = lac_core.evaluate(folders[0], env_kwargs={"config": {"sign": two}}, **options)
    assert doubled["cost"] == pytest.approx(2 * usual["cost"])
    sweep = {"env_kwargs.config.sign": np.arange(1, 3)}
    cells = lac_core.robust(folders[0], sweep=sweep, lqr=np.False_, **options)
    costs = [cell["cost"] for cell in json.loads(json.dumps(cells))]
    assert costs == pytest.approx([usual["cost"], doubled["cost"]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env_kwargs.config": "{motor: 2}"}, "is not a table"),
        ({"env_kwargs.config..gain": "2"}, "lacks a name"),
        ({"env_kwargs.a": "[" * 40 + "]" * 40}, "32 deep at most"),
        ({"env_kwargs.a": "[" * 5000 + "]" * 5000}, "32 deep at most"),
        ({"env_kwargs.a": '{"a":' * 50_000 + "1" + "}" * 50_000}, "32 deep at most"),
        ({"env_kwargs" + ".a" * 5000: "1"}, "32 deep at most"),
    ],
)
def test_bad_nesting_is_refused(change, message):
    with pytest.raises(UsageError, match=message):
        make_plan("motor.toml", change)


@pytest.mark.parametrize("depth", [40, 5000])
def test_deeply_nested_files_are_refused(depth):
    for text in ("a = " + "[" * depth + "]" * depth, "cases." * depth + "a = 1"):
        Path("deep.toml").write_text(text)
        with pytest.raises(UsageError, match=r"deep\.toml: .* 32 deep at most"):
            load_preset("deep.toml")


def chain(length, times):
    for link in range(length):
        Path(f"{link}.toml").write_text(f"extends = {[f'{link + 1}.toml'] * times}")
    Path(f"{length}.toml").write_text("epochs = 7")
    return "0.toml"


def test_extending_has_limits():
    assert make_plan(chain(49, times=1)).conditions[0].settings.epochs == 7
    with pytest.raises(UsageError, match="more than 50 files"):
        load_preset(chain(400, times=1))
    with pytest.raises(UsageError, match="more than 2,000 presets"):
        load_preset(chain(30, times=2))
