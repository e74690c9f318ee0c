"""The Runs page: what it shows of a folder, and what its keys do to the runs."""

import re

from lac_core.config.plan import make_plan
from lac_core.store.metrics import append_metrics
from lac_core.store.run import open_runs
from lac_core.store.status import Progress, State, log, read_status, write_progress
from lac_tui.app import LacApp
from tui.recorded import interrupt, metrics, record, rewrite
from tui.user import CURVE, LARGE, opened


def three_seeds(root):
    """Their costs are 10, 20 and 30 throughout."""
    runs = record(root, "grn-alpha0.2", day=2)
    for run in runs:
        rewrite(run, test_cost=10.0 * run.seed)
    return runs


async def test_it_opens_on_the_latest_experiment_beside_the_thesis_figure(root):
    record(root, "cartpole-sac", day=1)
    three_seeds(root)
    async with opened(root) as user:
        await user.sees("cost by epoch", "λ by epoch", CURVE)
        await user.sees("grn-alpha0.2 3 20.00 10.00 10.00 30.00", "320.8±147")
        await user.press("G")
        await user.sees("β by epoch", "36.38±12.91")


async def test_the_cursor_reads_the_mean_and_its_interval(root):
    three_seeds(root)
    async with opened(root) as user:
        await user.press("left", "left")
        # 20 ± 4.303 × 10 ÷ √3
        await user.sees("epoch 48", "3 20.00 -4.841 to 44.84")
        await user.press("v")
        await user.sees("seed 1 1 10.00", "seed 3 1 30.00")
        await user.press("escape")
        await user.sees("final cost")


async def test_scale_smoothing_and_metric_change_the_plots(root):
    for run in record(root, "grn-alpha0.2", "1"):
        rewrite(run, test_cost=[10.0, 20.0], own_metric=7.5)
    async with opened(root) as user:
        await user.sees("cost by epoch log")
        await user.press("y", "a", "m")
        await user.sees("own_metric")
        await user.press("end", "up", "up", "enter", "left")
        await user.sees("cost by epoch smooth 5", "own_metric by epoch", "1 14.00 7.500")


async def test_a_run_started_elsewhere_appears_and_moves_between_epochs(root):
    async with opened(root) as user:
        await user.sees("No runs in runs/ yet")
        (run,) = record(root, "grn-alpha0.2", "1", epochs=10)
        with interrupt(run, 2, State.RUNNING):
            await user.sees("running", "20 % 2/10 5 min")
            write_progress(run.path, Progress(2 * 2048 + 1024, 40.0))
            await user.sees("25 % 2/10 40 s")
            append_metrics(run.path, [metrics(run)[2] | {"test_cost": 4321.0}])
            await user.until(lambda: len(user.app.overview.members[0].series["epoch"]) == 3)
            await user.press("left")
            await user.sees("epoch 3", "4321")
        await user.sees("crashed", "Its process was killed")


async def test_a_failed_run_shows_its_cause_log_and_configuration(root):
    run = three_seeds(root)[1]
    interrupt(run, 5, State.FAILED, "The critic's loss is NaN.")
    log(run.path, "last words")
    async with opened(root) as user:
        await user.sees("seed 2 failed: The critic's loss is NaN.", "2/3 20.00")
        await user.press("o")
        await user.sees("Log of grn-alpha0.2 seed 2", "last words")
        await user.press("escape", "i")
        await user.sees("alpha3 0.2", "seeds 1, 2, 3")


async def test_deleting_asks_first_and_takes_only_the_selection(root):
    runs = three_seeds(root)
    async with opened(root) as user:
        await user.press("down", "down", "d")
        await user.sees("Delete 1 run?", "grn-alpha0.2 seed 2")
        await user.press("enter")
        await user.loses("Delete 1 run?")
        assert runs[1].path.exists()
        await user.press("d")
        await user.sees("Delete 1 run?")
        await user.press("y")
        await user.sees("Deleted 1 run.", "2 20.00 14.14")
    assert [run.path.exists() for run in runs] == [True, False, True]


async def test_the_demo_starts_stops_resumes_and_is_deleted_while_it_trains(root):
    def states():
        return {read_status(run.path).state for run in open_runs([root])[0]}

    def all_are_live():
        return sum(m.state.live for m in user.app.overview.members) == len(make_plan("demo").seeds)

    async with opened(root) as user:
        await user.sees("Train a short demo")
        await user.press("enter")
        await user.until(all_are_live)
        await user.press("s")
        await user.until(lambda: states() == {State.STOPPED})
        await user.sees("r resume")
        await user.loses("s stop")
        await user.press("r")
        await user.until(all_are_live)
        await user.press("d")
        await user.sees("Training stops")
        await user.press("y")
        await user.sees("No runs in runs/ yet")
    assert not (root / "demo").exists()


async def test_the_legend_scrolls_through_a_long_sweep(root):
    record(root, "grn-alpha0.2", "1", {"alpha3": "0.1:1.2:0.1"})
    async with opened(root) as user:
        await user.sees("1–5/12")
        await user.press("tab", "end")
        await user.sees("8–12/12", re.compile(r"alpha3=1.2 1 \d"))


async def test_the_mouse_selects_reads_and_changes_page(root):
    three_seeds(root)
    async with opened(root, LARGE) as user:
        await user.click("seed 3")
        await user.sees("all seeds 3 20.00", "seed 3 1 30.00", CURVE)
        await user.pilot.click("#first", offset=(60, 5))
        await user.sees(re.compile(r"epoch 2\d n cost"))
        await user.click("Compare")
        await user.sees("last 10 epochs")
        await user.click("? help")
        await user.sees("Sort by the next column")


async def test_the_palette_finds_commands_runs_and_presets(root):
    three_seeds(root)
    async with opened(root) as user:
        for query, hit, effect in (
            ("seed 3", "Show run grn-alpha0.2 seed 3", "all seeds 3 20.00"),
            ("smooth", "Smooth over", "smooth 5"),
            ("fetch-sac", "New run from preset fetch-sac", "lac run --preset fetch-sac"),
        ):
            await user.press("ctrl+p", *query)
            await user.sees(re.compile(rf"{query}\n\s*{hit}"))
            await user.press("enter")
            await user.sees(effect)


async def test_the_theme_reaches_every_page_and_is_remembered(root):
    async with opened(root) as user:
        await user.press("3", "1", "t", "3")
        await user.sees("last 10 epochs")
        await user.until(lambda: user.app.screen.get_style_at(9, 20).bgcolor.name == "#ffffff")
    assert LacApp(root).theme == "light"
