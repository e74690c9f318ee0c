"""The player's episodes are the environment's own."""

import contextlib
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401
from lac_core import load_policy
from lac_core.errors import RunError
from lac_core.evidence.playback import Playback
from tui.recorded import give_policy, record, record_tried


def test_frames_follow_a_plain_gymnasium_loop(root):
    (run,) = record(root, "cartpole-alpha0.1", "1")
    give_policy(run)
    with contextlib.closing(Playback(run)) as playback:
        playback.reset(7)
        frames = playback.step(1000).frames
        assert playback.step(1).frames == playback.kick(1).frames == []
    env, policy = gymnasium.make("lac/CartPole-v0"), load_policy(run)
    obs, _ = env.reset(seed=7)
    for frame in frames:
        obs, reward, _, timed_out, _ = env.step(policy(obs))
        assert (frame.cost, frame.lyapunov) == pytest.approx((-reward, np.sum(obs**2)), rel=1e-3)
    assert timed_out and [frame.ending for frame in frames[-2:]] == ["", "finished"]


def test_a_plant_that_ends_its_process_is_reported_with_its_last_words(root, monkeypatch):
    Path("plant.py").write_text(
        "import os\nfrom lac_envs.analytic.grn import GRN\n"
        "if 'EXPIRED' in os.environ:\n    print('no licence', flush=True)\n    os._exit(3)"
    )
    run = record_tried(root, "plant.py:GRN", max_episode_steps=20)
    monkeypatch.setenv("EXPIRED", "yes")
    give_policy(run)
    with contextlib.closing(Playback(run)) as playback, pytest.raises(RunError, match="no licence"):
        playback.reset(1)
