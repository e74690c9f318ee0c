"""The Compare page: ticking, sorting, the sweep, the differences and the export."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lac_core.reports.tables.formats import Format
from tui.recorded import interrupt, record, rewrite
from tui.user import CURVE, opened


@pytest.fixture(autouse=True)
def runs(root):
    """Mean costs of 31.5, 11.5 and 21.5 in the sweep."""
    record(root, "grn-sac", "1:2", day=1)
    runs = record(root, "grn-alpha0.2", "1:2", {"alpha3": [0.1, 0.2, 0.3]}, name="sweep", day=2)
    for run in runs:
        rewrite(run, test_cost={0.1: 30.0, 0.2: 10.0, 0.3: 20.0}[run.settings["alpha3"]] + run.seed)
    return runs


def in_order(*texts):
    return re.compile(".*".join(map(re.escape, texts)), re.DOTALL)


async def test_keys_and_headings_sort_the_table(root):
    async with opened(root) as user:
        await user.press("3")
        await user.sees(in_order("31.50", "11.50", "21.50"), CURVE)
        await user.press("s", "s")
        await user.sees("mean▲", in_order("11.50", "21.50", "31.50"))
        await user.click("mean▲")
        await user.sees("mean▼", in_order("31.50", "21.50", "11.50"))


async def test_ticked_conditions_give_the_sweep_and_the_differences(root):
    async with opened(root) as user:
        await user.press("3", "v")
        await user.sees("final cost by alpha3", "final λ by alpha3", "●")
        await user.press("v")
        await user.sees("alpha3 ━ 0.1 ━ 0.2 ━ 0.3")
        assert not user.shows("algo")
        await user.press("end", "space")
        await user.sees("algo ━━━ lac ━ sac")
        await user.press("A", "v")
        await user.sees("Space ticks a condition")


async def test_only_finished_seeds_count(root, runs):
    for run in runs[1:4]:
        interrupt(run, 20)
    async with opened(root) as user:
        await user.press("3")
        await user.sees("alpha3=0.1 1/2 31.00", "alpha3=0.2 0/2 -")


async def test_each_export_is_what_lac_table_prints(root):
    lac = Path(sys.executable).with_name("lac")
    async with opened(root) as user:
        await user.press("3")
        for index, form in enumerate(Format):
            await user.press("x", *["down"] * index, "ctrl+y")
            await user.until(lambda: user.app.clipboard)
            printed = subprocess.run(
                [lac, "table", root / "sweep", "--format", form],
                capture_output=True,
                text=True,
                env={"COLUMNS": "100", "PYTHONPATH": os.environ.get("PYTHONPATH", "")},
            )
            assert user.app.clipboard == printed.stdout
            user.app.copy_to_clipboard("")


async def test_an_export_replaces_a_file_only_when_told_twice(root):
    Path("table.csv").write_text("mine")
    async with opened(root) as user:
        await user.press("3", "x", "down", "enter")
        await user.sees("table.csv exists")
        assert Path("table.csv").read_text() == "mine"
        await user.press("enter")
        await user.sees("Wrote table.csv")
        assert ",31.5," in Path("table.csv").read_text()
        await user.press("x", "ctrl+u", *"no/t", "enter")
        await user.sees("Cannot write no/t")
