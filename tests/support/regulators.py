"""A mass that is pushed to the origin, as a Model and as black boxes."""

import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from lac_envs import Input, Model, State


class Cart(Model):
    max_episode_steps = 60
    integrator = "euler"
    states = (State("position", start=(-1, 1), weight=1), State("speed", start=(-1, 1)))
    inputs = (Input("force", limits=(-4, 4), weight=0.1),)
    dt: float = 0.1
    slope: float = 0.0

    def derivative(self, x, u):
        return x[1], u[0] - self.slope


class Elsewhere(Cart):
    """It can rest at its default target, and its own cost asks for another place."""

    def cost(self, x, u):
        return (x[0] - 0.5) ** 2


class Hasty(Cart):
    """Its force is dear, so that the cheapest loop is a slow one."""

    max_episode_steps = 100
    inputs = (Input("force", limits=(-4, 4), weight=30),)


class Walled(Cart):
    """LQR brakes too late for the wall, which its cost knows nothing of."""

    states = (
        State("position", start=(-0.8, 0.8), limits=(-1.2, 1.2), weight=1),
        State("speed", start=(-1.2, 1.2)),
    )
    inputs = (Input("force", limits=(-4, 4), weight=10),)


class Following(Cart):
    def reference(self, t):
        return {"position": np.sin(t)}


class Pendulum(Model):
    """Upright at 0, with too little torque to lift it."""

    dt = 0.05
    max_episode_steps = 200
    integrator = "euler"
    states = (
        State("angle", start=(-3.1, 3.1), angle=True, weight=1),
        State("speed", start=(-1, 1), limits=(-20, 20), weight=0.1),
    )
    inputs = (Input("torque", limits=(-2, 2), weight=0.01),)

    def derivative(self, x, u):
        return x[1], 12 * np.sin(x[0]) - 0.5 * x[1] + 3 * u[0]


class Sled(gymnasium.Env):
    """The cart in any units, and with `bonus` added to every reward."""

    max_episode_steps = 60
    observation_space = Box(-np.inf, np.inf, (2,))

    def __init__(self, length=1.0, force=1.0, price=1.0, bonus=0.0, wall=math.inf):
        self.length, self.force, self.price = length, force, price
        self.bonus, self.wall = bonus, wall
        self.action_space = Box(-4 * force, 4 * force, (1,))
        self.x = np.zeros(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x[:] = self.np_random.uniform(-1, 1, 2)
        return np.float32(self.length * self.x), {}

    def step(self, action):
        u = float(action[0]) / self.force
        self.x += 0.1 * np.array([self.x[1], u])
        reward = self.bonus - self.price * (self.x[0] ** 2 + 0.1 * u**2)
        return np.float32(self.length * self.x), reward, abs(self.x[0]) > self.wall, False, {}


class SharedSled(Sled):
    only_x = np.zeros(2)

    def __init__(self):
        super().__init__()
        self.x = self.only_x


class Errand(gymnasium.Env):
    """Each step costs 1 until x reaches 1, which at full speed takes at most five steps."""

    max_episode_steps = 60
    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1.0, 1.0, (1,))

    def __init__(self, prize=0.0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(0, 0.9)
        return np.float32([self.x]), {}

    def step(self, action):
        self.x += 0.2 * float(action[0])
        arrived = self.x >= 1
        info = {"is_success": arrived}
        return np.float32([self.x]), self.prize * arrived - 1, arrived, False, info
