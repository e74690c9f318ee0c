"""Runs whose trainer is on a host that shares files with this one, and no locks."""

import json
import os
import time
from pathlib import Path

import pytest

from lac_core.config.plan import make_plan
from lac_core.config.schema import validate
from lac_core.config.workload import Workload
from lac_core.launch import estimate
from lac_core.launch.prepare import prepare
from lac_core.store.status import last_launch
from support.commands import ENDLESS, epochs_written, folders, lac, rows, wait_for, write_preset

JOB = "../../../.lac/slurm/lac-job-1-2/3/lac-job-1-2.3"


def written_elsewhere(state, launch, age):
    lac(*write_preset())
    (folder,) = folders()
    claim = {"state": state, "launch": launch, "host": "far-away"}
    (folder / "status.json").write_text(json.dumps(claim))
    last_launch(folder).parent.mkdir(parents=True)
    last_launch(folder).touch()
    os.utime(last_launch(folder), (time.time() - age,) * 2)
    return folder


def with_squeue(script):
    Path("bin").mkdir(exist_ok=True)
    Path("bin/squeue").write_text(f"#!/bin/sh\n{script}\n")
    Path("bin/squeue").chmod(0o755)
    return {"PATH": str(Path("bin").absolute())}


def test_a_run_lives_while_its_launch_has_a_heartbeat_and_is_never_trained_twice():
    # A time ahead of ours, so that a slow machine cannot outlast the lease.
    folder = written_elsewhere("running", "../../../.lac/far-away/launch-1", age=-600)
    assert rows("ls")[0]["state"] == "running"
    assert "0 runs to train" in lac("resume", "--detach", "--no-slurm").stderr
    os.utime(last_launch(folder), (time.time() - 61,) * 2)
    assert rows("ls")[0]["state"] == "crashed"
    lac("resume", "--no-slurm")
    assert rows("ls")[0]["state"] == "done"


def test_a_launch_keeps_up_its_heartbeat():
    lac(*write_preset(), *ENDLESS, "--detach")
    wait_for(lambda: epochs_written(folders()[0]))
    launch = last_launch(folders()[0])
    os.utime(launch, (0, 0))
    wait_for(lambda: launch.stat().st_mtime > 0)
    lac("stop")


def test_slurm_has_the_last_word_on_a_job():
    folder = written_elsewhere("running", JOB, age=-600)
    for state, answer, expected in [
        ("running", "echo '3|7_3|RUNNING|None'", "running"),
        ("running", "echo '3|7_3|PENDING|BeginTime'", "queued"),
        ("running", "echo '2|7_2|RUNNING|None'", "crashed"),
        ("running", "exit 1", "running"),
        ("queued", "exit 1", "queued"),
        ("queued", "", "stopped"),
    ]:
        claim = json.loads((folder / "status.json").read_text()) | {"state": state}
        (folder / "status.json").write_text(json.dumps(claim))
        assert rows("ls", **with_squeue(answer))[0]["state"] == expected, (state, answer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--slurm",), "no sbatch here"),
        (("--partition", "gpu"), "Add --slurm"),
        (("--slurm", "--partition", "a\n#SBATCH -N9"), "control character"),
        (("--slurm", "--sbatch", "output=x"), "which lac sets"),
        (("--slurm", "--gpus", "1", "--device", "cpu"), "contradict"),
    ],
)
def test_a_request_that_cannot_be_submitted_creates_nothing(options, message):
    assert message in lac(*write_preset(), *options, status=2, **with_squeue("")).stderr
    assert not Path("runs").exists()


def test_a_gpu_takes_a_whole_grid_unless_its_memory_is_too_small(monkeypatch):
    run = prepare(make_plan("grn-alpha0.2"), "runs").runs[0]
    member = Workload(validate(run.settings), 8, 3).gpu_bytes
    monkeypatch.setattr(estimate, "_machine_bytes", lambda: 10**11)
    monkeypatch.setattr(estimate, "gpu_bytes", lambda: 8 * 10**10)
    assert estimate.largest_group(run, 1, "cuda") >= 75
    monkeypatch.setattr(estimate, "gpu_bytes", lambda: 2 * 10**9)
    assert 1 < estimate.largest_group(run, 1, "cuda") < 10**9 / member
