"""The measures by which a Panda policy is judged."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lac_core
from lac_core.reports.tables.formats import Row
from studies.bench import pick

from .design import Task

MEASURES = ("episodes", "cost", "cost_sd", "final_error", "error_variance", "violation_rate")


def judge(task: Task, runs: Sequence[Path], **request: Any) -> list[Row]:
    """One row a run, from `lac eval`."""
    rows = lac_core.evaluate(*runs, window=task.window, **request)
    return [pick(row, "seed", *MEASURES) for row in rows]
