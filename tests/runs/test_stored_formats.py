"""format-1/ holds a finished and a stopped run as that format stores them. Never rewrite it."""

import json
import os
import shutil
from pathlib import Path

import pytest

import lac_core
from lac_core.evidence import results, tables
from lac_core.store.run import open_runs
from support.commands import lac, rows


def test_runs_of_format_1_open_and_resume():
    shutil.copytree(Path(__file__).with_name("format-1"), "runs")
    assert [(row["state"], row["epoch"]) for row in rows("ls")] == [("done", 3), ("stopped", 1)]
    assert lac_core.table()[0]["cost_mean"] == pytest.approx(458.74733)
    policy, obs = lac_core.load_policy("runs/seed-1"), [1, 2, 3, 8, 20, 30, 8, 0]
    assert policy(obs) == pytest.approx([0.638826, 0.633658, 0.653589], rel=1e-5)
    assert policy.lyapunov(obs) == pytest.approx(0.582579, rel=1e-5)

    lac("resume")
    assert "Training from step 75 " in Path("runs/seed-2/log.txt").read_text()
    # What the uninterrupted run gave, to within another CPU's rounding.
    assert lac_core.table("runs/seed-2")[0]["cost_mean"] == pytest.approx(891.6445, rel=1e-3)


@pytest.fixture
def old_project():
    """format-1-plant/ is a project with a finished run and one that never began."""
    shutil.copytree(Path(__file__).with_name("format-1-plant"), ".", dirs_exist_ok=True)
    for file in (*Path("runs").rglob("run.json"), *Path("runs").rglob("config.toml")):
        file.write_text(file.read_text().replace("/project", str(Path.cwd())))
    os.utime("gain.txt", (0, 0))
    return sorted(Path("runs").glob("own/*/seed-*"))


def test_a_users_plant_of_format_1_evaluates_resumes_and_is_found_again(old_project, monkeypatch):
    done, waiting = (folder.absolute() for folder in old_project)
    record = (done / "run.json").read_bytes()
    assert rows("eval", "--stored")[0]["cost"] == 26.77173080906684
    with monkeypatch.context() as elsewhere, pytest.warns(UserWarning, match="no copy: gain.txt"):
        elsewhere.chdir("runs")
        assert lac_core.evaluate(done, episodes=3)[0]["cost"] == pytest.approx(26.771731)

    made = lac_core.train("own.toml", seeds="1:3", jobs=1)
    assert made[:2] == [done, waiting] and (done / "run.json").read_bytes() == record
    assert lac_core.table()[0]["seeds"] == 3
    # What the release gave.
    assert lac_core.table(done, waiting)[0]["cost_mean"] == pytest.approx(22.355015, rel=1e-3)


def test_a_run_of_format_1_is_not_reused_once_its_data_is_newer(old_project):
    Path("gain.txt").write_text("0.3")
    os.utime("gain.txt", (2**32, 2**32))
    assert {row["state"] for row in rows("run", "--preset=own.toml", "--dry-run")} == {"new"}


@pytest.mark.parametrize("name", ["config.toml", "plant.py", "../../../../params.py"])
def test_an_edited_run_of_format_1_is_refused(old_project, name):
    file = old_project[0] / name
    file.write_text(file.read_text().replace("epochs = 2", "epochs = 1") + "\n# edited")
    with pytest.raises(lac_core.UsageError, match=f"{file.name} (was edited|has changed)"):
        lac_core.evaluate(old_project[0], episodes=1)


def test_evidence_of_format_1_keeps_its_lqr_rows():
    """format-1-evidence/ is a run on which that format's `lac robust` has stored its results."""
    shutil.copytree(Path(__file__).with_name("format-1-evidence"), "runs")
    own, lqr = results.stored(open_runs([Path("runs")])[0])
    (written,) = (json.loads(path.read_text()) for path in Path("runs/evidence").iterdir())
    assert not own.stale and lqr.run.settings["algo"] == "lqr"
    for evidence, stored in ((own, written["rows"]), (lqr, written["details"]["lqr"])):
        assert [row["cost"] for row in evidence.findings.rows] == [row["cost"] for row in stored]
    assert {row["algo"] for row in tables.table([own, lqr])} == {"lac", "lqr"}
