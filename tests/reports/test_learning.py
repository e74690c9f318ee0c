"""What is said of runs that went nowhere."""

import numpy as np
import pytest

import lac_core
from lac_core.reports.learning import learning_notes
from support.commands import lac, write_preset
from support.training import PLANTS
from tui.recorded import record, rewrite

STEADY = {"test_cost": 50.0, "test_failures": 0}


@pytest.mark.parametrize(
    ("metrics", "sign"),
    [
        ({"idle_cost": 50.2, "idle_failures": 0}, "cost 50, and doing nothing costs 50.2"),
        ({"test_cost": -3.0, "idle_cost": -3.0, "idle_failures": 0}, "doing nothing costs -3"),
        ({"test_failures": 10}, "every episode of its last test failed"),
        ({"idle_cost": 60.0, "idle_failures": 0}, None),
        # Doing nothing is cheap here only because it fails.
        ({"idle_cost": 4.0, "idle_failures": 3}, None),
        ({}, None),
    ],
)
def test_a_run_that_learned_nothing_is_named_and_is_not_converged(metrics, sign, tmp_path):
    good, judged = record(tmp_path, "grn-alpha0.2", "1,2")
    rewrite(good, **STEADY)
    rewrite(judged, **STEADY | metrics)
    notes, (row,) = learning_notes([good, judged]), lac_core.table(tmp_path)
    assert row["converged"] == ("1 of 2" if sign else "2 of 2")
    assert len(notes) == bool(sign)
    assert all("with seed 2:" in note and sign in note and "epochs=147" in note for note in notes)


def test_a_learner_that_is_good_at_once_converges_unless_it_ends_worse(tmp_path):
    flat, worsening = record(tmp_path, "general", "1,2", env="lac/GRN-v0")
    scatter = np.tile([45.0, 55, 42, 58], 5)
    rewrite(flat, test_cost=scatter.tolist(), test_failures=0)
    rewrite(
        worsening, test_cost=(scatter + np.r_[np.zeros(17), 99, 99, 99]).tolist(), test_failures=0
    )
    assert [lac_core.table(run.path)[0]["converged"] for run in (flat, worsening)] == [
        "1 of 1",
        "0 of 1",
    ]


def test_lac_run_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = write_preset(env=f"{PLANTS.with_name('regulators.py')}:Sled", lr_actor=1e-9)
    done = lac(*command, "--set", "env_kwargs.wall=0.001", "--set", "epochs=1")
    assert "has learned nothing with seed 1" in done.stderr


@pytest.mark.parametrize(
    ("second", "said"),
    [(1.0, "never met"), (np.r_[1, 0.7, np.ones(47)].tolist(), "never met in 1 of 2")],
)
def test_a_multiplier_that_never_leaves_its_cap_is_a_constraint_never_met(second, said, tmp_path):
    runs = record(tmp_path, "grn-alpha0.2", "1,2")
    assert lac_core.table(tmp_path)[0]["constraint"] is None
    rewrite(runs[0], **{"lambda": np.r_[0.991, np.ones(48)].tolist()})
    rewrite(runs[1], **{"lambda": second})
    assert lac_core.table(tmp_path)[0]["constraint"] == said
    assert said in lac("table", tmp_path).stdout
