from importlib.util import find_spec

import gymnasium
import pytest

import lac_envs  # noqa: F401

IDS = [name for name in gymnasium.registry if name.startswith("lac/")]
OF_THE_THESIS = ("CartPole", "GRN", "CompGRN", "FetchReach", "PandaReach", "PandaTrack")
#: The benchmarks for proofs are a family of their own, which test_benchmarks.py covers.
FURTHER = [name for name in IDS if name[4:-3] not in OF_THE_THESIS and "/Roa" not in name]
OF_PYBULLET = [name for name in IDS if "/Quad" in name or "Minitaur" in name]


def skip_if_missing(env_id):
    if env_id in OF_PYBULLET and not find_spec("pybullet"):
        pytest.skip("pybullet is not installed")


def make(env_id, **keywords):
    skip_if_missing(env_id)
    return gymnasium.make(env_id, **keywords).unwrapped
