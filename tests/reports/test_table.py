import shutil

import pytest

import lac_core
from lac_core.config.plan import make_plan
from lac_core.experiments.prepare import prepare
from lac_core.reports.formats import Format
from lac_core.reports.table_text import render_table
from lac_core.store.create import write_record
from lac_core.store.metrics import replace_metrics
from lac_core.store.status import State, write_status

STATES = {4: State.FAILED, 5: State.STOPPED}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Seed n costs 100 for five epochs, then n. It fails a test episode in epochs 1 and 20."""
    out = tmp_path_factory.mktemp("table")
    plan = make_plan("grn-fast", {"epochs": 20}, {"algo": "sac,lac", "horizon": "10,2"}, "1:5")
    for run in prepare(plan, out).runs:
        run.path.mkdir(parents=True)
        write_record(run, None)
        write_status(run.path, STATES.get(run.seed, State.DONE))
        rows = [
            {
                "epoch": e,
                "test_cost": 100 if e <= 5 else run.seed,
                "test_failures": int(e % 19 == 1),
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
        | {"seeds": 3, "failed": 1, "unfinished": 1, "test_failures": 3, "test_count": 300}
        | {"cost_mean": 2, "cost_sd": 1, "cost_min": 1, "cost_max": 3}
        | {"converged": "3 of 3", "convergence_mean": 10, "convergence_sd": 0}
        | {"lambda_mean": 0.08, "lambda_sd": 0.04, "lambda_min": 0.04, "lambda_max": 0.12}
        | {"lambda_converged": "2 of 3", "lambda_convergence_mean": 10, "lambda_convergence_sd": 0}
    )
    assert rows[2]["alpha3"] is rows[2]["lambda_mean"] is None


def test_the_window(out):
    assert lac_core.table(out, last=20)[0]["cost_mean"] == (5 * 100 + 15 * 2) / 20


def test_a_copied_folder_opens_and_counts_once(out, tmp_path):
    shutil.copytree(out, tmp_path / "copy")
    assert lac_core.table(tmp_path) == lac_core.table(out, tmp_path) == lac_core.table(out)


def test_text_shows_cost_above_lambda(out):
    cost, multiplier = render_table(lac_core.table(out), Format.TEXT, 10, 200).split("\n\n")
    assert (
        " ".join(cost.splitlines()[3].split()) == "lac 1.0 2 3 1 1 2 1 1 3 3 of 300 3 of 3 10 ± 0"
    )
    assert "lac/GRN-v0" in cost and "sac" in cost and "sac" not in multiplier
