"""Plants with unusual spaces. Each refuses an action that lies outside its box."""

import copy

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

OBSERVATIONS = {
    "scalar": Box(-1, 1, ()),
    "discrete": Discrete(4, start=-1),
    "tuple": Tuple([Box(-1, 1, (2, 2), np.float64), MultiDiscrete([2, 3], start=[1, 5])]),
    "nested": Dict({"*/": Dict(gear=Discrete(3), on=MultiBinary(2)), "x": Box(-9, 9, (2,), int)}),
}
ACTIONS = {
    "scalar": Box(-1, 1, ()),
    "float64": Box(-0.1, 0.1, (2, 1), np.float64),
    "float16": Box(-0.3, 0.7, (2,), np.float16),
    "fixed": Box(np.array([-0.3, 0.1]), np.array([0.3, 0.1]), dtype=np.float64),
}


class Odd(gymnasium.Env):
    max_episode_steps = 5

    def __init__(self, observations, actions):
        self.observation_space = copy.deepcopy(OBSERVATIONS[observations])
        self.action_space = ACTIONS[actions]

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observation_space.sample(), -float(np.sum(action**2)), False, False, {}
