import shutil

import numpy as np
import pytest

import lac_core
from lac_core.config.plan import make_plan
from lac_core.launch.prepare import prepare
from lac_core.reports.plots.learning_curves import learning_curves
from lac_core.reports.tables.formats import Format
from lac_core.reports.tables.layout import render_table
from lac_core.store.create import write_record
from lac_core.store.metrics import replace_metrics
from lac_core.store.run import open_runs
from lac_core.store.status import State, write_status
from support.commands import lac

STATES = {4: State.FAILED, 5: State.STOPPED}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Seed n costs 100 for five epochs, then n. Seeds 1 and 5 fail in epochs 1 and 20."""
    out = tmp_path_factory.mktemp("table")
    plan = make_plan("grn-fast", {"epochs": 20}, {"algo": "sac,lac", "horizon": "10,2"}, "1:5")
    for run in prepare(plan, out).runs:
        run.path.mkdir(parents=True)
        write_record(run)
        write_status(run.path, STATES.get(run.seed, State.DONE))
        rows = [
            {
                "epoch": e,
                "test_cost": 100 if e <= 5 else run.seed,
                "test_failures": int(e in (1, 20) and run.seed in (1, 5)),
                "test_failure_charge": 30 if e == 20 and run.seed == 1 else 0,
            }
            | ({"lambda": 1 if e <= 5 else run.seed / 25} if "lac" in run.label else {})
            for e in range(1, 21)
        ]
        replace_metrics(run.path, rows)
    return out


def test_one_row_a_condition_from_finished_seeds_only(out):
    rows = lac_core.table(out)
    assert [(row["algo"], row["horizon"]) for row in rows] == [
        ("lac", 2),
        ("lac", 10),
        ("sac", 2),
        ("sac", 10),
    ]
    assert rows[0] == pytest.approx(
        {"env": "lac/GRN-v0", "algo": "lac", "alpha3": 1.0, "horizon": 2}
        | {"seeds": 3, "failed": 1, "unfinished": 1, "test_failures": 1, "test_count": 300}
        | {"cost_mean": 2, "cost_sd": 1, "cost_min": 1, "cost_max": 3, "cost_iqm": 2}
        # Student's t for two degrees of freedom is 4.302653, and that over √3 is 2.484138.
        | {"cost_low": 2 - 2.484138, "cost_high": 2 + 2.484138, "lambda_iqm": 0.08}
        | {"lambda_low": (2 - 2.484138) / 25, "lambda_high": (2 + 2.484138) / 25}
        | {"charged_mean": 3, "charged_sd": 1}
        | {"converged": "2 of 3", "convergence_mean": 10, "convergence_sd": 0}
        | {"lambda_mean": 0.08, "lambda_sd": 0.04, "lambda_min": 0.04, "lambda_max": 0.12}
        | {"lambda_converged": "1 of 3", "lambda_convergence_mean": 10}
        | {"lambda_convergence_sd": None, "constraint": None}
    )
    assert rows[2]["alpha3"] is rows[2]["lambda_mean"] is None


def test_the_window(out):
    assert lac_core.table(out, last=20)[0]["cost_mean"] == (5 * 100 + 15 * 2) / 20


def test_a_row_for_each_seed_marks_those_that_did_not_finish(out):
    rows = lac_core.table(out, by="seed")
    assert len(rows) == 20
    assert [(row["seed"], row["state"], row["cost"], row["convergence"]) for row in rows[2:5]] == [
        (3, "done", 3, 10),
        (4, "failed", None, None),
        (5, "stopped", None, None),
    ]


def test_a_row_for_each_epoch_is_tidy(out):
    rows = lac_core.table(out, by="epoch")
    assert len(rows) == 20 * 20 and len({tuple(row) for row in rows}) == 1
    assert rows[-1] == (
        {"env": "lac/GRN-v0", "algo": "sac", "alpha3": None, "horizon": 10, "seed": 5}
        | {"state": "stopped", "epoch": 20, "test_cost": 5, "test_failures": 1, "lambda": None}
        | {"test_failure_charge": 0}
    )


def test_curves_leave_out_failed_runs_and_say_so(out):
    runs, _ = open_runs([out])
    (cost, multiplier), _ = learning_curves(runs, [], 2, None, per_seed=False)
    assert (len(cost.curves), len(multiplier.curves), cost.log) == (4, 2, True)
    curve = cost.curves[0]
    assert curve.label == "LAC α₃=1.0 horizon=2 (n=4, 1 unfinished, 1 failed and left out)"
    assert curve.x[4:7].tolist() == [5 * 2048, 6 * 2048, 7 * 2048]
    assert curve.y[4:7].tolist() == [100, (100 + 11 / 4) / 2, 11 / 4]
    assert curve.high[-1] == pytest.approx(11 / 4 + 3.182446 * np.std([1, 2, 3, 5], ddof=1) / 2)


@pytest.mark.parametrize(("name", "start"), [("f.png", b"\x89PNG"), ("f.PDF", b"%PDF")])
def test_plot_writes_a_figure_and_replaces_none_unasked(out, tmp_path, name, start):
    lac("plot", out, "--figure", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert "--force" in lac("plot", out, "--figure", tmp_path / name, status=2).stderr


def test_plot_in_the_terminal(out):
    text = lac("plot", out, "--metric=cost", "--per-seed", "--linear").stdout
    assert "lac/GRN-v0: test cost" in text and "(seed 4, failed)" in text and "⠉" in text
    assert "Did you mean lambda?" in lac("plot", out, "--metric=lamda", status=2).stderr


def test_chosen_columns(out):
    text = lac(
        "table",
        out,
        "--baseline=algo=SAC",
        "--baseline=horizon=2",
        "--format=csv",
        "--columns=algo, horizon,p_holm",
    ).stdout
    assert text.split() == [
        "algo,horizon,p_holm",
        "lac,2,1.0",
        "lac,10,1.0",
        "sac,2,",
        "sac,10,1.0",
    ]
    assert "Did you mean cost_sd?" in lac("table", out, "--columns=cost_std", status=2).stderr


def test_a_copied_folder_opens_and_counts_once(out, tmp_path):
    shutil.copytree(out, tmp_path / "copy")
    assert lac_core.table(tmp_path) == lac_core.table(out, tmp_path) == lac_core.table(out)


def test_text_shows_cost_above_lambda(out):
    cost, _, multiplier = render_table(lac_core.table(out), Format.TEXT, 10, 200).split("\n\n")
    assert (
        " ".join(cost.splitlines()[3].split()) == "lac 1.0 2 3 1 1 2 1 1 3 1 of 300 3 2 of 3 10 ± 0"
    )
    assert "lac/GRN-v0" in cost and "sac" in cost and "sac" not in multiplier


def test_latex_has_the_main_columns_and_counts_what_was_left_out(out):
    heading = lac("table", out, "--format", "latex").stdout.splitlines()[2]
    names = heading.removesuffix(r" \\").replace("\\", "").split(" & ")
    assert {"cost_mean", "cost_sd", "test_failures", "failed", "unfinished"} <= set(names)
    assert len(names) <= 15
