"""The Replay page, with real plants in a real child process."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import psutil

import lac_envs  # noqa: F401
from lac_tui.widgets.scene import SceneView
from tui.recorded import give_policy, interrupt, record, record_tried
from tui.user import CURVE, LARGE, opened

PLANT = """
import os, gymnasium, numpy as np

class Plant(gymnasium.Env):
    max_episode_steps = 250
    observation_space = gymnasium.spaces.Box(-9, 9, (4,))
    action_space = gymnasium.spaces.Box(-20, 20, (1,))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(4, np.float32), {}

    def step(self, action):
        print("chatter")
        if abs(action[0]) == 20 and os.environ.get("BRITTLE"):
            raise ValueError("[bold]the spring broke")
        return np.zeros(4, np.float32), -1.0, False, False, {}
"""


async def paused_at_the_start(user):
    await user.press("4")
    await user.sees("playing")
    await user.press("space", "r")
    await user.sees("paused", "step 0/")


def players():
    children = psutil.Process().children()
    return [c for c in children if c.status() != "zombie" and "player" in " ".join(c.cmdline())]


async def test_the_cart_pole_steps_is_kicked_and_recovers(root):
    for run in record(root, "cartpole-alpha0.1", "1:2"):
        give_policy(run)
    async with opened(root) as user:
        await paused_at_the_start(user)
        page = user.app.screen
        await user.press("full_stop", "full_stop", "right")
        await user.sees("step 3/250", "kick at 3", "L(s)", "action", CURVE)
        before, after = (frame.lyapunov for frame in page.frames[2:])
        assert after > 2 * before
        await user.press("plus", "plus", "plus", "space")
        await user.until(lambda: page.frames[-1].ending)
        assert page.frames[-1].ending == "finished" and page.frames[-1].lyapunov < after / 10
        await user.press("s")
        await user.sees("seed 2", "playing")
        assert len(players()) == 1
        await user.press("escape")
        await user.until(lambda: not players())


async def test_a_plant_without_a_drawing_shows_its_signal_against_the_reference(root):
    run = record_tried(root, "lac/GRN-v0")
    give_policy(run, np.zeros((8, 3)))
    async with opened(root) as user:
        await user.press("4")
        await user.sees("tracking ━ reference ━ p1", CURVE, re.compile(r"step [1-9]\d/"))


async def test_the_panda_is_drawn_with_target_and_trail_and_a_kick_pushes_it(root):
    env = gymnasium.make("lac/PandaReach-v0")
    run = record_tried(root, "lac/PandaReach-v0")
    give_policy(run, np.zeros((*env.observation_space.shape, *env.action_space.shape)))

    async def tip_after(key):
        await user.press("r")
        await user.sees("step 0/")
        await user.press(key, *["full_stop"] * 4)
        await user.sees("step 5/")
        lines = dict(user.app.screen.query_one(SceneView).scene["lines"])
        assert {"body", "target", "trail"} <= lines.keys()
        return lines["trail"][-1][0]

    async with opened(root, LARGE) as user:
        await paused_at_the_start(user)
        left, still, right = [await tip_after(key) for key in ("left", "full_stop", "right")]
        assert left + 0.005 < still < right - 0.005


async def test_a_users_plant_runs_only_after_enter_and_its_error_is_shown(root, monkeypatch):
    Path("plant.py").write_text(PLANT)
    give_policy(record_tried(root, "plant.py:Plant"))
    monkeypatch.setenv("BRITTLE", "yes")
    async with opened(root) as user:
        await user.press("4")
        await user.sees("Playing runs the code of plant.py:Plant")
        assert not players()
        await user.press("enter")
        await user.sees("playing", "observation")
        await user.press("right")
        await user.sees("[bold]the spring broke", "Enter tries again")


async def test_a_run_without_a_policy_plays_once_it_has_one(root):
    (run,) = record(root, "cartpole-alpha0.1", "1")
    interrupt(run, 1)
    async with opened(root) as user:
        await user.press("4")
        await user.sees("has no policy yet")
        give_policy(run)
        interrupt(run, 2)
        await user.sees("playing")
