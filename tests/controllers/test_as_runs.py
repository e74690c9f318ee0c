"""LQR, MPC, the Panda's PD and imported controllers are runs like any other."""

import contextlib
import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import lac_core
from envs.models import holding_current
from lac_core.config.request import users_code
from lac_core.evidence import results
from lac_core.evidence.playback import Playback
from lac_core.reports.plots.learning_curves import learning_curves
from lac_core.store.metrics import read_metrics
from lac_core.store.run import Run
from support.commands import lac, rows, write_preset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LEVITATOR = f"{Path(__file__).parents[1] / 'envs' / 'models.py'}:Levitator"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """One run of each algorithm, and the table that the command printed."""
    folder = tmp_path_factory.mktemp("swept")
    preset = write_preset(folder / "tiny.toml", epochs=12, test_episodes=1, max_episode_steps=25)
    choice = ("--set", "max_episode_steps=25", "--sweep", "algo=lac,sac,lqr,mpc", "--jobs", 1)
    table = rows(*preset, LEVITATOR, *choice, "--out", folder / "runs")
    runs = map(Run.open, folder.glob("runs/*/*/seed-1"))
    return {run.settings["algo"]: run for run in runs}, {row["algo"]: row for row in table}


def test_one_sweep_gives_one_table(swept):
    runs, table = swept
    assert list(table) == ["lac", "lqr", "mpc", "sac"]
    assert {row["test_count"] for row in table.values()} == {10}
    assert 0.8 * table["lqr"]["cost_mean"] < table["mpc"]["cost_mean"] <= table["lqr"]["cost_mean"]
    assert table["lqr"]["converged"] is None and table["lqr"]["test_failures"] == 0
    assert "lr_actor" not in runs["lqr"].settings and "mpc_horizon" not in runs["lac"].settings
    (chart,), _ = learning_curves([runs["lqr"]], ["cost"], 1, None, False)
    assert list(chart.curves[0].y) == pytest.approx([table["lqr"]["cost_mean"]] * 12)


def test_evidence_and_replay_take_them_all(swept):
    runs, _ = swept
    for algo in ("lqr", "mpc"):
        (row,) = lac_core.evaluate(runs[algo], episodes=3)
        assert (row["algo"], row["failure_rate"]) == (algo, 0) and row["final_error"] < 1e-3
        with contextlib.closing(Playback(runs[algo])) as playback:
            playback.reset(1)
            last = playback.step(100).frames[-1]
        assert last.ending == "finished" and (last.lyapunov is None) == (algo == "mpc")
    shaken = lac_core.robust(
        runs["lqr"], runs["mpc"], sweep={"env_kwargs.mass": [0.06]}, episodes=2
    )
    assert [row["algo"] for row in shaken] == ["lqr", "mpc"]
    assert all(1e-4 < row["final_error"] < 1e-2 for row in shaken)


def test_the_audit_supports_lqr_and_speaks_in_the_models_names(swept):
    text = " ".join(
        lac("audit", swept[0]["lqr"].path, "--set", "max_episode_steps=100").stdout.split()
    )
    assert ": supported" in text and "trained α₃" not in text
    assert "drop (m) = 0, speed (m/s) = 0, current (A) = 1" in text


def test_the_baseline_of_robust_is_that_run_and_is_stored(swept):
    runs, request = swept[0], {"protocol": "sine", "sweep": {"magnitude": [0.1]}, "episodes": 3}
    _, beside = lac_core.robust(runs["sac"], **request)
    (own,) = lac_core.robust(runs["lqr"], **request)
    assert (beside["algo"], beside["cost"]) == ("lqr", own["cost"])
    stored = results.stored([runs["sac"]], "robust")
    assert [item.run.settings["algo"] for item in stored] == ["sac", "lqr"]
    assert stored[1].findings.rows[0]["cost"] == own["cost"]


def test_lqr_loads_and_exports_and_mpc_is_refused(swept):
    runs, _ = swept
    assert lac_core.load_policy(runs["lqr"])([0, 0]) == pytest.approx([holding_current(0.05)])
    lac_core.export(runs["lqr"], c="lqr.c")
    assert "current (A)" in Path("lqr.c").read_text()
    with pytest.raises(lac_core.UsageError, match="load_policy never runs"):
        lac_core.load_policy(runs["mpc"])
    with pytest.raises(lac_core.UsageError, match="Only a trained policy or LQR"):
        lac_core.export(runs["mpc"], c="mpc.c")


def test_trajectories_have_the_models_names(swept):
    lac_core.evaluate(swept[0]["lqr"], episodes=1, trajectories="steps.csv")
    header = next(csv.reader(Path("steps.csv").read_text().splitlines()))
    assert header[5:-1] == ["drop (m)", "speed (m/s)", "current (A)", "error of drop (m)"]


def test_an_imported_function_is_kept_whole_and_meets_the_same_episodes(swept):
    lqr = swept[0]["lqr"]
    policy = lac_core.load_policy(lqr)
    rest = policy.act(np.zeros((1, 2)))
    Path("own").mkdir()
    np.savetxt("own/gain.txt", np.vstack([rest, (policy.act(1e-4 * np.eye(2)) - rest) / 1e-4]))
    Path("own/law.py").write_text(
        "import numpy as np\n"
        "def act(obs):\n"
        "    rest, *gain = np.loadtxt('own/gain.txt')\n"
        "    return rest + obs @ gain\n"
    )
    same = [f"--set={key}={lqr.settings[key]}" for key in ("env", "epochs", "max_episode_steps")]
    lac("import", "own/law.py:act", *same, "--set", "test_episodes=1")
    shutil.rmtree("own")
    (run,) = map(Run.open, Path("runs").glob("*/*/seed-*"))
    costs = [[row["test_cost"] for row in read_metrics(each.path)] for each in (run, lqr)]
    assert costs[0][:2] == [None, None] and costs[0][2:] == pytest.approx(costs[1][2:], rel=1e-4)
    imported, own = lac_core.evaluate(run, lqr, episodes=5)
    assert imported["cost"] == pytest.approx(own["cost"], rel=1e-4)
    assert users_code(run.settings) == ["models.py:Levitator", "law.py:act"]
    with pytest.raises(lac_core.UsageError, match="load_policy never runs"):
        lac_core.load_policy(run)
    (run.path / "controller" / "law.py").write_text("act = abs")
    with pytest.raises(lac_core.UsageError, match=r"law\.py has changed"):
        lac_core.evaluate(run, episodes=1)


def test_the_pandas_pd_is_a_run():
    (run,) = lac_core.train("panda-reach-fast", algo="pd", seeds=1, epochs=1, test_episodes=1)
    (row,) = lac_core.evaluate(run, episodes=2)
    assert row["final_error"] < 1e-4


@pytest.mark.parametrize(
    ("algo", "env", "words"),
    [
        ("lqr", "lac/GRN-v0", "algo=lqr does not suit lac/GRN-v0: it follows a moving reference"),
        ("mpc", "Pendulum-v1", "needs the plant's equations"),
        ("pd", "lac/GRN-v0", "baseline of the Panda"),
        ("imported", "lac/GRN-v0", "Name what to import"),
    ],
)
def test_a_controller_that_cannot_suit_is_refused_before_any_run(algo, env, words):
    with pytest.raises(lac_core.UsageError, match=words):
        lac_core.train("general", env=env, sweep={"algo": ["sac", algo]})
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Name what to train"),
        (["demo"], "demo is a preset"),
        (["Pendulum-v1", "--set", "env=lac/GRN-v0"], "named twice"),
    ],
)
def test_run_needs_one_plant_or_a_preset(arguments, words):
    assert words in lac("run", *arguments, status=2).stderr
