"""The Panda study: its baseline, its measurements and its tables."""

import dataclasses
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401
from lac_core.controllers.panda_pd import Gains, OperationalSpacePd
from studies.bench import SEEDS, Bench, where
from studies.panda import design, experiments, figures, tables, tuning
from studies.panda.judge import judge

REACH = design.PLANAR[0]
PUBLISHED = Path(tables.__file__).parent / "results"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return Bench(folder, folder).train(REACH.preset, seeds=1, epochs=8, test_episodes=1)[0]


@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize("env_id", ["lac/PandaReach-v0", "lac/PandaTrack-v0"])
def test_the_baseline_solves_each_task_within_the_limits(env_id, planar):
    env, model = (gymnasium.make(env_id, planar=planar) for _ in "12")
    controller = OperationalSpacePd(model.unwrapped, Gains(20, 1, 0.4))
    observation, info = env.reset(seed=3)
    assert info["distance"] > 0.005
    for _ in range(150):
        (action,) = controller.act(observation[None])
        assert (np.abs(action) <= env.action_space.high * (1 + 1e-6)).all()
        observation, *_, info = env.step(action)
    assert info["distance"] < 1e-4 and info["limit_violations"] == 0


def test_a_short_training_beats_giving_no_torque(run):
    (learned,), (idle,) = (
        judge(REACH, [run], episodes=5, controller=controller)
        for controller in (None, experiments.no_torque)
    )
    assert learned["final_error"] < 0.5 * idle["final_error"]


def test_a_policy_is_measured_in_every_case_and_in_both_engines(run):
    pytest.importorskip("lac_envs.mujoco.panda.bullet", exc_type=ImportError)
    task = dataclasses.replace(REACH, protocols=("panda-payload", "panda-engines"))
    rows = experiments.robustness(task, [run], episodes=2)
    costs = {row["case"]: row["cost"] for row in rows}
    assert list(costs) == [0, 0.25, 0.5, 0.75, 1, "MuJoCo", "PyBullet"]
    assert costs[1] > costs[0] == costs["MuJoCo"] != costs["PyBullet"]
    assert costs["PyBullet"] == pytest.approx(costs["MuJoCo"], rel=0.1)


def test_every_method_gets_as_many_tries_and_no_reported_seed():
    assert len({len(design.points(method.grid)) for method in design.METHODS}) == 1
    assert design.TUNING_SEED not in SEEDS
    assert design.TUNING_EPISODES["seed"] != design.EPISODES["seed"]


def test_tuning_prefers_no_violation_to_a_small_error(tmp_path):
    bench, names = Bench(tmp_path, tmp_path), {"method": "LAC finite"}
    tries = [(0.1, 1e-4, 0.5), (0, 3e-4, 0.6), (0, 2e-4, 0.7)]
    columns = ("violation_rate", "final_error", "gamma")
    bench.save("tuning", [names | dict(zip(columns, row, strict=True)) for row in tries])
    assert tuning.chosen(bench, "LAC finite", ["gamma"]) == {"gamma": 0.7}


def test_the_published_tables_and_figures_follow_from_the_published_rows(tmp_path):
    published, copy = Bench(tmp_path, PUBLISHED), Bench(tmp_path, tmp_path)
    assert tables.document(published) == (PUBLISHED / "README.md").read_text(encoding="utf-8")
    for name in ("curves", "robustness"):
        copy.save(name, published.load(name))
    figures.draw(copy)
    assert {path.name for path in tmp_path.glob("*.png")} == {"learning.png", "robustness.png"}


def test_the_compared_finite_lac_is_the_fast_preset(tmp_path):
    published = Bench(tmp_path, PUBLISHED)
    for task in design.PLANAR:
        compared = where(published.load("performance"), task=task.name, method="LAC finite")
        judged = where(published.load("targets"), task=task.name)
        assert len(judged) == 5
        assert [row["cost"] for row in compared] == [row["cost"] for row in judged]
