"""Plants that end their episodes, or share their state, in the ways that users' do."""

import random

import gymnasium
import numpy as np
from gymnasium.spaces import Box


class Slider(gymnasium.Env):
    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1.0, 1.0, (1,))

    def __init__(self, limit=20, clock=0, goal=False, wall=np.inf, **more):
        self.max_episode_steps = np.int64(limit) or None
        self.max_cost = np.float32(more.get("price", np.inf))
        self.clock, self.goal, self.wall, self.more = clock, goal, wall, more

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = self.more.get("start", self.np_random.uniform(0.5, 1.0)), 0
        return np.float32([self.x]), {}

    def step(self, action):
        self.x = self.more.get("growth", 1) * self.x + 0.1 * float(action[0])
        self.steps += 1
        there = np.bool_(self.goal and abs(self.x) < 0.1)
        info = {self.more["key"]: there} if "key" in self.more else {}
        ended = there or self.steps == self.clock or abs(self.x) > self.wall
        return np.float32([self.x]), -abs(self.x), ended, False, info | self.more.get("extra", {})


class Spring(gymnasium.Env):
    """Too stiff for its time step."""

    max_episode_steps = 20
    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1.0, 1.0, (1,))

    def __init__(self, stiffness=50000, resets_data=True):
        import mujoco

        joint = f'<joint type="slide" axis="1 0 0" stiffness="{stiffness}"/>'
        body = f'<worldbody><body>{joint}<geom size="0.1" mass="1"/></body></worldbody>'
        self.model = mujoco.MjModel.from_xml_string(
            f'<mujoco><option timestep="0.05"/>{body}</mujoco>'
        )
        self.mujoco, self.data, self.resets_data = mujoco, mujoco.MjData(self.model), resets_data

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.resets_data:
            self.mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[0], self.data.qvel[0] = self.np_random.uniform(0.5, 1), 0
        return np.float32(self.data.qpos), {}

    def step(self, action):
        self.mujoco.mj_step(self.model, self.data, nstep=5)
        return np.float32(self.data.qpos), -min(self.data.qpos[0] ** 2, 1), False, False, {}


SIMULATOR = {"x": 0.0, "bodies": 0}


class Sharing(gymnasium.Env):
    """Its instances share one simulator, or one of the global generators, or nothing."""

    max_episode_steps = 10
    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1.0, 1.0, (1,))

    def __init__(self, what):
        self.what = what
        self.world = SIMULATOR if what == "simulator" else {"bodies": 0}
        self.world["bodies"] += 1

    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)
        random.seed(seed)
        self.world["x"] = np.random.uniform(-1, 1)
        return np.float32([self.world["x"]]), {}

    def step(self, action):
        draw = {"numpy": np.random.rand, "random": random.random}.get(self.what, lambda: 0.0)
        self.world["x"] += 0.3 * float(action[0]) / self.world["bodies"] + 0.1 * draw()
        return np.float32([self.world["x"]]), -(self.world["x"] ** 2), False, False, {"me": draw}
