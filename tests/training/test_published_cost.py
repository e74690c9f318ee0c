"""A `-fast` preset, trained whole, costs what the manual says."""

import csv
from pathlib import Path

import lac_core
from studies.thesis import recipes

PUBLISHED = Path(recipes.__file__).with_name("results") / "recipes.csv"


def test_grn_fast_reaches_its_published_cost(tmp_path):
    with PUBLISHED.open() as file:
        rows = [row for row in csv.DictReader(file) if row["task"] == "grn"]
    rows = [row for row in rows if row["algo"] == "lac-log"]
    (folder,) = lac_core.train("grn-fast", seeds=1, out=tmp_path)
    result = recipes.judge("grn", folder)
    # Another CPU rounds differently, which is as good as another seed.
    assert result["cost"] <= 1.03 * max(float(row["cost"]) for row in rows)
    assert result["failures"] == 0
