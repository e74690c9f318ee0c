import os
import signal
import subprocess
import sys

import pexpect
import pytest

from lac_core.store.status import read_status
from lac_core.training.streams import Purpose, episode_seed
from support.commands import (
    ENDLESS,
    LAC,
    epochs_written,
    folders,
    lac,
    processes_in,
    rows,
    start,
    wait_for,
    workers_in,
    write_preset,
)
from support.training import PLANTS

TWENTY_LAUNCHES = """
import multiprocessing
from lac_core.config.plan import make_plan
from lac_core.launch.launch import Launch
from lac_core.launch.prepare import prepare

def launch():
    barrier.wait()
    Launch.of(prepared).detach()

prepared = prepare(make_plan("tiny.toml", seeds="1:4"), "runs")
context = multiprocessing.get_context("fork")
barrier = context.Barrier(20)
processes = [context.Process(target=launch) for _ in range(20)]
for process in processes:
    process.start()
for process in processes:
    process.join()
    assert process.exitcode == 0
"""


@pytest.fixture
def one_core():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def states():
    return [str(read_status(folder).state) for folder in folders()]


def is_training():
    return any(map(epochs_written, folders()))


def test_detached_runs_outlive_the_terminal_and_ls_stays_truthful(tmp_path):
    command = [LAC, *write_preset(), *ENDLESS, "--sweep", "batch_size=8,9", "--jobs=1", "--detach"]
    shell = pexpect.spawn("sh", ["-c", '"$@"; sleep 600', "sh", *command])
    shell.expect("Watch with", timeout=120)
    shell.close(force=True)
    wait_for(lambda: rows("ls")[0]["seconds_left"])
    running, queued = rows("ls")
    assert (running["state"], queued["state"]) == ("running", "queued")
    assert running["progress"] > queued["progress"] == 0
    assert "1 running, 1 queued; about" in lac("ls").stderr

    # Everything dies at once, as in a reboot.
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes_in(tmp_path):
            process.send_signal(number)
    wait_for(lambda: not {"running", "queued"} & set(states()))
    assert [row["state"] for row in rows("ls")] == ["crashed", "crashed"]


def test_launches_wait_for_a_core_in_order_and_stop_frees_it(tmp_path, one_core):
    command = write_preset(epochs=100_000)
    for seed in (1, 2, 3):
        lac(*command, "--seeds", seed, "--detach")
        wait_for(lambda: len(list(tmp_path.glob("runs/.lac/*/ticket-*"))) == seed - 1)  # noqa: B023
    wait_for(is_training)
    assert states() == ["running", "queued", "queued"]
    assert len(workers_in(tmp_path)) == 1

    lac("stop", folders()[0])
    assert (folders()[0] / "checkpoint" / "state.safetensors").exists()
    wait_for(lambda: "running" in states())
    assert states() == ["stopped", "running", "queued"]
    assert "Stopped 2 runs" in lac("stop").stderr
    assert states() == ["stopped"] * 3
    wait_for(lambda: not processes_in(tmp_path))


def test_ctrl_c_on_a_terminal_checkpoints_and_leaves_no_orphan(tmp_path):
    command = [*write_preset("[bold]x.toml"), *ENDLESS, "--seeds=5,6", "--jobs=1"]
    terminal = pexpect.spawn(
        LAC, command, encoding="utf-8", timeout=120, env=os.environ | {"TERM": "xterm"}
    )
    terminal.expect(r"cost.*λ.*left")
    terminal.expect(r"\[bold\]x[^\n]*running[^\n]* [1-9]\d*/100000 +[\d.]+ +[\d.]+ +\d+ (h|min)")
    terminal.sendintr()
    terminal.expect("Stopped and checkpointed")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 130
    assert states() == ["stopped"] * 2
    assert all((folder / "checkpoint" / "state.safetensors").exists() for folder in folders())
    assert not processes_in(tmp_path)


def test_a_worker_whose_launch_is_killed_checkpoints_and_exits(tmp_path):
    process = start(*write_preset(), *ENDLESS)
    wait_for(is_training)
    process.kill()
    process.communicate()
    wait_for(lambda: not processes_in(tmp_path))
    assert states() == ["stopped"]


def test_stop_ends_a_plant_that_hangs(tmp_path):
    keywords = {"fault": "hang", "episode": episode_seed(1, Purpose.TRAINING_EPISODE, 0)}
    lac(*write_preset(env=f"{PLANTS}:Doomed", env_kwargs=keywords), "--detach")
    log = folders()[0] / "log.txt"
    wait_for(lambda: log.exists() and "hanging" in log.read_text())
    lac("stop")
    wait_for(lambda: not processes_in(tmp_path) and states() == ["stopped"])


def test_twenty_launches_at_once_train_each_run_once(tmp_path):
    write_preset()
    subprocess.run([sys.executable, "-c", TWENTY_LAUNCHES], check=True, timeout=120)
    wait_for(lambda: not processes_in(tmp_path))
    assert states() == ["done"] * 4
    for folder in folders():
        assert (folder / "log.txt").read_text().count("Training from") == 1
        assert epochs_written(folder) == 3
