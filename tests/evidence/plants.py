"""Plants as a user might write them, whose answers are known."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

A = np.array([[1.05, 0.2], [0.0, 0.9]])
B = np.array([[0.0], [0.5]])


class Linear(gymnasium.Env):
    """x′ = Ax + Bu + noise, at a cost of |x′|²."""

    max_episode_steps = 60
    action_space = Box(-1000.0, 1000.0, (1,))
    observation_space = Box(-np.inf, np.inf, (2,))

    def __init__(self, noise=0.0, wall=np.inf, drift=0.0):
        self.noise, self.wall, self.drift = noise, wall, drift

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1, 1, 2)
        if options:
            self.state = np.array(options["state"])
        return self.observe(), {}

    def step(self, action):
        self.state = A @ self.state + B @ action + [0, self.drift]
        if self.noise:
            self.state += self.noise * self.np_random.standard_normal(2)
        cost = self.state @ self.state
        return self.observe(), -cost, abs(self.state[0]) > self.wall, False, {}

    def observe(self):
        return self.state.astype(np.float32)


class Assignable(Linear):
    """Like Gymnasium's classic plants: reset takes no state, and observations are not it."""

    observation_space = Dict({"a": Box(-np.inf, np.inf, (1,)), "b": Box(-np.inf, np.inf, (1,))})

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)

    def observe(self):
        return {"a": 2 * self.state[:1], "b": 2 * self.state[1:]}


class Scripted(gymnasium.Env):
    """Step k costs `start` × `rate`ᵏ + `floor`, and its error is (3k, 4k), whatever is done."""

    max_episode_steps = 40
    action_space = Box(-2.0, 2.0, (2,))
    observation_space = Box(-np.inf, np.inf, (1,))

    def __init__(self, start=1.0, rate=0.5, floor=0.0, creep=0.0, ending="", share=1.0):
        self.start, self.rate, self.floor, self.creep = start, rate, floor, creep
        self.ending, self.share = ending, share

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.draw = 0, self.np_random.random()
        return np.array([self.draw - 0.5], np.float32), {}

    def step(self, action):
        k, self.steps = self.steps, self.steps + 1
        ending = self.ending if k == 4 and self.draw < self.share else ""
        if ending == "raise":
            raise OverflowError("the valve burst")
        if ending == "print":
            print("chatter")
        cost = self.start * self.rate**k + self.floor + self.creep * 1.1**k
        info = {
            "reference_error": np.array([3.0, 4.0]) * k,
            "limit_violation": ending == "violation",
            "is_success": ending == "success",
        }
        obs = np.array([np.nan if ending == "garble" else self.draw - 0.5], np.float32)
        return obs, -cost, ending in ("fail", "success"), ending == "timeout", info


class Replayed(Scripted):
    """Step k costs `costs[k]`."""

    def __init__(self, costs=(1.0,) * 40):
        super().__init__()
        self.costs = costs

    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, -self.costs[self.steps - 1], *rest


class SelfTimed(Scripted):
    max_episode_steps = None

    def step(self, action):
        obs, reward, terminated, _, info = super().step(action)
        return obs, reward, terminated, self.steps == 30, info


class Careless(Linear):
    def __init__(self, **keywords):
        super().__init__(drift=keywords.get("drift", 0.0))
