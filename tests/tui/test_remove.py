"""Deleting takes the runs named, the folders that this empties, and nothing else."""

from lac_core.launch.remove import delete_runs
from lac_core.store.run import open_runs
from tui.recorded import record


def test_emptied_folders_go_but_the_root_and_a_users_notes_stay(root):
    first, second = record(root, "grn-sac"), record(root, "grn-alpha0.2")
    (root / "grn-sac/notes.txt").write_text("mine")
    delete_runs(first + second, root)
    assert sorted(root.rglob("*")) == [root / "grn-sac", root / "grn-sac/notes.txt"]


def test_a_linked_run_loses_only_its_link(root, tmp_path):
    (original,) = record(tmp_path / "elsewhere", "grn-sac", "1")
    root.mkdir()
    (root / "link").symlink_to(original.path)
    delete_runs(open_runs([root])[0], root)
    assert not any(root.iterdir()) and (original.path / "metrics.jsonl").exists()
