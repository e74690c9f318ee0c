"""Further columns for the table of conditions: intervals, a baseline, and the thesis."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from lac_core.config.values import parse_value
from lac_core.errors import UsageError
from lac_core.reports.conditions import key_columns, plant_name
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
    """Each charged cost minus that of its plant's baseline. `effect` is in % of the baseline."""
    if not 0 < effect <= 1000:
        raise UsageError(f"--effect is a percentage above 0 and up to 1000, not {effect:g}.")
    baselines = _baselines(rows, wanted)
    compared: list[Row] = []
    for row in rows:
        base = baselines.get(_contest(row))
        reason = None if row is base else _no_verdict(row, base)
        new = row | {"baseline": row is base, "effect": effect} | dict.fromkeys(_OF_BASELINE)
        new["not_compared"] = reason
        compared.append(new)
        if base is None or row is base or reason:
            continue
        new["difference"] = row["charged_mean"] - base["charged_mean"]
        if (ours := _sample(row, "charged")) and (theirs := _sample(base, "charged")):
            new["difference_low"], new["difference_high"], new["p"] = welch(ours, theirs)
            new["seeds_needed"] = seeds_needed(ours, theirs, abs(theirs.mean) * effect / 100)
    tested = [row for row in compared if row["p"] is not None]
    for row, adjusted in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = adjusted
    return compared


def _contest(row: Row) -> tuple[str, str | None]:
    """Equal for rows that may be tested against each other."""
    return plant_name(row), row.get("search")


def _no_verdict(row: Row, base: Row | None) -> str | None:
    if base is None:
        return "no baseline in its search" if row.get("search") else "no baseline on its plant"
    if not (row["seeds"] and base["seeds"]):
        return "no finished seed"
    cheaper, dearer = sorted((row, base), key=lambda each: each["charged_mean"])
    if _failed_share(cheaper) > _failed_share(dearer):
        return "the cheaper lost more runs"
    is_priced = math.inf not in (row["charged_mean"], base["charged_mean"])
    return None if is_priced else "episodes failed, at no known price"


def _failed_share(row: Row) -> float:
    return float(row["failed"] / (row["failed"] + row["seeds"]))


def _baselines(rows: Sequence[Row], wanted: Mapping[str, Any]) -> dict[tuple[str, str | None], Row]:
    keys = [key for key in key_columns(rows[0]) if key != "env"]
    if unknown := wanted.keys() - keys:
        raise UsageError(
            f"{min(unknown)} does not tell these conditions apart. "
            f"Name the baseline by {', '.join(keys)}."
        )
    matches: dict[tuple[str, str | None], list[Row]] = {}
    for row in rows:
        if all(_is(key, row[key], value) for key, value in wanted.items()):
            matches.setdefault(_contest(row), []).append(row)
    if not matches:
        raise _not_one(0, rows, keys)
    for (_, search), found in matches.items():
        # A search's many trials must not stand in the way of comparing the final runs.
        if len(found) > 1 and not search:
            raise _not_one(len(found), found, keys)
    return {contest: found[0] for contest, found in matches.items() if len(found) == 1}


def _not_one(count: int, rows: Sequence[Row], keys: Sequence[str]) -> UsageError:
    choices = [
        " ".join(f"{key}={row[key]}" for key in keys if row[key] is not None) for row in rows
    ]
    return UsageError(
        f"--baseline matches {count} conditions of {rows[0]['env']}, and must match one. "
        f"Give a --baseline KEY=VALUE for each setting that tells it apart: "
        f"{'; '.join(choices[:6])}{'; …' if len(choices) > 6 else ''}."
    )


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
