"""Linear plants that show none of their equations."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box


class SetPoint(gymnasium.Env):
    """It starts near zero, and rests at (8, −2) under −0.4. Its state is in `unit`s."""

    max_episode_steps = 30
    action_space = Box(-50.0, 60.0, (1,))
    observation_space = Box(-np.inf, np.inf, (2,))
    a, b = np.array([[1.05, 0.2], [0.0, 0.9]]), np.array([[0.0], [0.5]])

    def __init__(self, unit=1.0):
        self.unit = unit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.unit * self.np_random.uniform(-1, 1, 2)
        return self.observe(), {}

    def step(self, action):
        self.state = self.a @ self.state + self.unit * self.b @ action
        cost = np.sum((self.state / self.unit - [8, -2]) ** 2) + 0.3 * (action[0] + 0.4) ** 2
        return self.observe(), -cost, False, False, {}

    def observe(self):
        return np.float32(self.state)


class HalfSeen(SetPoint):
    observation_space = Box(-np.inf, np.inf, (1,))

    def observe(self):
        return np.float32(self.state[:1])


class Unsteerable(SetPoint):
    a = np.diag([1.05, 0.9])
