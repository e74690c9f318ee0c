"""The New page: from a preset and a form to a command, a saved preset and running trainers."""

from pathlib import Path

from textual import events

from lac_core.config.plan import make_plan
from lac_core.store.run import open_runs
from tui.recorded import TINY
from tui.user import LARGE, opened

TO_EPOCHS = ["down"] * 3


async def test_search_shows_descriptions_and_the_thesis_result(root):
    async with opened(root) as user:
        await user.press("n", *"grn-alpha0.2")
        await user.sees("LAC on GRN", "320.8±147", "lac run --preset grn-alpha0.2", "5 runs")
        await user.press("ctrl+u", *"grn-sak")
        await user.sees("Did you mean grn-sac?")
        await user.press("ctrl+u", "3")
        await user.sees("last 10 epochs")


async def test_a_mistake_shows_in_place_and_blocks_the_launch(root):
    async with opened(root, LARGE) as user:
        await user.press("2", *"grn-sac", "enter", *TO_EPOCHS)
        await user.sees("Length of training, in epochs. Takes a whole number")
        await user.press(*"-3", "up")
        await user.sees("epochs -3 ✗ epochs = -3 is not allowed", "Correct epochs")
        await user.press("enter")
        await user.until(lambda: user.app.screen.query_one("#form").key == "epochs")
        assert not user.shows("Launch")
        await user.press("ctrl+u", "7")
        await user.sees("lac run --preset grn-sac --set epochs=7")


async def test_keys_that_arrive_in_one_burst_act_in_order(root):
    keys = ["2", *"grn-sac", "enter", "7", "x", "backspace", "8", *TO_EPOCHS, "9", "enter"]
    async with opened(root, LARGE) as user:
        for key in keys:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.sees("Launch 1 run?", "│ lac run --preset grn-sac --set epochs=9 --seeds 78")


async def test_a_sweep_is_copied_as_a_command_and_saved_as_a_preset(root):
    command = "lac run --preset grn-alpha0.2 --sweep alpha3=1:2:0.5 --seeds 4,5"
    async with opened(root) as user:
        await user.press("2", *"grn-alpha0.2", "enter", *"4,5", *TO_EPOCHS, "down", *"1:2:0.5")
        await user.sees("6 runs = 3 conditions × 2 seeds", command)
        await user.press("ctrl+y", "ctrl+s")
        await user.sees("Save as a preset")
        assert user.app.clipboard == command
        await user.press(*"../x", "enter")
        await user.sees("Name it with letters")
        await user.press("ctrl+u", *"mine", "enter")
        await user.sees("Saved.")
        await user.press("escape", "ctrl+u", *"mine")
        await user.sees("presets/mine.toml grn-alpha0.2 alpha3=1:2:0.5")
    plan = make_plan("presets/mine.toml")
    assert ([c.settings.alpha3 for c in plan.conditions], plan.seeds) == ([1, 1.5, 2], (4, 5))


async def test_a_launch_is_estimated_trains_and_lands_on_the_dashboard(root):
    Path("presets").mkdir()
    Path("presets/tiny.toml").write_text(f'env = "lac/GRN-v0"{TINY}')
    async with opened(root) as user:
        await user.press("2", *"tiny", "enter", *"4,5")
        await user.sees("--seeds 4,5", "Estimated time")
        await user.press("enter")
        await user.sees("Launch 2 runs?")
        await user.press("enter")
        await user.sees("tiny 2 done", "cost by epoch")
    assert [run.seed for run in open_runs([root])[0]] == [4, 5]


async def test_a_plant_file_runs_only_when_asked_and_its_refusal_is_shown(root):
    Path("p.py").write_text("open('ran', 'w').close()\nraise ValueError('no such robot')")
    async with opened(root) as user:
        await user.press("2", *"grn-sac", "enter", "down", "down", *"p.py:P")
        await user.sees("env=p.py:P", "^t runs your plant")
        assert not Path("ran").exists()
        await user.press("ctrl+t")
        await user.sees("no such robot")
    assert Path("ran").exists()
