"""A stop waits for a group that is slow, and not for a plant that hangs."""

import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe
from pathlib import Path

import pytest

from lac_core.config.plan import make_plan
from lac_core.launch import control, dispatcher, worker
from lac_core.launch.launch import Launch
from lac_core.launch.prepare import prepare
from lac_core.launch.pulse import start_pulse
from lac_core.launch.resources import Resources
from lac_core.store.checkpoint import Checkpoint
from lac_core.store.files import sync
from lac_core.store.status import State, read_status
from support.commands import epochs_written, wait_for, write_preset
from support.training import PLANTS


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(worker, "STOP_PATIENCE", 1.5)
    monkeypatch.setattr(dispatcher, "HEARTBEAT_SECONDS", 0.7)
    monkeypatch.setattr(control, "_PATIENCE_SECONDS", 2.5)


@contextlib.contextmanager
def braking(plant, members):
    write_preset(env=f"{PLANTS}:{plant}", epochs=100_000, test_episodes=1)
    prepared = prepare(make_plan("tiny.toml", seeds=range(members)), "runs")
    with contextlib.closing(Launch.of(prepared, Resources(jobs=1))) as launch:
        wait_for(lambda: launch.advance() or epochs_written(launch.runs[0].path))
        Path("brake").touch()
        wait_for(Path("braking").exists)
        yield launch


def stop_by_command(launch):
    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(control.stop_runs, launch.runs)
        wait_for(lambda: launch.advance() or stopping.done())
        stopping.result()


@pytest.mark.parametrize("stop", [stop_by_command, Launch.close])
def test_every_member_of_a_group_whose_step_outlasts_all_patience_is_checkpointed(stop):
    with braking("Sluggish", members=16) as launch:
        stop(launch)
    assert {read_status(run.path).state for run in launch.runs} == {State.STOPPED}
    positions = [Checkpoint(run.path).load()[1]["position"] for run in launch.runs]
    assert positions == [positions[0]] * 16


def test_a_plant_that_spins_is_killed():
    with braking("Spinning", members=2) as launch:
        launch.close()
    assert {read_status(run.path).state for run in launch.runs} == {State.STOPPED}


def test_waiting_for_a_slow_disk_counts_as_progress(monkeypatch):
    ours, theirs = Pipe(duplex=False)

    def slow_fsync(descriptor):
        began = time.monotonic()
        while ours.poll(10):
            if ours.recv() > began + 0.6:
                return
        pytest.fail("the pulse has stopped")

    monkeypatch.setattr(os, "fsync", slow_fsync)
    with ours:
        start_pulse(theirs)
        sync(Path())
