"""Runs are set beside the right row of the thesis's tables, or beside none."""

from dataclasses import replace

import pytest

from evidence.workshop import make_run
from lac_core.config.plan import make_plan
from lac_core.reports.conditions import condition_columns
from lac_core.reports.tables.thesis import thesis_result


def result_for(preset, **changes):
    return thesis_result(make_plan(preset, changes).conditions[0].settings.in_use())


def test_every_thesis_preset_has_a_row_of_its_own():
    tasks = ("cartpole", "grn", "compgrn", "fetch", "fetch-inf")
    names = [f"{task}-alpha{tenths / 10}" for task in tasks for tenths in range(1, 16)]
    names += [f"{task}-sac" for task in tasks[:4]]
    results = [result_for(name) for name in names]
    assert all(r.same_settings and r.cost.min <= r.cost.mean <= r.cost.max for r in results)
    assert len({result.cost for result in results}) == len(names)


def test_a_row_holds_the_printed_figures():
    result = result_for("cartpole-alpha0.1")
    assert result.cost[:2] == pytest.approx((32.29, 1.35), abs=0.005)
    assert result.last_epochs == 25


def test_other_settings_are_flagged_and_another_task_has_no_row():
    assert not result_for("grn-alpha0.2", epochs=5).same_settings
    assert result_for("grn-alpha0.2", alpha3=0.3) == result_for("grn-alpha0.3")
    for changes in ({"alpha3": 0.25}, {"env_kwargs.dt": 2}, {"max_episode_steps": 9}):
        assert result_for("grn-alpha0.2", **changes) is None


def test_a_run_from_before_a_setting_was_added_has_its_default(tmp_path):
    settings = make_plan("grn-alpha0.2").conditions[0].settings.in_use()
    older = {name: value for name, value in settings.items() if name != "huber"}
    assert thesis_result(older).same_settings
    run = make_run(tmp_path, "lac/GRN-v0")
    runs = [replace(run, settings=each) for each in (older, settings | {"huber": 2})]
    assert [row["huber"] for row in condition_columns([[run] for run in runs])] == ["none", 2]
