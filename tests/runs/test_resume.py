"""Real processes, killed with real signals."""

import os
import random
import signal
import time
from itertools import islice

import pytest

from lac_core.store.status import read_status
from support.commands import (
    epochs_written,
    folders,
    lac,
    outcome,
    rows,
    start,
    wait_for,
    write_preset,
)
from support.training import PLANTS, make_trainer, timeless, trained, weights

OFTEN = {"LAC_CHECKPOINT_SECONDS": "0"}
# The buffer wraps around, and episodes straddle both epochs and bursts.
AWKWARD = {"buffer_size": 170, "max_episode_steps": 37, "obs_scaling": "running"}


def assert_same_as_uninterrupted(command):
    lac(*command, "--out", "whole", "--jobs", 1)
    assert folders() and list(map(outcome, folders())) == list(map(outcome, folders("whole")))


@pytest.mark.parametrize(
    "changes",
    [
        {"env": "lac/GRN-v0", "epochs": 130},
        {"env": "lac/FetchReach-v0", "epochs": 24, "algo": "sac", "horizon": "inf"}
        | {"after_failure": "worst", "huber": 2},
    ],
    ids=["GRN", "MuJoCo"],
)
def test_kills_at_random_moments_change_nothing(changes):
    command, moments = write_preset(seeds=[1, 2], **AWKWARD, **changes), random.Random(7)
    kills = {signal.SIGKILL: "crashed", signal.SIGTERM: "stopped"}
    for number, state in kills.items():
        reached = max(map(epochs_written, folders()), default=0)
        process = start(*(("resume",) if folders() else command), "--jobs", 1, **OFTEN)
        wait_for(lambda: any(epochs_written(f) > reached + 1 for f in folders()))  # noqa: B023
        time.sleep(moments.uniform(0.05, 0.3))
        os.killpg(process.pid, number)
        process.communicate()
        wait_for(lambda: not any(read_status(folder).state.live for folder in folders()))
        assert [read_status(folder).state for folder in folders()] == [state] * 2
    # Members that trained together are now dealt over all cores.
    lac("resume")
    assert (folders()[0] / "log.txt").read_text().rpartition("Training from step ")[2][0] != "0"
    assert_same_as_uninterrupted(command)


@pytest.mark.parametrize("file", ["state", "replay"])
def test_a_kill_in_mid_write_changes_nothing(file):
    command = write_preset(env=f"{PLANTS}:KilledWhileWriting", epochs=5, **AWKWARD)
    lac(*command, status=1, KILL_AT=file, **OFTEN)
    assert rows("ls")[0]["state"] == "crashed"
    lac("resume")
    assert (folders()[0] / "log.txt").read_text().count("Training from step 0 ") == 1
    assert [path.name for path in (folders()[0] / "checkpoint").iterdir()] == ["state.safetensors"]
    assert_same_as_uninterrupted(command)


@pytest.mark.parametrize(
    ("env", "algo"),
    [(env, "latc") for env in ("lac/CartPole-v0", "lac/CompGRN-v0", "lac/PandaTrack-v0")]
    + [("Hopper-v5", "latc"), ("Pendulum-v1", "latc")]
    + [("lac/CartPole-v0", "lac-log"), ("Pendulum-v1", "lac-log")],
)
def test_a_snapshot_at_any_pause_resumes_exactly(env, algo):
    changes = {"env": env, "algo": algo, "horizon": "inf", "cost_offset": 10, **AWKWARD}
    changes |= {"after_failure": "worst", "copies": 3, "hold": 2}
    whole, moments = trained((1, 2), **changes), random.Random(env)
    trainer = make_trainer((1, 2), **changes)
    while not trainer.finished:
        # An epoch's tests start again, so some stretches must outlast them.
        for _ in islice(trainer.work(), moments.choice([3, 10, 40, 150]) - moments.randrange(3)):
            pass
        before, trainer = trainer, make_trainer((1, 2), **changes)
        trainer.restore([before.snapshot(member) for member in range(2)])
        for member in range(2):
            oldest = before.replay.oldest
            trainer.replay.restore(member, oldest, before.replay.read(member, oldest))
        assert trainer.resume() == []
    for member in range(2):
        assert weights(trainer, member) == weights(whole, member)
        assert timeless(trainer.history[member]) == timeless(whole.history[member])


def test_a_repeated_command_skips_what_is_done_and_a_change_is_another_run():
    command = write_preset()
    lac(*command)
    (first,) = folders()
    before = {path: path.read_bytes() for path in first.rglob("*") if path.is_file()}
    assert "0 runs to train" in lac(*command).stderr
    assert "1 already done" in lac(*command, "--sweep", "alpha3=0.5,1.0", "--jobs", 1).stderr
    assert len(folders()) == 2
    assert {path: path.read_bytes() for path in before} == before


def test_the_buffer_is_kept_only_if_asked_for():
    lac(*write_preset(), "--sweep", "keep_buffer=false,true", "--jobs", 1)
    assert [any(folder.glob("checkpoint/replay-*")) for folder in folders()] == [False, True]
