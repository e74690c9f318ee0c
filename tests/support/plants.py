"""Small plants, loaded as a user's file is."""

import math
import os
import signal
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete


class Integrator(gymnasium.Env):
    """The action box is lopsided, so its centre drives the state away."""

    max_episode_steps = 20
    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1.0, 3.0, (1,))

    def __init__(self, gain=0.2, sign=1.0, wall=math.inf):
        self.gain, self.sign, self.wall = gain, sign, wall

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return self.observe(), {}

    def observe(self):
        return np.float32([self.x])

    def step(self, action):
        assert self.action_space.contains(action), action
        self.x += self.gain * float(action[0])
        return self.observe(), -self.sign * self.x**2, abs(self.x) > self.wall, False, {}


class Clock(Integrator):
    """Observes its step count and costs 1, whatever the action."""

    max_episode_steps = 4

    def reset(self, *, seed=None, options=None):
        self.x = 0
        return self.observe(), {}

    def step(self, action):
        self.x += 1
        info = {"limit_violation": self.x == 2, "is_success": self.x == 4}
        return self.observe(), -1.0, self.x >= self.wall, False, info


class Doomed(Integrator):
    """Goes wrong in the third step of the episode whose reset seed is `episode`."""

    def __init__(self, fault, episode):
        super().__init__()
        self.fault, self.episode = fault, episode

    def reset(self, *, seed=None, options=None):
        self.fuse = 3 if seed == self.episode else -1
        return super().reset(seed=seed)

    def step(self, action):
        obs, reward, *rest = super().step(action)
        self.fuse -= 1
        if self.fuse != 0:
            return obs, reward, *rest
        if self.fault == "exception":
            raise OverflowError("the rig broke")
        if self.fault == "segfault":
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.fault == "hang":
            print("hanging", flush=True)
            time.sleep(600)
        reward = {"cost": -math.inf, "negative": 2.5, "loss": -1e30}.get(self.fault, reward)
        return obs * np.nan if self.fault == "observation" else obs, reward, *rest


class KilledWhileWriting(Integrator):
    """With KILL_AT=NAME, dies halfway through the second write of a file whose name holds NAME."""

    writes = 0

    def __init__(self):
        super().__init__()
        if "KILL_AT" in os.environ and not hasattr(sys, "is_watched"):
            sys.is_watched = True
            sys.addaudithook(self.watch)

    def step(self, action):
        # Slow enough for several checkpoints on any machine.
        time.sleep(0.002 if "KILL_AT" in os.environ else 0)
        return super().step(action)

    def watch(self, event, arguments):
        if event == "os.rename" and os.environ["KILL_AT"] in Path(arguments[1]).name:
            self.writes += 1
            if self.writes == 2:
                os.truncate(arguments[0], Path(arguments[0]).stat().st_size // 2)
                os.kill(os.getpid(), signal.SIGKILL)


class Braked(Integrator):
    """Crawls while a file named `brake` is in the working directory."""

    def step(self, action):
        if Path("brake").exists():
            time.sleep(0.01)
        return super().step(action)


class Keyed(Integrator):
    observation_space = Dict(x=Box(-np.inf, np.inf, (1,)), extra=Box(-np.inf, np.inf, (2, 2)))

    def observe(self):
        return {"x": np.float32([self.x]), "extra": np.full((2, 2), 1000, np.float32)}


class Switched(Integrator):
    action_space = Discrete(2)


class Unbounded(Integrator):
    action_space = Box(-np.inf, np.inf, (1,))


class Endless(Integrator):
    max_episode_steps = None


class Unseeded(Integrator):
    def reset(self, *, seed=None, options=None):
        self.x = np.random.default_rng().uniform(-1, 1)
        return self.observe(), {}


class Configured(Integrator):
    def __init__(self, config):
        super().__init__(math.prod(config["gains"]), config["sign"])


class Sluggish(Integrator):
    """Once a file named `brake` exists, all instances step slowly, from the first one's turn on."""

    first = None

    def step(self, action):
        Sluggish.first = Sluggish.first or self
        if self is Sluggish.first and Path("brake").exists():
            Path("braking").touch()
        if Path("braking").exists():
            time.sleep(0.2)
        return super().step(action)


class Spinning(Integrator):
    """Hangs in a loop of Python, once a file named `brake` exists."""

    def step(self, action):
        while Path("brake").exists():
            Path("braking").touch()
            time.sleep(0.01)
        return super().step(action)
