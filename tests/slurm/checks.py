"""Against a real SLURM, so not a part of `make test`: run `make test-slurm`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import (
    epochs_written,
    folders,
    lac,
    outcome,
    processes_in,
    rows,
    wait_for,
    write_preset,
)
from support.training import PLANTS

#: `lac ls` on a filesystem that keeps each host's locks to itself.
BLIND_LS = """
import lac_core.store.files as files
files.is_held = lambda path: False
from lac_core.cli.app import main
main()
"""


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def queue():
    return slurm("squeue", "--array", "--noheader", "--format=%i").split()


def states():
    return [row["state"] for row in rows("ls")]


def blind_states():
    return [
        row["state"] for row in json.loads(slurm(sys.executable, "-c", BLIND_LS, "ls", "-fjson"))
    ]


def occupy(seconds):
    command = "sbatch", "--parsable", "--partition=urgent", "--cpus-per-task=2"
    return slurm(*command, f"--wrap=sleep {seconds}")


def under_way(*options):
    """Submit two seeds as one job that crawls until the brake is off."""
    Path("brake").touch()
    command = *write_preset(env=f"{PLANTS}:Braked", epochs=300), "--seeds", "1,2"
    lac(*command, "--slurm", "--cpus", "2", "--detach", *options)
    wait_for(lambda: all(map(epochs_written, folders())))
    return command


def starts():
    """The steps that each run began from."""
    logs = [(folder / "log.txt").read_text() for folder in folders()]
    return [[part.split()[0] for part in log.split("Training from step ")[1:]] for log in logs]


def assert_ends_as_if_uninterrupted(command):
    Path("brake").unlink()
    lac("resume")
    lac(*command, "--out", "plain")
    assert list(map(outcome, folders())) == list(map(outcome, folders("plain")))
    for folder in folders():
        assert " on login " not in (folder / "log.txt").read_text()


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    assert "LAC_TEST_CLUSTER" in os.environ, "these cancel every job: use `make test-slurm`"
    monkeypatch.chdir(tmp_path)
    yield
    slurm("scancel", "--me")
    wait_for(lambda: not queue())


def test_an_array_writes_the_same_runs_and_text_stays_text():
    out = "my 'runs' #1 $(touch pwned) \"é\"; x"
    command = *write_preset(), "--seeds", "1:3"
    blocker = occupy(60)
    said = lac(*command, "--out", out, "--slurm", "--memory", "1G", "--time", "5", "--detach")
    asked = slurm("squeue", "-rh", "--partition=usual", "--format=%F %m %l %c").splitlines()
    array = asked[0].split()[0]
    assert asked == [f"{array} 1G 5:00 1"] * 3 and f"SLURM job {array}" in said.stderr
    assert {row["state"] for row in rows("ls", out)} == {"queued"}
    assert "waits" in wait_for(lambda: rows("ls", out)[-1]["cause"])
    slurm("scancel", blocker)
    assert rows(*command, "--out", out, "--slurm") == rows(*command)
    assert list(map(outcome, folders(out))) == list(map(outcome, folders()))
    assert " on node " in (folders(out)[0] / "log.txt").read_text()
    assert not list(Path().rglob("pwned"))


@pytest.mark.parametrize("partition", ["usual", "graceful"])
def test_a_preempted_job_checkpoints_and_requeues(partition):
    command = under_way("--partition", partition)
    assert states() == blind_states() == ["running"] * 2
    blocker = occupy(120)
    wait_for(lambda: slurm("squeue", "-h", "-j", blocker, "-o%T") == "RUNNING")
    assert states() == ["queued"] * 2
    slurm("scancel", blocker)
    wait_for(lambda: all(len(steps) == 2 for steps in starts()))
    assert all(steps[1] != "0" for steps in starts())
    assert_ends_as_if_uninterrupted(command)


def test_a_job_at_its_time_limit_checkpoints_and_requeues():
    command = under_way("--time", "1")
    wait_for(lambda: all(len(steps) >= 2 for steps in starts()), 180)
    assert all(steps[1] != "0" for steps in starts())
    assert_ends_as_if_uninterrupted(command)


def test_a_cancelled_job_leaves_stopped_runs_that_resume_on_the_cluster():
    command = under_way("--memory", "3G")
    slurm("scancel", *queue())
    wait_for(lambda: not queue())
    assert states() == ["stopped"] * 2
    assert all((folder / "checkpoint").exists() for folder in folders())
    lac("resume", "--detach")
    assert slurm("squeue", "-h", "--format=%m %c") == "3G 2"
    assert_ends_as_if_uninterrupted(command)


def test_a_killed_job_leaves_crashed_runs():
    command = under_way()
    for process in processes_in(Path.cwd()):
        if "python" in process.name():
            process.kill()
    wait_for(lambda: not queue())
    assert states() == ["crashed"] * 2
    assert_ends_as_if_uninterrupted(command)


def test_stop_ends_running_and_waiting_jobs():
    under_way()
    lac("run", "--preset", "tiny.toml", "--seeds", "3", "--slurm", "--detach")
    assert states() == ["running", "running", "queued"]
    lac("stop")
    assert states() == ["stopped"] * 3
    wait_for(lambda: not queue(), 20)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--partition", "moon"), "Invalid partition name"),
        (("--time", "9:00:00"), "time limit is invalid"),
        (("--memory", "900G"), "Memory specification can not be satisfied"),
        (("--gpus", "1"), "generic resource"),
    ],
)
def test_a_refusal_gives_slurms_reason_and_leaves_no_run(options, reason):
    assert reason in lac(*write_preset(), "--slurm", *options, status=2).stderr
    assert not folders()


def test_a_study_runs_its_trials_as_jobs():
    write_preset()
    Path("space.toml").write_text("lr_actor = { low = 1e-4, high = 1e-2, log = true }")
    study = "--preset", "tiny.toml", "--space", "space.toml", "--trials", "3", "--at-once", "2"
    assert rows("tune", *study, "--slurm", "--jobs", "2")[0]["state"] == "winner"
    assert all(" on node " in (folder / "log.txt").read_text() for folder in folders())
