"""The rows of `lac table` in each format. As text, conditions are laid out for reading."""

from collections.abc import Callable, Sequence

from lac_core.errors import UsageError, suggest
from lac_core.reports.conditions import key_columns
from lac_core.reports.tables.formats import Format, Row, number, printable, render

#: Markdown and LaTeX get these columns, and of the second lot those that hold something.
_ALWAYS = ("seeds", "cost_mean", "cost_sd", "cost_min", "cost_max", "test_failures", "test_count")
_FOR_A_PAPER = (
    *("failed", "unfinished", "lambda_mean", "constraint"),
    *("difference", "difference_low", "difference_high", "p_holm", "not_compared"),
    *("thesis_cost_mean", "thesis_cost_sd", "vs_thesis"),
)


def render_columns(rows: Sequence[Row], form: Format, names: Sequence[str], width: int) -> str:
    """Only the columns of these `names`, in their order."""
    for name in names:
        if name not in rows[0]:
            raise UsageError(
                f"There is no column {name!r}.{suggest(name, rows[0])} --format csv shows them all."
            )
    keys = key_columns(rows[0])
    leading = next((index for index, name in enumerate(names) if name not in keys), len(names))
    return render([{name: row[name] for name in names} for row in rows], form, leading, width)


def render_table(rows: Sequence[Row], form: Format, window: int, width: int = 100) -> str:
    keys = key_columns(rows[0])
    if form in (Format.LATEX, Format.MD) and "seeds" in rows[0]:
        filled = [name for name in _FOR_A_PAPER if any(row.get(name) for row in rows)]
        if any(row["test_failures"] for row in rows):
            filled.append("charged_mean")
        names = [name for name in rows[0] if name in (*keys, *_ALWAYS, *filled)]
        return render_columns(rows, form, names, width)
    if form is not Format.TEXT or "seeds" not in rows[0]:
        return render(rows, form, len(keys), width)
    place = ""
    if len({row["env"] for row in rows}) == 1:
        keys.remove("env")
        place = f" on {printable(rows[0]['env'])}"
    span = " or ".join(map(str, sorted({row.get("last", window) for row in rows})))
    span = "at the last epoch" if span == "1" else f"each seed's mean over its last {span} epochs"
    blocks: dict[str, Callable[[Row], Row | None]] = {
        f"Test cost{place}, {span}": _cost,
        "Its uncertainty, and its middle seeds": _robust_cost,
        "λ": _lambda,
        "Cost minus the baseline's": _baseline,
        "Beside the thesis": _thesis,
    }
    text = []
    for title, cells_of in blocks.items():
        block = [{k: row[k] for k in keys} | cells for row in rows if (cells := cells_of(row))]
        text += [f"{title}\n{render(block, form, len(keys), width)}"] if block else []
    return "\n".join(text)


def _cost(row: Row) -> Row:
    return {
        "seeds": row["seeds"],
        # Runs that are left out of the figures. Empty columns are not printed.
        "failed runs": row["failed"] or None,
        "unfinished": row["unfinished"] or None,
        **_spread(row, "cost"),
        "failures": f"{row['test_failures']} of {row['test_count']}" if row["seeds"] else None,
        "with their charge": row["charged_mean"] if row["test_failures"] else None,
        **_convergence(row, ""),
    }


def _robust_cost(row: Row) -> Row | None:
    if row["cost_low"] is None:
        return None
    bounds = _range(row["cost_low"], row["cost_high"])
    return {"95 % interval of the mean": bounds, "interquartile mean": row["cost_iqm"]}


def _lambda(row: Row) -> Row | None:
    if row["lambda_mean"] is None:
        return None
    return _spread(row, "lambda") | _convergence(row, "lambda_") | {"constraint": row["constraint"]}


def _baseline(row: Row) -> Row | None:
    if "baseline" not in row:
        return None
    return {
        "": "baseline" if row["baseline"] else "",
        "difference": row["difference"],
        "95 % interval": _range(row["difference_low"], row["difference_high"]),
        "p": row["p"],
        "Holm's p": row["p_holm"],
        f"seeds to see {row['effect']:g} %": row["seeds_needed"],
        "not compared": row["not_compared"],
    }


def _thesis(row: Row) -> Row | None:
    if not row.get("thesis_table"):
        return None
    return {
        "table": row["thesis_table"],
        "its cost": _plus_minus(row["thesis_cost_mean"], row["thesis_cost_sd"]),
        "p": row["thesis_p"],
        "ours is": row["vs_thesis"],
        "its λ": _plus_minus(row["thesis_lambda_mean"], row["thesis_lambda_sd"]),
        "our λ is": row["lambda_vs_thesis"],
    }


def _spread(row: Row, name: str) -> Row:
    return {figure: row[f"{name}_{figure}"] for figure in ("mean", "sd", "min", "max")}


def _convergence(row: Row, prefix: str) -> Row:
    figures = (row[f"{prefix}convergence_{figure}"] for figure in ("mean", "sd"))
    epoch = _plus_minus(*(figure and round(figure) for figure in figures))
    return {"converged": row[f"{prefix}converged"], "at epoch": epoch}


def _plus_minus(*figures: float | None) -> str | None:
    return " ± ".join(number(figure) for figure in figures if figure is not None) or None


def _range(low: float | None, high: float | None) -> str | None:
    return None if low is None or high is None else f"{number(low)} to {number(high)}"
