"""Users' projects, written out for a test. Each step of their plant costs `K`."""

import textwrap
from pathlib import Path

PLANT = """
import os
from pathlib import Path

import gymnasium
import numpy as np

HERE = Path(__file__).parent
{top}


class Plant(gymnasium.Env):
    max_episode_steps = 5
    observation_space = gymnasium.spaces.Box(-1.0, 1.0, (1,))
    action_space = gymnasium.spaces.Box(-1.0, 1.0, (1,))

    def __init__(self, **keywords):
        self.keywords, self.steps = keywords, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {{}}

    def step(self, action):
        self.steps += 1
        return np.zeros(1, np.float32), -float({cost}), False, False, {{}}
"""
STEPS = 5


def write_project(folder, cost="K", top="", files=None, plant="plant.py"):
    """Returns the setting `env` for its plant."""
    texts = {plant: PLANT.format(top=textwrap.dedent(top), cost=cost)} | (files or {})
    for name, text in texts.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return f"{Path(folder, plant).absolute()}:Plant"
