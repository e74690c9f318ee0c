import json
import os
import shutil
import signal
from pathlib import Path
from unittest.mock import Mock

import pytest
import wandb
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lac_core.errors import UsageError
from lac_core.store.metrics import read_metrics
from lac_core.store.run import open_runs
from lac_core.trackers.feed import feed
from lac_core.trackers.tensorboard import TensorBoard
from lac_core.trackers.wandb import WeightsAndBiases
from support.commands import (
    folders,
    lac,
    processes_in,
    start,
    wait_for,
    write_preset,
)
from support.training import PLANTS

STORED = Path(__file__).with_name("format-1")


def scalars(folder, tag):
    events = EventAccumulator(str(Path("board") / folder.relative_to("runs")))
    try:
        return [(event.step, event.value) for event in events.Reload().Scalars(tag)]
    except Exception:
        return []


def assert_board_matches(folder):
    for tag in ("test_cost", "lambda"):
        rows = [row for row in read_metrics(folder) if row[tag] is not None]
        assert scalars(folder, tag) == [(row["steps"], pytest.approx(row[tag])) for row in rows]


def test_tensorboard_reads_finished_runs_and_a_repeat_adds_nothing():
    lac(*write_preset(test_every=2), "--seeds", "1,2")
    for path in ("runs", folders()[0]):
        lac("track", path, "--tensorboard", "board")
    assert len(list(Path("board").rglob("*tfevents*"))) == 2
    for folder in folders():
        assert_board_matches(folder)


def test_a_live_run_is_followed_to_its_end_and_through_a_crash():
    Path("brake").touch()
    lac(*write_preset(env=f"{PLANTS}:Braked", epochs=60), "--detach", LAC_CHECKPOINT_SECONDS="1e9")
    (folder,) = folders()
    tracker = start("track", "--tensorboard", "board")
    wait_for(lambda: scalars(folder, "lambda"))
    os.kill(tracker.pid, signal.SIGSTOP)
    for process in processes_in(Path.cwd()):
        if process.pid != tracker.pid:
            process.kill()
    wait_for(lambda: "crashed" in lac("ls").stdout)
    lac("resume", "--detach")
    wait_for(lambda: (folder / "log.txt").read_text().count("from step 0 ") == 2)
    os.kill(tracker.pid, signal.SIGCONT)
    Path("brake").unlink()
    assert tracker.wait(120) == 0
    assert len(read_metrics(folder)) == 60
    assert_board_matches(folder)


def test_wandb_gets_settings_and_metrics_and_no_paths(tmp_path):
    lac(*write_preset(), "--seeds", "7")
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "HOME": str(tmp_path)}
    lac("track", "--wandb", "lab/pendulum", **offline)
    (file,) = Path("wandb").glob("offline-run-*/*.wandb")
    records = list(wandb_records(file))
    run = next(record.run for record in records if record.HasField("run"))
    config = {item.key: json.loads(item.value_json) for item in run.config.update}
    assert (run.entity, run.project, run.display_name) == ("lab", "pendulum", "tiny seed 7")
    assert (config["seed"], config["env"]) == (7, "plants.py:Integrator")
    logged = [
        {item.key or item.nested_key[0]: json.loads(item.value_json) for item in each.history.item}
        for each in records
        if each.HasField("history")
    ]
    expected = [(row["steps"], row["test_cost"]) for row in read_metrics(folders()[0])]
    assert [(row["_step"], row["test_cost"]) for row in logged] == expected
    assert str(PLANTS.parent).encode() not in file.read_bytes()


def wandb_records(file):
    """W&B's log is LevelDB's format: here one block of records, after a 7-byte header."""
    from wandb.proto.wandb_internal_pb2 import Record

    data = file.read_bytes()[7:]
    while data:
        end = 7 + int.from_bytes(data[4:6], "little")
        yield Record.FromString(data[7:end])
        data = data[end:]


def test_a_running_tensorboard_shows_what_is_sent_again():
    run, board = open_runs([STORED])[0][0], TensorBoard(STORED, Path("board"))

    def send(*costs, first=1):
        numbered = enumerate(costs, first)
        board.send(run, [{"epoch": n, "steps": n, "seconds": n, "cost": c} for n, c in numbered])

    def shown(reader):
        return [event.tensor_proto.float_val[0] for event in reader.Reload().Tensors("cost")]

    send(1, 2, 3)
    folder = str(next(Path("board").rglob("*tfevents*")).parent)
    running = plugin_event_accumulator.EventAccumulator(folder, tensor_size_guidance={"scalars": 0})
    assert shown(running) == [1, 2, 3]
    for costs in ([4, 5, 6], [4, 5, 6], [4], [7, 8, 9, 10]):
        send(*costs)
        assert shown(running) == costs
    send(11, first=5)
    assert shown(running) == [7, 8, 9, 10, 11]
    assert shown(plugin_event_accumulator.EventAccumulator(folder)) == [7, 8, 9, 10, 11]


def track_three_runs(monkeypatch, *answers):
    for copy in "abc":
        shutil.copytree(open_runs([STORED])[0][0].path, f"runs/{copy}/condition/seed-1")
    monkeypatch.setattr(wandb, "init", Mock(side_effect=answers))
    said = []
    return feed(Path("runs"), [WeightsAndBiases("project")], False, said.append), said


@pytest.mark.parametrize(
    "words", ["run a was previously created and deleted", "Run initialization has timed out"]
)
def test_a_run_deleted_in_wandb_is_skipped_and_the_rest_are_sent(monkeypatch, words):
    taken = [Mock(step=0), Mock(step=0)]
    count, (said,) = track_three_runs(monkeypatch, wandb.errors.CommError(words), *taken)
    assert count == 2 and said.startswith("Skipped") and "deleted" in said
    assert all(run.log.called and run.finish.called for run in taken)


@pytest.mark.parametrize(
    "errors", [[wandb.errors.AuthenticationError("bad key")], [wandb.errors.CommError("down")] * 3]
)
def test_a_wandb_that_takes_no_run_is_an_error(monkeypatch, errors):
    with pytest.raises(UsageError, match="wandb login"):
        track_three_runs(monkeypatch, *errors)
