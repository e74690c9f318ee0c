import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

ANALYTIC = """
import sys, gymnasium, lac_envs
assert lac_envs.REVISIONS and "pydantic" not in sys.modules
for name in ("CartPole", "GRN", "CompGRN", "CartPoleTracking", "Ex3EKF"):
    gymnasium.make(f"lac/{name}-v0").reset(seed=0)
loaded = {"mujoco", "pybullet", "torch", "scipy", "lac_core"} & set(sys.modules)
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

SECOND_ENGINE = """
import sys, gymnasium
gymnasium.make("lac_envs:lac/PandaReach-v0").reset(seed=0)
assert "pybullet" not in sys.modules
env = gymnasium.make("lac/PandaReach-v0", engine="pybullet")
env.reset(seed=0)
env.step(env.action_space.sample())
"""

EVERY_ENVIRONMENT = """
import gymnasium, lac_envs
for name in [name for name in gymnasium.registry if name.startswith("lac/")]:
    env = gymnasium.make(name)
    env.reset(seed=0)
    env.step(env.action_space.sample())
    env.close()
"""

LISTED_WITHOUT_PYBULLET = """
import sys
sys.modules["pybullet"] = None
from lac_core.plants.catalogue import built_in_envs
rows = {row["env"]: row for row in built_in_envs()}
assert "pip install pybullet" in rows["lac/Minitaur-v0"]["description"]
assert rows["lac/Hopper-v0"]["observations"] == 13
"""

NO_SECOND_ENGINE = """
import sys, gymnasium
sys.modules["pybullet"] = None
try:
    gymnasium.make("lac_envs:lac/PandaReach-v0", engine="pybullet")
except ImportError as error:
    sys.exit("pip install pybullet" not in str(error))
sys.exit("no error")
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


@pytest.mark.skipif(not find_spec("pybullet"), reason="pybullet is not installed")
def test_pybullet_is_loaded_on_request_and_without_its_banner(tmp_path):
    assert_runs_silently(SECOND_ENGINE, tmp_path)


@pytest.mark.skipif(not find_spec("pybullet"), reason="pybullet is not installed")
def test_no_environment_prints_or_leaves_a_file(tmp_path):
    assert_runs_silently(EVERY_ENVIRONMENT, tmp_path)


@pytest.mark.parametrize(
    "script", [NO_SECOND_ENGINE, LISTED_WITHOUT_PYBULLET], ids=["made", "list"]
)
def test_a_missing_pybullet_is_explained(tmp_path, script):
    assert_runs_silently(script, tmp_path)
