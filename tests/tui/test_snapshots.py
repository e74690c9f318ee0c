"""Every page at both sizes, against the text in snapshots/. UPDATE_SNAPSHOTS=1 rewrites that."""

import asyncio
import contextlib
import os
from pathlib import Path

import pytest

from lac_core.store.status import State
from lac_tui import form
from lac_tui.background import Command, Outcome
from tui.recorded import give_policy, interrupt, record
from tui.user import LARGE, SMALL, opened

SNAPSHOTS = Path(__file__).with_name("snapshots")
#: Only these are stored and offered, so that a new setting changes no picture.
MAIN = ("algo", "env", "epochs", "alpha3", "horizon")
STORED = (*MAIN, "steps_per_epoch", "env_kwargs", "max_episode_steps", "reward_is_cost")
#: Keys to press, and a text to wait for after each group of them.
PAGES = {
    "dashboard": [],
    "new_run": [(["2", *"cartpole-alpha", "enter", *["down"] * 4, *"0.1,0.5"], "Estimated")],
    "compare": [(["3", "end", "space"], "━ cartpole-sac")],
    "replay": [(["4"], "playing"), (["space", "r", *"." * 12, "right", *"." * 12], "step 25/")],
    "evidence": [(["5", "a"], "Enter starts it")],
}


@pytest.fixture
def sweep(root, monkeypatch):
    async def estimate(_):
        return Outcome(True, ["Estimated time 5 min."])

    monkeypatch.setattr(Command, "outcome", estimate)
    monkeypatch.setattr(form, "FIELDS", ("seeds", *MAIN))
    record(root, "cartpole-sac", day=1, only=STORED)
    alphas = {"alpha3": [0.1, 0.5, 1.5]}
    runs = record(root, "cartpole-alpha0.1", "1:3", alphas, name="sweep", day=2, only=STORED)
    give_policy(runs[0])
    with interrupt(runs[-1], 200, State.RUNNING):
        yield


@pytest.mark.parametrize("size", [SMALL, LARGE], ids="{0[0]}x{0[1]}".format)
@pytest.mark.parametrize("page", PAGES)
async def test_snapshot(root, sweep, page, size):
    file = SNAPSHOTS / f"{page}-{size[0]}x{size[1]}.txt"
    async with opened(root, size) as user:
        for keys, text in PAGES[page]:
            await user.press(*keys)
            await user.sees(text)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await asyncio.sleep(2)
            file.write_text(user.text, encoding="utf-8")
        expected = file.read_text(encoding="utf-8")
        with contextlib.suppress(AssertionError):
            await user.until(lambda: user.text == expected, seconds=30)
        assert user.text == expected
