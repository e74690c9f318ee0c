"""Run the real `lac` command, and look at what it leaves."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import tomli_w

from support.training import TINY, timeless

LAC = str(Path(sys.executable).with_name("lac"))
#: Settings with which a run outlasts any test.
ENDLESS = ("--set", "epochs=100000")


def lac(*arguments, status=0, prefix=(), **variables):
    command = [*prefix, LAC, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | variables
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(*arguments, **options):
    return json.loads(lac(*arguments, "--format", "json", **options).stdout)


def start(*arguments, **variables):
    """In a process group of its own, as a shell starts it."""
    return subprocess.Popen(
        [LAC, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env=os.environ | variables,
    )


def write_preset(path="tiny.toml", **changes):
    Path(path).write_text(tomli_w.dumps(TINY | changes))
    return "run", "--preset", path


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def folders(out="runs"):
    return sorted(Path(out).glob("*/*/seed-*"))


def epochs_written(folder):
    path = folder / "metrics.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def outcome(folder):
    """All that must be identical between two runs of one condition and seed."""
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return timeless(map(json.loads, lines)), (folder / "policy.safetensors").read_bytes()


def processes_in(directory):
    """Our trainers and launches that work in `directory`."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            # While a plant runs, the working directory is its mirror of the project.
            if "lac" in " ".join(process.cmdline()) and process.cwd().endswith(str(directory)):
                found.append(process)
    return [process for process in found if process.pid != os.getpid()]


def workers_in(directory):
    workers = []
    for process in processes_in(directory):
        with contextlib.suppress(psutil.Error):
            workers += [process] * ("lac_core.launch.worker" in process.cmdline())
    return workers
