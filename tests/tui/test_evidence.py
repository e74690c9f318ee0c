"""The Evidence page starts the real commands, and shows what they store."""

import re

import pytest

from lac_core.evidence.results import stored
from tui.recorded import give_policy, record
from tui.user import CURVE, LARGE, opened


@pytest.fixture
def runs(root):
    runs = record(root, "cartpole-alpha0.1", "1:2")
    for run in runs:
        give_policy(run)
    return runs


async def start(user, key, typed):
    await user.press(key)
    await user.sees("Enter starts it")
    await user.press(*typed, "enter")


async def test_an_audit_of_one_seed_is_shown_exported_and_dropped_with_its_policy(root, runs):
    async with opened(root) as user:
        await user.press("end", "5")
        await start(user, "a", "episodes=20")
        await user.sees(re.compile(r"audit.* 1/1 1 (supported|inconclusive)"), "seed 2: ")
        assert [(e.run.seed, e.findings.rows[0]["episodes"]) for e in stored(runs)] == [(2, 20)]
        await user.press("x", "down", "ctrl+y")
        await user.until(lambda: "verdict" in user.app.clipboard)
        give_policy(runs[1], [[0], [0], [0], [0]])
        await user.sees("1 result of an earlier policy or plant left out", "Does mean cost decay")


async def test_a_robustness_protocol_is_chosen_and_plotted(root, runs):
    async with opened(root, LARGE) as user:
        await user.press("5", "r")
        await user.sees("han-impulse")
        assert not user.shows("panda")
        await user.press("enter")
        await user.sees("Enter starts it")
        await user.press(*"-n 3", "enter")
        await user.sees(re.compile(r"robust .* 2/2"))
        await user.press("end")
        await user.sees(CURVE)


async def test_a_refused_setting_is_explained_and_a_long_job_can_be_stopped(root, runs):
    async with opened(root) as user:
        await user.press("5")
        await start(user, "e", "episods=5")
        await user.sees("Did you mean episodes?")
        await start(user, "e", "-n 100000")
        await user.sees("Running: lac eval -n 100000")
        await user.press("s")
        await user.sees("Stopped.")
    assert len(stored(runs)) < 2


async def test_a_proof_is_started_and_any_of_its_slices_shown(root, runs):
    async with opened(root, LARGE) as user:
        await user.press("end", "5")
        await start(user, "c", "seconds=1")
        await user.sees(re.compile(r"certify +1/1 1 (proved|partial|refuted)"), "Theorem")
        await user.sees("speed (m/s) over position (m)")
        await user.press("]")
        await user.sees("angle (rad) over position (m)")
