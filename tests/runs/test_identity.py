"""Through real launches: which runs are reused, resumed and pooled as a project changes."""

import shutil
from pathlib import Path

import pytest

import lac_core
from lac_core.store.run import Run
from support.commands import folders, lac, rows
from support.projects import STEPS, write_project
from support.training import TINY

SHORT = TINY | {"epochs": 2, "jobs": 1}
#: Read at a step that only training gets to.
LATE = "__import__('params').K if self.steps == 150 else 1"


def train(env, **changes):
    return lac_core.train("general", **SHORT | {"env": env, "seeds": 1} | changes)


def test_plants_in_one_worker_stay_apart_and_resume_without_their_projects():
    top = "from params import K"
    envs = [write_project(f"p{k}", top=top, files={"params.py": f"K = {k}"}) for k in (1, 100)]
    settings = {name: value for name, value in SHORT.items() if name != "env"}
    made = lac_core.train("general", sweep={"env": envs}, seeds=1, detach=True, **settings)
    lac("stop")
    assert {row["state"] for row in rows("ls")} == {"stopped"}
    shutil.rmtree("p1")
    Path("p100/params.py").write_text("K = 7")
    table = rows("resume", "--jobs=1")
    assert sorted(row["cost_mean"] / STEPS for row in table) == [1, 100]
    assert len({row["plant"] for row in table}) == len(made) == 2


def test_a_file_that_is_read_late_joins_the_run_and_decides_its_reuse():
    env = write_project("project", LATE, files={"params.py": "K = 2"})
    (first,) = train(env)
    assert Run.open(first).manifest.files["params.py"].late
    assert (first / "plant" / "params.py").read_text() == "K = 2"

    Path("project/params.py").write_text("K = 3")
    (second,) = train(env)
    assert second != first and (second / "plant" / "params.py").read_text() == "K = 3"
    assert train(env) == [second]
    shutil.move("project", "moved")
    Path("moved/params.py").write_text("K = 2")
    assert train("moved/plant.py:Plant") == [first] and len(folders()) == 2
    with pytest.warns(UserWarning, match="different plants under one name"):
        assert [row["seeds"] for row in lac_core.table()] == [1, 1]


def test_edits_to_a_run_are_refused_and_the_command_puts_them_right():
    env = write_project("project", "1")
    (folder,) = train(env)
    config, copy = folder / "config.toml", folder / "plant" / "plant.py"
    before = config.read_text(), copy.read_text()
    config.write_text(before[0].replace("epochs = 2", "epochs = 1"))
    assert "edited: epochs is 1" in lac("resume", status=2).stderr
    config.write_text(before[0])
    copy.write_text(before[1] + "# edited")
    (folder / "status.json").unlink()
    assert "plant/plant.py has changed" in lac("resume", status=2).stderr
    assert train(env) == [folder] and (config.read_text(), copy.read_text()) == before
