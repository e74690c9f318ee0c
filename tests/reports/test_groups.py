"""Live statistics are those of `lac table`, and groups come in the order that people expect."""

import shutil

from lac_core.reports.monitor import Monitor
from lac_core.reports.tables.request import table
from tui.recorded import interrupt, record


def overview_of(folder):
    *_, overview = Monitor(folder).poll()
    return overview


def test_statistics_are_the_tables_for_any_window(tmp_path):
    interrupt(record(tmp_path, "grn-alpha0.2", "1:4")[0], 20)
    (group,) = overview_of(tmp_path).conditions.values()
    for window in (10, 25, 10):
        (row,) = table(tmp_path, last=window)
        ours = group.statistics(window)
        assert all(ours[name] == row[name] for name in ("seeds", "cost_mean", "cost_sd"))


def test_until_a_seed_finishes_figures_are_provisional_and_not_in_the_table(tmp_path):
    for run in record(tmp_path, "grn-alpha0.2"):
        interrupt(run, 20)
    (group,) = overview_of(tmp_path).conditions.values()
    assert group.so_far["provisional"] and group.so_far["seeds"] == 3
    assert group.statistics(10)["cost_mean"] is None


def test_the_latest_experiment_is_first_and_numbers_sort_as_numbers(tmp_path):
    record(tmp_path, "grn-sac", "1", name="a", day=1)
    record(tmp_path, "grn-sac", "1", {"epochs": [10, 9, 100]}, name="b", day=2)
    latest, earlier = overview_of(tmp_path).experiments
    assert (latest.name, earlier.name) == ("b", "a")
    assert [group.first.settings["epochs"] for group in latest.conditions] == [9, 10, 100]


def test_a_copied_seed_counts_once(tmp_path):
    record(tmp_path / "one", "grn-sac")
    shutil.copytree(tmp_path / "one", tmp_path / "copy")
    (group,) = overview_of(tmp_path).conditions.values()
    assert (len(group.members), group.so_far["seeds"], len(group.series("test_cost"))) == (6, 3, 3)
