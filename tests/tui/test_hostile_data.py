"""No data in a run folder can crash a page."""

import json
import math
import shutil
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import lac_core
from lac_core.cli.app import app
from lac_core.store.create import write_record
from lac_core.store.status import State, log
from tui.recorded import give_policy, interrupt, metrics, record, rewrite
from tui.user import CURVE, LARGE, SMALL, opened

VALUES = {
    "constant": 3.0,
    "zero": 0.0,
    "negative": [-5.0, 2.0],
    "null": None,
    "gaps": [None, 1.0, math.inf],
    "huge": [1.7e308, -1.7e308, 1e300],
    "tiny": [5e-324, 1e-300],
    "spike": [1.0] * 9 + [1e200],
    "text": ["[/b]", {}, True],
}
MARKUP = "[/b][red]é界$x\\"


async def visit_every_page(user):
    await user.press("1", "y", "Y", "a", "left", "escape", "z", "z", "z", "3", "s", "s", "v")
    await user.sees("last 10 epochs")
    await user.press("left", "escape", "v", "x")
    await user.sees("Export")
    await user.press("escape", "4", "5")
    await user.sees("Does mean cost decay")
    await user.press("1", "question_mark")
    await user.sees("Read the log")
    await user.press("escape")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_extreme_values(root, size):
    alphas = range(1, len(VALUES) + 1)
    for run in record(root, "grn-alpha0.2", "1:2", {"alpha3": alphas}, epochs=12):
        values = list(VALUES.values())[int(run.settings["alpha3"]) - 1]
        rewrite(run, **dict.fromkeys(("test_cost", "lambda", "test_failures"), values))
    async with opened(root, size) as user:
        for alpha3 in alphas:
            await user.press("down")
            await user.sees(f"━ alpha3={alpha3}.0 2 ")
            await user.until(lambda: not any(c._is_drawing for c in user.app.screen.query("Chart")))
        await user.press("home")
        await visit_every_page(user)
        assert not user.shows("Cannot read")


async def test_empty_half_written_and_damaged_files(root):
    runs = record(root, "grn-alpha0.2", "1:8")
    interrupt(runs[0], 0)
    interrupt(runs[1], 3)
    with (runs[1].path / "metrics.jsonl").open("a") as file:
        file.write('{"epoch": 4, "test_co')
    not_json = (json.dumps(row | {"test_cost": math.nan}) for row in metrics(runs[2]))
    (runs[2].path / "metrics.jsonl").write_text("\n".join(not_json))
    (runs[3].path / "status.json").write_text('{"sta')
    (runs[3].path / "progress.json").write_text('{"steps": 1e300, "seconds_left": -1e300}')
    (runs[4].path / "run.json").write_text('{"format": 1, "exp')
    (runs[5].path / "config.toml").write_bytes(b"\xff\0")
    (runs[6].path / "metrics.jsonl").unlink()
    (runs[0].path / "policy.safetensors").write_bytes(b"half")
    (runs[7].path / "evidence").mkdir()
    (runs[7].path / "evidence/audit-1.json").write_text('{"format": 1, "rows": [')
    async with opened(root, LARGE) as user:
        await user.sees("seed 2 stopped", "seed 3 damaged", "seed 4 crashed", CURVE)
        await user.sees("seed-5 unreadable", "seed-6 unreadable", "seed 7 damaged", "seed 8 done")
        await user.press("end")
        await user.sees("config.toml")
        await user.press("home", "4")
        await user.sees("policy.safetensors", "Enter tries again")
        await visit_every_page(user)


async def test_markup_and_escape_codes_in_names_stay_text(root):
    (run,) = record(root, "grn-alpha0.2", "1", name=MARKUP)
    interrupt(run, 9, State.FAILED, f"{MARKUP}\x1b[2J")
    rewrite(run, **{MARKUP: 1.0})
    log(run.path, f"{MARKUP}\x1b]0;title\x07")
    async with opened(root) as user:
        await user.sees(f"▾ {MARKUP}", f"failed: {MARKUP}")
        for keys, text in (
            (["o"], f"Log of {MARKUP}"),
            (["escape", "d"], f"│ {MARKUP}"),
            (["escape", "m"], f"│ {MARKUP}"),
            (["end", "up", "up", "enter"], f"{MARKUP} by epoch"),
            (["ctrl+p", *"show"], f"Show run {MARKUP}"),
            (["escape", "3"], f"━ {MARKUP}"),
            (["4"], f"{MARKUP} has no policy"),
        ):
            await user.press(*keys)
            await user.sees(text)
            assert "\x1b" not in user.text and "\x07" not in user.text


@pytest.mark.parametrize(
    ("keys", "before", "after"),
    [
        (["down", "left", "d"], "Delete 1 run?", ["y"]),
        (["o"], "Log of", ["escape"]),
        (["3", "left"], "epoch 489", ["right", "x", "s", "space"]),
        (["4"], "playing", ["s", "right", "r"]),
        (["5", "a"], "Enter starts it", ["escape", "a", "x"]),
    ],
)
async def test_runs_deleted_under_a_page(root, keys, before, after):
    give_policy(record(root, "cartpole-alpha0.1")[0])
    async with opened(root) as user:
        await user.press(*keys)
        await user.sees(before)
        shutil.rmtree(root)
        await user.until(lambda: not user.app.overview.members)
        await user.press(*after, "1")
        await user.sees("No runs in runs/ yet")


async def test_a_window_of_any_size(root):
    record(root, "grn-alpha0.2", "1:2", {"alpha3": [1, 2]})
    async with opened(root) as user:
        for page in ("f4", "f3", "f2"):
            await user.press(page)
            for size in ((1, 1), (20, 6), (300, 9), SMALL):
                await user.pilot.resize_terminal(*size)
        await user.sees("cost by epoch", CURVE, "? help")


async def test_an_algorithm_of_a_later_version(root):
    runs = record(root, "cartpole-alpha0.2", "1:2", {"algo": ["lac", "sac"]}, epochs=12)
    for run in runs[:2]:
        write_record(replace(run, settings=run.settings | {"algo": "later", "novel": 1}))
    for command in (["ls"], ["table", "--vs-thesis"], ["table", "--by", "epoch"], ["plot"]):
        assert CliRunner().invoke(app, [*command, str(root)]).exit_code == 0
    assert [row["algo"] for row in lac_core.table(root)] == ["later", "sac"]
    async with opened(root, LARGE) as user:
        await user.press("down")
        await visit_every_page(user)
