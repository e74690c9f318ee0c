"""The monitor reports what changed in a folder of runs, and only then."""

import shutil

import pytest

from lac_core.reports.monitor import Monitor
from lac_core.store.metrics import MetricsTail, append_metrics, replace_metrics
from lac_core.store.status import State
from tui.recorded import interrupt, metrics, record


def latest(monitor):
    *_, overview = monitor.poll()
    return overview


def costs(monitor):
    return latest(monitor).members[0].series["test_cost"].tolist()


def test_an_unchanged_folder_gives_no_news_and_no_file_is_read(tmp_path, monkeypatch):
    record(tmp_path, "grn-sac")
    monitor = Monitor(tmp_path)
    assert latest(monitor).complete
    assert not [*monitor.poll(), *monitor.poll()]
    monkeypatch.setattr(MetricsTail, "read", lambda _: pytest.fail("read again"))
    assert not list(monitor.poll())


def test_epochs_are_added_as_their_lines_end_and_replaced_after_a_resume(tmp_path):
    (run,) = record(tmp_path, "grn-sac", "1")
    rows = [row | {"test_cost": row["epoch"]} for row in metrics(run)]
    monitor = Monitor(tmp_path)
    interrupt(run, 0)
    append_metrics(run.path, rows[:2])
    with (run.path / "metrics.jsonl").open("ab", buffering=0) as file:
        file.write(b'{"epoch": 3, "test_')
        assert costs(monitor) == [1, 2]
        file.write(b'cost": 3, "late": 7}\n')
    series = latest(monitor).members[0].series
    assert (series["test_cost"].tolist(), str(series["late"])) == ([1, 2, 3], "[nan nan  7.]")
    replace_metrics(run.path, [rows[0], rows[1] | {"test_cost": 9}])
    assert costs(monitor) == [1, 9]


def test_a_trainer_that_dies_without_a_word_is_noticed(tmp_path):
    (run,) = record(tmp_path, "grn-sac", "1")
    monitor = Monitor(tmp_path)
    with interrupt(run, 3, State.RUNNING):
        assert latest(monitor).members[0].state is State.RUNNING
        assert not [*monitor.poll(), *monitor.poll()]
    assert latest(monitor).members[0].state is State.CRASHED


def test_runs_come_and_go_even_if_the_folder_did_not_exist(tmp_path):
    monitor = Monitor(tmp_path / "runs")
    assert latest(monitor).members == []
    runs = record(tmp_path / "runs", "grn-sac")
    assert len(latest(monitor).members) == 3
    shutil.rmtree(runs[1].path)
    assert [member.run.seed for member in latest(monitor).members] == [1, 3]


def test_a_done_run_with_missing_epochs_is_not_counted(tmp_path):
    runs = record(tmp_path, "grn-sac")
    replace_metrics(runs[0].path, metrics(runs[0])[:5])
    (group,) = latest(Monitor(tmp_path)).conditions.values()
    assert "holds 5 of 49 epochs" in group.members[0].problem
    assert group.so_far["seeds"] == 2
