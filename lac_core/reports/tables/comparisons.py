"""Further columns for the table of conditions: intervals, a baseline, and the thesis."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from lac_core.config.values import parse_value
from lac_core.errors import UsageError
from lac_core.reports.statistics.inference import (
    SIGNIFICANCE,
    Sample,
    holm,
    interval,
    seeds_needed,
    welch,
)
from lac_core.reports.statistics.summary import (
    DEFAULT_WINDOW,
    Result,
    condition_statistics,
    key_columns,
)
from lac_core.reports.tables.formats import Row
from lac_core.reports.tables.thesis import SEEDS, thesis_result

_OF_BASELINE = ("difference", "difference_low", "difference_high", "p", "p_holm", "seeds_needed")
_OF_THESIS = ("thesis_table", "thesis_cost_mean", "thesis_cost_sd", "thesis_p", "vs_thesis")
_OF_THESIS_LAMBDA = ("thesis_lambda_mean", "thesis_lambda_sd", "lambda_vs_thesis")


def _sample(row: Row, name: str) -> Sample | None:
    sd = row[f"{name}_sd"]
    is_known = sd is not None and math.isfinite(sd * sd)
    return Sample(row[f"{name}_mean"], sd, row["seeds"]) if is_known else None


def with_intervals(row: Row) -> Row:
    """The 95 % interval of each mean follows its other figures. One seed gives none."""
    extended = {}
    for column, value in row.items():
        extended[column] = value
        if (name := column.removesuffix("_iqm")) != column:
            bounds = interval(sample) if (sample := _sample(row, name)) else (None, None)
            extended[f"{name}_low"], extended[f"{name}_high"] = bounds
    return extended


def against_baseline(rows: Sequence[Row], wanted: Mapping[str, Any], effect: float) -> list[Row]:
    """Each cost minus that of its environment's baseline. `effect` is in % of the baseline."""
    if not 0 < effect <= 1000:
        raise UsageError(f"--effect is a percentage above 0 and up to 1000, not {effect:g}.")
    envs = dict.fromkeys(row["env"] for row in rows)
    baselines = {env: _baseline([row for row in rows if row["env"] == env], wanted) for env in envs}
    compared = []
    for row in rows:
        base = baselines[row["env"]]
        compared.append(new := row | {"baseline": row is base, "effect": effect})
        new |= dict.fromkeys(_OF_BASELINE)
        if row is base or not (row["seeds"] and base["seeds"]):
            continue
        new["difference"] = row["cost_mean"] - base["cost_mean"]
        if (ours := _sample(row, "cost")) and (theirs := _sample(base, "cost")):
            new["difference_low"], new["difference_high"], new["p"] = welch(ours, theirs)
            new["seeds_needed"] = seeds_needed(ours, theirs, abs(theirs.mean) * effect / 100)
    tested = [row for row in compared if row["p"] is not None]
    for row, adjusted in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = adjusted
    return compared


def _baseline(rows: Sequence[Row], wanted: Mapping[str, Any]) -> Row:
    keys = [key for key in key_columns(rows[0]) if key != "env"]
    if unknown := wanted.keys() - keys:
        raise UsageError(
            f"{min(unknown)} does not tell these conditions apart. "
            f"Name the baseline by {', '.join(keys)}."
        )
    found = [row for row in rows if all(_is(key, row[key], v) for key, v in wanted.items())]
    if len(found) != 1:
        choices = [
            " ".join(f"{key}={row[key]}" for key in keys if row[key] is not None)
            for row in found or rows
        ]
        raise UsageError(
            f"--baseline matches {len(found)} conditions of {rows[0]['env']}, and must match one. "
            f"Give a --baseline KEY=VALUE for each setting that tells it apart: "
            f"{'; '.join(choices[:6])}{'; …' if len(choices) > 6 else ''}."
        )
    return found[0]


def _is(key: str, shown: Any, wanted: Any) -> bool:
    """Whether a table's cell shows a value that was given as text or as Python data."""
    if isinstance(wanted, str):
        wanted = parse_value(key, wanted, "array" if str(shown).startswith("[") else "any")
    wanted = list(wanted) if isinstance(wanted, tuple) else wanted
    return bool(shown == wanted) or str(shown).lower() == str(wanted).lower()


def statistics_against_thesis(results: Sequence[Result]) -> Row:
    """A condition's statistics. With the thesis's settings, they take its windows and verdicts."""
    thesis = thesis_result(results[0].run.settings)
    blank = dict.fromkeys((*_OF_THESIS, *_OF_THESIS_LAMBDA))
    if not (thesis and thesis.same_settings):
        return condition_statistics(results, DEFAULT_WINDOW) | {"last": DEFAULT_WINDOW} | blank
    # The thesis averages λ over its usual window even where it takes another for the cost.
    row = condition_statistics(results, thesis.last_epochs, DEFAULT_WINDOW)
    row |= {"last": thesis.last_epochs} | blank
    p, verdict = _judge(row, "cost", thesis.cost[:2], ("better", "worse"))
    row |= dict(zip(_OF_THESIS, (thesis.table, *thesis.cost[:2], p, verdict), strict=True))
    if thesis.multiplier:
        verdict = _judge(row, "lambda", thesis.multiplier[:2], ("lower", "higher"))[1]
        row |= dict(zip(_OF_THESIS_LAMBDA, (*thesis.multiplier[:2], verdict), strict=True))
    return row


def _judge(
    row: Row, name: str, published: Sequence[Any], words: tuple[str, str]
) -> tuple[float | None, str]:
    """Welch's p-value against a published mean and SD, and the verdict."""
    if not (ours := _sample(row, name)):
        return None, "too few seeds"
    mean, sd = published
    p = welch(ours, Sample(mean, sd, SEEDS)).p
    # The thesis prints two decimals, and three digits of smaller numbers.
    rounding = 0.005 if mean >= 0.01 else 0.005 * mean
    agrees = p >= SIGNIFICANCE or abs(ours.mean - mean) <= rounding
    return p, "consistent" if agrees else words[ours.mean > mean]
