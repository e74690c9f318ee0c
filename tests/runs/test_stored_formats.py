"""format-1/ holds a finished and a stopped run as that format stores them. Never rewrite it."""

import shutil
from pathlib import Path

import pytest

import lac_core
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
