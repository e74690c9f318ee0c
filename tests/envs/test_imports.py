import os
import subprocess
import sys

import pytest

ANALYTIC = """
import sys, gymnasium, lac_envs
for name in ("CartPole", "GRN", "CompGRN"):
    gymnasium.make(f"lac/{name}-v0").reset(seed=0)
loaded = {"mujoco", "torch", "lac_core"} & set(sys.modules)
assert not loaded, loaded
"""

HEADLESS = """
import os, gymnasium
backend = os.environ["MUJOCO_GL"]
env = gymnasium.make("lac_envs:lac/FetchReach-v0")
env.reset(seed=0)
env.step(env.action_space.sample())
assert os.environ["MUJOCO_GL"] == backend
"""


def assert_runs_silently(script, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=inherited | variables,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert list(folder.iterdir()) == []


def test_the_analytic_plants_load_no_simulator(tmp_path):
    assert_runs_silently(ANALYTIC, tmp_path)


@pytest.mark.parametrize("backend", ["", "osmesa", "nonsense"])
def test_fetch_needs_no_display_or_graphics_backend(tmp_path, backend):
    assert_runs_silently(HEADLESS, tmp_path, MUJOCO_GL=backend)
