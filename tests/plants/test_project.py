"""A run holds its whole plant, and evidence is about that one whatever the project has become."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lac_core
from evidence.workshop import GRN, make_run
from lac_core.evidence.playback import Playback
from lac_core.plants.instance import LocalInstance
from lac_core.plants.project import files
from lac_core.store.run import Run
from support.projects import STEPS, write_project

XML = """<mujoco><include file="parts/body.xml"/></mujoco>"""
BODY = """<mujoco><worldbody><body><geom size="1" mass="@"/></body></worldbody></mujoco>"""
MASS = "import mujoco\nK = mujoco.MjModel.from_xml_path({}).body_mass[1]"
#: Code that sets K, and the files that it needs. @ stands for K's value, and ~ for the folder.
WAYS = {
    "module": ("from params import K", {"params.py": "K = @"}),
    "relative import": ("from .params import K", {"params.py": "K = @"}),
    "package": ("from lib.deep import K", {"lib/__init__.py": "", "lib/deep.py": "K = @"}),
    "namespace": ("from lib.deep import K", {"lib/deep.py": "K = @"}),
    "sys.path": (
        "import sys\nsys.path.insert(0, '~/far')\nfrom params import K",
        {"far/params.py": "K = @"},
    ),
    "relative data": ("K = np.loadtxt('k.txt')", {"k.txt": "@"}),
    "beside the file": ("K = (HERE / 'data' / 'k.txt').read_text()", {"data/k.txt": "@"}),
    "resolved": ("K = (HERE / 'data' / 'k.txt').resolve().read_text()", {"data/k.txt": "@"}),
    "full path": ("assert os.path.exists('~/k.txt')\nK = open('~/k.txt').read()", {"k.txt": "@"}),
    "full path in NumPy": ("K = np.loadtxt('~/k.txt')", {"k.txt": "@"}),
    "listed": (
        "K = sum(float(p.read_text()) for p in (HERE / 'data').glob('*.txt'))",
        {"data/a.txt": "@", "data/b.txt": "0"},
    ),
    "MuJoCo": (MASS.format("'arm.xml'"), {"arm.xml": XML, "parts/body.xml": BODY}),
    "MuJoCo, computed": (
        "name = 'arm'\n" + MASS.format("str(HERE / 'assets' / f'{name}.xml')"),
        {"assets/arm.xml": XML, "assets/parts/body.xml": BODY},
    ),
}


def project(folder, way, value):
    top, texts = WAYS[way]
    filled = {name: text.replace("@", str(value)) for name, text in texts.items()}
    return write_project(folder, top=top.replace("~", str(Path(folder).absolute())), files=filled)


def run_of(env, directory, **settings):
    return make_run(Path("runs").absolute(), env, directory=Path(directory), **settings)


def k_of(*runs, **settings):
    return [row["cost"] / STEPS for row in lac_core.evaluate(*runs, episodes=2, **settings)]


@pytest.mark.parametrize("way", WAYS)
def test_each_run_keeps_its_plant_when_the_project_is_edited_or_deleted(way, monkeypatch):
    first = run_of(project("a", way, 1), "a")
    other = run_of(project("b", way, 100), "b")
    edited = run_of(project("a", way, 7), "a")
    assert len({first.condition, other.condition, edited.condition}) == 3
    assert k_of(first, other, edited) == [1, 100, 7]

    monkeypatch.chdir("b")
    assert k_of(first) == [1]
    monkeypatch.chdir("..")
    shutil.rmtree("a")
    shutil.move("runs", "moved")
    assert sorted(k_of("moved")) == [1, 7, 100]


def test_a_file_added_to_a_listed_folder_is_no_part_of_an_earlier_run():
    run = run_of(project("a", "listed", 1), "a")
    time.sleep(0.02)
    Path("a/data/c.txt").write_text("5")
    assert k_of(run) == [1] and k_of(run_of(project("a", "listed", 1), "a")) == [6]


def test_a_keyword_may_name_a_file_by_its_full_path_and_evidence_may_name_another():
    env = write_project("a", "np.loadtxt(self.keywords['file'])", files={"k.txt": "2"})
    run = run_of(env, "a", env_kwargs={"file": str(Path("a/k.txt").absolute())})
    time.sleep(0.02)
    Path("a/k.txt").write_text("3")
    Path("a/new.txt").write_text("4")
    assert k_of(run) == [2]
    with pytest.warns(UserWarning, match="holds no copy: new.txt"):
        assert k_of(run, env_kwargs={"file": "new.txt"}) == [4]


@pytest.mark.parametrize("line", ["from .constants import K", "from rig.constants import K"])
@pytest.mark.parametrize("as_module", [False, True])
def test_a_plant_may_lie_in_a_package(line, as_module):
    texts = {"rig/__init__.py": "", "rig/constants.py": "K = 3"}
    env = write_project("a", top=line, files=texts, plant="rig/plant.py")
    run = run_of("rig.plant:Plant" if as_module else env, "a")
    shutil.rmtree("a")
    assert k_of(run) == [3]


def test_two_modules_may_register_one_id_and_the_callers_stay_as_they_were(monkeypatch):
    runs = []
    for folder, value in (("a", 1), ("b", 2)):
        register = "gymnasium.register('Rig-v0', 'mine:Plant', max_episode_steps=5)"
        top = f"from params import K\n{register}"
        write_project(folder, top=top, files={"params.py": f"K = {value}"}, plant="mine.py")
        runs.append(run_of("mine:Rig-v0", folder))
    Path("params.py").write_text("K = 50")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(sys.modules, "params", own := __import__("params"))
    before = Path.cwd(), list(sys.path), list(sys.meta_path), open
    try:
        assert k_of(*runs) == [1, 2]
        assert sys.modules["params"] is own and "mine" not in sys.modules
    finally:
        monkeypatch.undo()
        sys.modules.pop("params")
    assert "Rig-v0" not in gymnasium.registry
    assert before[2:] == (sys.meta_path, open)


def test_what_a_plant_writes_goes_to_the_project_and_is_not_part_of_it():
    top = "os.makedirs('logs', exist_ok=True)\nprint(1, file=open('logs/a.txt', 'a'), flush=True)"
    env = write_project("a", "1", top)
    first, second = run_of(env, "a"), run_of(env, "a", seed=2)
    assert first.condition == second.condition and list(second.manifest.files) == ["plant.py"]
    assert Path("a/logs/a.txt").read_text() == "1\n1\n"


@pytest.mark.parametrize("name", ["large.txt", ".env"])
def test_a_large_or_hidden_file_is_not_copied_and_must_not_change(name, monkeypatch):
    monkeypatch.setattr(files, "KEPT_BYTES", 5000)
    padding = " " * 6000 if name == "large.txt" else ""
    run = run_of(write_project("a", f"open('{name}').read()", files={name: "2" + padding}), "a")
    assert k_of(run) == [2] and not list(run.path.rglob(name))
    Path("a", name).write_text("3" + padding)
    with pytest.raises(lac_core.UsageError, match=f"{name} has changed or gone"):
        k_of(run)


def test_a_file_that_only_evidence_reads_must_be_as_old_as_the_run():
    env = write_project(
        "a", "open('sub/k.txt').read() if self.keywords else 1", files={"sub/k.txt": "2"}
    )
    run = run_of(env, "a")
    with pytest.warns(UserWarning, match="holds no copy: sub/k.txt"):
        assert k_of(run, env_kwargs={"on": True}) == [2]
    os.utime("a/sub/k.txt", (time.time() + 5,) * 2)
    with pytest.warns(UserWarning, match="k.txt, which training never read"):
        assert k_of(run, env_kwargs={"on": True}) != [2]


@pytest.mark.parametrize("name", ["plant.py", "params.py"])
def test_an_edited_copy_is_refused_by_name(name):
    run = run_of(project("a", "module", 1), "a")
    with (run.path / "plant" / name).open("a") as file:
        file.write("\nK = 9")
    with pytest.raises(lac_core.UsageError, match=f"plant/{name} has changed .* own copy"):
        k_of(run)


def test_edited_settings_are_refused_by_name():
    config = make_run(Path("runs"), GRN, epochs=3).path / "config.toml"
    config.write_text(config.read_text().replace("epochs = 3", "epochs = 2"))
    with pytest.raises(
        lac_core.StoreError, match="edited: epochs is 2, and the run was made with 3"
    ):
        Run.open(config.parent)


def test_replay_plays_the_plant_of_training():
    run = run_of(project("a", "module", 2), "a")
    project("a", "module", 9)
    playback = Playback(run)
    try:
        playback.reset(1)
        assert playback.step(1).frames[0].cost == 2
    finally:
        playback.close()


@pytest.mark.parametrize("env", ["lac/Hopper-v0", "InvertedPendulum-v5"])
def test_a_registered_environment_imports_nothing_from_a_received_folder(env):
    run = make_run(Path("runs").absolute(), env)
    trap = f"open({str(Path('sprung').absolute())!r}, 'w')"
    for name in ("cffi", "glfw", "imageio"):
        (run.path / f"{name}.py").write_text(trap)
    record = json.loads((run.path / "run.json").read_text())
    record["provenance"]["directory"] = str(run.path)
    record["manifest"] |= {"home": str(run.path), "directory": str(run.path)}
    record["manifest"]["modules"] = {name: f"{name}.py" for name in ("cffi", "glfw", "imageio")}
    (run.path / "run.json").write_text(json.dumps(record))
    playback = Playback(Run.open(run.path))
    try:
        assert playback.reset(1).frames
    finally:
        playback.close()
    assert not Path("sprung").exists()


def test_another_revision_of_a_built_in_environment_is_another_plant(monkeypatch):
    from lac_envs import REVISIONS

    old = make_run(Path("runs"), GRN)
    monkeypatch.setitem(REVISIONS, GRN, 2)
    assert make_run(Path("runs"), GRN).condition != old.condition
    with pytest.raises(lac_core.UsageError, match="has revision 1 of lac/GRN-v0, and this lac has"):
        lac_core.evaluate(old, episodes=1)


@pytest.mark.parametrize(
    "cost",
    ["Path('flags/on').exists()", "len(list(Path().glob('*/on')))", "'flags' in os.listdir()"],
)
def test_a_plant_sees_a_file_that_appears_while_it_trains(cost):
    run = make_run(Path("runs"), write_project(".", cost), directory=Path())
    plant = LocalInstance(run.source(to_train=True))
    plant.reset(0)
    assert plant.step(np.zeros(1)).reward == 0
    Path("flags").mkdir()
    Path("flags/on").touch()
    assert plant.step(np.zeros(1)).reward == -1
