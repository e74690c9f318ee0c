"""The published tables are those of the stored results."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lac_core
from evidence.workshop import BALANCING, CARTPOLE, make_run
from lac_core.config.plan import make_plan
from lac_core.store.run import open_runs
from studies.bench import Bench
from studies.environments import page as environments
from studies.plants import page as plants
from studies.thesis import page as thesis
from studies.thesis import recipes, reproduction


def bench_of(page):
    return Bench(Path("unused"), Path(page.__file__).parent / "results")


@pytest.mark.parametrize("page", [thesis, environments, plants], ids=lambda page: page.PAGE.stem)
def test_the_page_is_up_to_date(page):
    text = page.PAGE.read_text(encoding="utf-8")
    without_tables = page.filled(text, bench_of(page)).replace("-->\n| ", "-->\n| stale ")
    assert page.filled(without_tables, bench_of(page)) == text != without_tables


def test_the_stored_runs_have_the_thesis_settings_and_seeds_and_can_be_drawn(tmp_path):
    archive = bench_of(thesis).results / "runs"
    for preset, count in reproduction.CONDITIONS.items():
        (row,) = lac_core.table(archive / preset, vs_thesis=True)
        assert row["thesis_table"] and row["seeds"] == count
        seeds = {run.seed for run in open_runs([archive / preset])[0]}
        assert seeds == set(make_plan(preset).seeds[:count])
    thesis.draw(bench_of(thesis), tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_a_policy_is_judged_from_the_best_known_starts(tmp_path):
    run = make_run(tmp_path, CARTPOLE, BALANCING)
    policy = lac_core.load_policy(run)
    row, starts = recipes.judge("cartpole", run.path), recipes.BEST_KNOWN["cartpole"]["starts"]
    batch, cost = gymnasium.make(CARTPOLE).unwrapped.batch(200), 0
    batch.state = starts
    for _ in range(250):
        cost -= batch.step(policy(batch.observe()))[1].mean()
    assert (row["cost"], row["failures"]) == (pytest.approx(cost), 0)
    assert row["start_distance"] == pytest.approx(np.abs(starts)[:, 0].mean())
    assert row["end_distance"] < 0.001
