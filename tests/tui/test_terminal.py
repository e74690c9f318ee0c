"""The real program in a real pseudo-terminal."""

import base64
import re
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import psutil
import pytest

from lac_core.store.run import open_runs
from lac_core.store.status import State, read_status
from tui.recorded import TINY, give_policy, record
from tui.terminal import PATIENCE_SECONDS, Terminal

HELD_PLANT = """
import pathlib, time
import gymnasium, numpy as np

HERE = pathlib.Path({here!r})

class Plant(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {{}}

    def step(self, action):
        # Once it is launched, training waits for the test.
        while (HERE / "hold").exists() and any(HERE.glob("runs/*/*/seed-1")):
            time.sleep(0.05)
        return np.array(action, np.float32), -1 - float(action[0]) ** 2, False, False, {{}}
"""
LEAVE_ALTERNATE_SCREEN, SHOW_CURSOR, MOUSE_OFF = b"\x1b[?1049l", b"\x1b[?25h", b"\x1b[?1000l"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_launch_hang_up_reattach_and_find_the_run_done(root):
    Path("plant.py").write_text(HELD_PLANT.format(here=str(Path.cwd())))
    Path("held.toml").write_text(f'env = "plant.py:Plant"{TINY}')
    Path("hold").touch()
    try:
        with Terminal() as terminal:
            terminal.wait_for("No runs in runs/ yet")
            terminal.child.send("nheld.toml\r\r")
            terminal.wait_for("Launch 1 run?")
            terminal.child.send("y")
            terminal.wait_for("1 running")
            terminal.hang_up()
            wait_until(lambda: not terminal.child.isalive())
        (run,), _ = open_runs([root])
        assert read_status(run.path).state is State.RUNNING
    finally:
        Path("hold").unlink()
    wait_until(lambda: not read_status(run.path).state.live)
    with Terminal() as terminal:
        terminal.wait_for("1 done")
        terminal.wait_for("3/3")
        terminal.child.send("l")
        terminal.wait_for("epoch 1")
        terminal.child.send("q")
        assert terminal.exit_status() == 0


def test_it_and_its_player_end_on_a_hang_up_even_if_sighup_is_ignored(root):
    give_policy(*record(root, "cartpole-alpha0.1", "1"))
    with Terminal(ignore_sighup=True) as terminal:
        terminal.wait_for("1 done")
        terminal.child.send("4")
        terminal.wait_for("playing")
        (player,) = psutil.Process(terminal.child.pid).children()
        terminal.hang_up()
        wait_until(lambda: not terminal.child.isalive())
    wait_until(lambda: not player.is_running() or player.status() == psutil.STATUS_ZOMBIE)


def test_sigterm_restores_the_terminal(root):
    with Terminal() as terminal:
        terminal.wait_for("No runs")
        assert not terminal.child.getecho()
        terminal.child.send("?")
        terminal.wait_for("esc close")
        before = len(terminal.received)
        terminal.child.kill(signal.SIGTERM)
        assert terminal.exit_status() == 128 + signal.SIGTERM
        local_modes = termios.tcgetattr(terminal.child.child_fd)[3]
    assert local_modes & termios.ECHO and local_modes & termios.ICANON
    for code in (LEAVE_ALTERNATE_SCREEN, SHOW_CURSOR, MOUSE_OFF):
        assert code in terminal.received[before:]


@pytest.mark.parametrize(
    ("env", "background", "codes"),
    [
        ({"NO_COLOR": "1"}, "default", set()),
        ({}, "121212", {b"5"}),
        ({"COLORFGBG": "0;15", "COLORTERM": "truecolor"}, "ffffff", {b"2"}),
    ],
    ids=["no colour", "256 colours", "light"],
)
def test_colours_suit_the_terminal(root, env, background, codes):
    record(root, "grn-alpha0.2")
    with Terminal(env=env) as terminal:
        terminal.wait_for("mean, 95 %")
        cell = terminal.screen.buffer[3][4]
    assert cell.data == "s" and cell.bg == background
    assert cell.fg != cell.bg or background == "default"
    assert set(re.findall(rb"[\[;][34]8;([25]);", terminal.received)) == codes


def test_no_page_loads_torch_or_mujoco_and_copying_uses_osc_52(root):
    give_policy(*record(root, "cartpole-alpha0.1", "1"))
    script = (
        "import atexit, sys; from lac_tui.main import main;"
        "atexit.register(lambda: open('modules', 'w').write(' '.join(sys.modules))); main()"
    )
    with Terminal("-c", script, command=sys.executable) as terminal:
        terminal.wait_for("1 done")
        for keys, text in (("2", "lac run"), ("4", "playing"), ("5", "audit"), ("3x", "Export")):
            terminal.child.send(keys)
            terminal.wait_for(text)
        terminal.child.send("\x1b[B\x19")
        terminal.wait_for("clipboard. ")
        terminal.child.send("q")
        assert terminal.exit_status() == 0
    copied = re.search(rb"\x1b]52;c;([^\a]+)\a", terminal.received)[1]
    assert base64.b64decode(copied).startswith(b"env,algo,alpha3,")
    modules = set(Path("modules").read_text().split())
    assert "lac_tui.screens.replay" in modules and not modules & {"torch", "mujoco", "numba"}


@pytest.mark.parametrize(
    ("folder", "remedy"), [("runs", "ssh -t"), (sys.executable, "is a file")], ids=["pipe", "file"]
)
def test_bad_usage_is_explained(folder, remedy):
    command = [Path(sys.executable).with_name("lac-tui"), folder]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2 and remedy in done.stderr and "Traceback" not in done.stderr
