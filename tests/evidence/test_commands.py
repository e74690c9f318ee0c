import json
import math
import subprocess
import sys
from functools import partial

import pytest
from typer.testing import CliRunner

import lac_core
from evidence.workshop import BALANCING, CARTPOLE, GRN, make_run
from lac_core.cli.app import app
from lac_core.evidence import gathering, results
from lac_core.launch.cores import allowed_cores
from lac_core.store.run import POLICY, RECORD

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SWEEP = ["--sweep", "env_kwargs.cart_mass=[1,2]"]
GRID = [*SWEEP, "--sweep", "env_kwargs.gravity=8:10:1"]


def lac(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def runs(tmp_path):
    return [make_run(tmp_path, CARTPOLE, BALANCING * seed, seed=seed) for seed in (1, 2)]


@pytest.mark.parametrize("command", [["eval"], ["audit"], ["robust", *SWEEP, "--no-lqr"]])
def test_stored_results_print_in_every_format_as_they_did_when_new(runs, tmp_path, command):
    new = json.loads(lac(*command, tmp_path, "-n", 3, "-f", "json").stdout)
    again = json.loads(lac(command[0], tmp_path, "--stored", "-f", "json").stdout)
    assert [row.pop("request").split()[0] for row in again] == command[:1] * 2
    assert again == new
    for form, lines in (("csv", 3), ("md", 4), ("latex", 8)):
        assert len(lac(command[0], tmp_path, "--stored", "-f", form).stdout.splitlines()) == lines
    assert "3 episodes a run" in lac(command[0], tmp_path, "--stored").stdout


def test_tables_for_a_paper_hold_the_main_figures_and_data_formats_all(runs):
    row = json.loads(lac("eval", runs[0].path, "-n", 9, "-f", "json").stdout)[0]
    head, _, line = lac("eval", runs[0].path, "--stored", "-f", "md").stdout.splitlines()
    assert head == "| request | env | algo | seed | failure_rate | cost | final_error |"
    assert rf"| {row['cost']:.4g} \[{row['cost_low']:.3g}, {row['cost_high']:.3g}\] |" in line
    assert lac("eval", runs[0].path, "-n", 9, "-f", "csv").stdout.split()[0] == ",".join(row)


def test_stored_sweeps_of_different_things_share_one_table(runs):
    for key in ("gravity", "cart_mass"):
        lac_core.robust(runs[0], sweep={f"env_kwargs.{key}": [2, 3]}, episodes=1, lqr=False)
    head, _, *lines = lac("robust", runs[0].path, "--stored", "-f", "md").stdout.splitlines()
    assert "env_kwargs.gravity" in head and "env_kwargs.cart_mass" in head and len(lines) == 4


def test_a_result_is_replaced_only_by_the_same_request(runs):
    for seed in (1, 2, 1):
        lac_core.evaluate(runs[0], episodes=2, seed=seed)
    assert sorted(e.findings.request["seed"] for e in results.stored(runs)) == [1, 2]


def test_a_result_goes_stale_with_its_policy(runs, tmp_path):
    lac_core.evaluate(tmp_path, episodes=2)
    make_run(tmp_path, CARTPOLE, 3 * BALANCING, seed=2)
    result = lac("eval", tmp_path, "--stored", "-f", "json")
    assert [row["seed"] for row in json.loads(result.stdout)] == [1]
    assert "1 result for a policy or plant that has since changed" in result.stderr


def test_infinity_survives_storage_and_damaged_files_are_passed_over(tmp_path):
    run = make_run(tmp_path, "Scripted", env_kwargs={"ending": "fail"})
    lac_core.evaluate(run, episodes=2)
    for name, text in (("torn", '{"kind": "ev'), ("odd", '{"format": 1, "rows": 3}')):
        (run.path / results.FOLDER / f"eval-{name}.json").write_text(text)
    (evidence,) = results.stored([run])
    assert evidence.findings.rows[0]["cost"] == math.inf


def test_a_folder_is_judged_as_far_as_it_can_be(runs, tmp_path):
    make_run(tmp_path, GRN)
    (runs[1].path / POLICY).unlink()
    result = lac("eval", tmp_path, "-n", 2, "--set", "env_kwargs.gravity=9", "-f", "json", status=1)
    assert [(row["env"], row["seed"]) for row in json.loads(result.stdout)] == [(CARTPOLE, 1)]
    assert "no policy yet" in result.stderr and "unknown parameter 'gravity'" in result.stderr


def test_a_plants_prints_stay_out_of_the_rows(tmp_path):
    make_run(tmp_path, "Scripted", env_kwargs={"ending": "print"})
    result = lac("eval", tmp_path, "-n", 1, "-f", "json")
    assert json.loads(result.stdout)[0]["episodes"] == 1 and "chatter" in result.stderr


@pytest.mark.parametrize(
    ("command", "caption"),
    [(["audit"], "angle (rad)"), (["robust", *SWEEP], "cart_mass"), (["robust", *GRID], "gravity")],
)
def test_plots_show_a_users_name_as_it_is(runs, tmp_path, command, caption):
    name, record = r"[red]$\x$", json.loads((runs[0].path / RECORD).read_text())
    (runs[0].path / RECORD).write_text(json.dumps(record | {"label": name}))
    figure = tmp_path / "figure.svg"
    text = lac(*command, runs[0].path, "-n", 2, "--figure", figure).stdout
    assert name in text and caption in text
    assert caption in figure.read_text()
    with pytest.raises(lac_core.UsageError, match="exists"):
        lac(*command, runs[0].path, "--figure", figure)


def modules_loaded_by(*commands):
    script = (
        "import sys; from lac_core.cli.app import app\n"
        f"for command in {commands!r}: app(command, standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_judging_loads_no_torch_and_reading_loads_no_plant(tmp_path):
    path, kinds = str(make_run(tmp_path, "Scripted").path), ("eval", "audit", "robust")
    export = ["export", path, "--onnx", str(tmp_path / "policy.onnx")]
    judging = modules_loaded_by(*([kind, path, "-n", "2"] for kind in kinds), export)
    reading = modules_loaded_by(*([kind, path, "--stored"] for kind in kinds))
    assert "gymnasium" in judging and not judging & {"torch", "mujoco", "scipy.stats"}
    assert not reading & {"torch", "mujoco", "scipy.stats", "gymnasium"}
    assert not any(name.startswith("lac_plant_") for name in reading)


@pytest.mark.skipif(len(allowed_cores()) < 2, reason="needs two cores")
@pytest.mark.parametrize("function", ["evaluate", "audit", "robust"])
def test_runs_shared_among_cores_give_the_same_rows(function, tmp_path, monkeypatch):
    for seed in (1, 2, 3):
        make_run(tmp_path, CARTPOLE, BALANCING * seed, seed=seed)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "random.py").write_text("raise SystemExit")
    judge = partial(getattr(lac_core, function), ".", episodes=3, pool=False)
    alone, shared, spread = judge(jobs=1), [], gathering._in_parallel
    monkeypatch.setattr(gathering, "_WORKERS_START_SECONDS", 0)
    monkeypatch.setattr(
        gathering, "_in_parallel", lambda *a: shared.append(len(a[1])) or spread(*a)
    )
    assert judge() == alone and shared == [2]
