import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import lac_core
from lac_core.config.schema import Settings
from lac_core.plants.check import check_plant
from lac_core.plants.source import PlantSource
from lac_core.training.streams import Purpose, episode_seed
from support.commands import folders, lac, outcome, rows, write_preset
from support.training import PLANTS, TINY, timeless, trained

GUIDE = Path(__file__).parents[2] / "docs" / "own-plant.md"


def test_the_guide_takes_a_plant_to_a_controller():
    blocks = re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    plant, usage, black_box = (text for language, text in blocks if language == "python")
    Path("plant.py").write_text(plant)
    Path("box.py").write_text(black_box)
    lac("envs", "--check", "box.py:Levitator")
    for line in next(text for language, text in blocks if language == "sh").splitlines():
        shortened = ("--set=epochs=6", "--seeds=1") if line.startswith("lac run") else ()
        _, command, *arguments = shlex.split(line)
        lac(command, *shortened, *arguments)
    names = {}
    exec(usage.replace("from plant import Levitator", plant), names)
    assert abs(names["obs"][0]) < 1e-3 and not names["terminated"]


def test_a_gymnasium_id_with_the_general_preset():
    shortened = ("--set=epochs=1", "--set=steps_per_epoch=1100", "--seeds=1")
    (row,) = rows("run", "--preset=general", "--set=env=Pendulum-v1", *shortened)
    assert (row["env"], row["seeds"]) == ("Pendulum-v1", 1) and 0 < row["cost_mean"] < 3300


def test_dict_observations_and_keywords_in_a_path_with_spaces():
    Path("my rig").mkdir()
    shutil.copy(PLANTS, "my rig/plänt.py")
    own = {"env": "my rig/plänt.py:Keyed", "env_kwargs": {"gain": 0.0}, "obs_scaling": "running"}
    (folder,) = lac_core.train("general", seeds=[4], out="my runs", **TINY | own)
    (expected,) = trained((4,), env_kwargs={"gain": 0}).history
    assert outcome(folder)[0][-1]["test_cost"] == expected[-1]["test_cost"]

    policy = lac_core.load_policy(folder)
    batch = policy({"x": [[0.1], [0.7]], "extra": np.full((2, 2, 2), 1000)})
    one = policy({"x": [0.7], "extra": np.full((2, 2), 1000)})
    assert batch.shape == (2, 1) and one.shape == (1,) and batch[0] != batch[1]
    np.testing.assert_allclose(one, batch[1], atol=1e-6)
    with pytest.raises(lac_core.UsageError, match="takes the keys"):
        policy({"x": [0.7]})


def test_a_cost_in_the_reward_slot_trains_as_its_negative_would():
    in_slot = trained(env_kwargs={"sign": -1}, reward_is_cost=True)
    assert timeless(in_slot.history[0]) == timeless(trained().history[0])


def test_a_negative_cost_stops_lac_with_the_value_and_the_remedy():
    failed = lac(*write_preset(env_kwargs={"sign": -1}), status=1)
    assert re.search(r"At step 1, the cost is negative: -\d.*reward_is_cost=true", failed.stderr)


@pytest.mark.parametrize(
    ("name", "keywords", "check", "words"),
    [
        ("Switched", {}, "actions", "discrete"),
        ("Unbounded", {}, "actions", "unbounded"),
        ("Integrator", {"sign": -1}, "cost", "Negative cost"),
        ("Endless", {}, "time limit", "max_episode_steps"),
        ("Unseeded", {}, "seeding", "Unseeded"),
        ("Integrator", {"gian": 1}, "construction", "gian"),
        ("Nothing", {}, "construction", "it defines: Integrator"),
    ],
)
def test_the_check_names_what_would_spoil_training(name, keywords, check, words):
    settings = Settings(env=f"{PLANTS}:{name}", env_kwargs=keywords)
    report = check_plant(PlantSource.in_project(settings.in_use()), 100)
    (finding,) = (finding for finding in report.findings if not finding.passed)
    assert finding.check == check and words in finding.detail


def test_the_check_exits_2_on_a_problem():
    findings = rows("envs", "--check", "CartPole-v1", status=2)
    assert (findings[0]["check"], findings[0]["result"]) == ("actions", "problem")


def test_an_edited_plant_is_another_run_and_reading_runs_none_of_it():
    code = f"open('executed', 'w').close()\n{PLANTS.read_text()}"
    command = write_preset(env="plant.py:Integrator")
    for gain in ("gain=0.2", "gain=0.3"):
        Path("plant.py").write_text(code.replace("gain=0.2", gain))
        lac(*command)
    Path("executed").unlink()
    assert len({row["cost_mean"] for row in rows("table")}) == len(rows("ls")) == 2
    assert lac_core.load_policy(folders()[0])([0.5]).shape == (1,)
    assert not Path("executed").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("exception", "At step 63, .* the rig broke"), ("segfault", "died .*Segmentation fault")],
)
def test_a_crashing_plant_fails_one_run_and_the_table_counts_it(fault, cause):
    keywords = {"fault": fault, "episode": episode_seed(2, Purpose.TRAINING_EPISODE, 3)}
    command = write_preset(env=f"{PLANTS}:Doomed", env_kwargs=keywords, seeds=[1, 2])
    (row,) = rows(*command, "--jobs=1", status=1)
    assert (row["seeds"], row["failed"]) == (1, 1)
    spared, failed = rows("ls")
    assert (spared["state"], failed["state"]) == ("done", "failed")
    assert re.search(cause, failed["cause"])
    assert outcome(folders()[0])[0] == timeless(trained().history[0])
