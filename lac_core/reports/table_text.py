"""The table of conditions in each format. As text it is laid out for reading, cost above λ."""

from collections.abc import Sequence

from lac_core.reports.formats import Format, Row, printable, render
from lac_core.reports.summary import FIRST_STATISTIC


def render_table(rows: Sequence[Row], form: Format, window: int, width: int = 100) -> str:
    keys = list(rows[0])[: list(rows[0]).index(FIRST_STATISTIC)]
    if form is not Format.TEXT:
        return render(rows, form, len(keys))
    place = ""
    if len({row["env"] for row in rows}) == 1:
        keys.remove("env")
        place = f" on {printable(rows[0]['env'])}"
    span = f"each seed's mean over its last {window} epochs" if window > 1 else "at the last epoch"
    blocks = {
        f"Test cost{place}, {span}": [(row, _cost(row)) for row in rows],
        "λ, likewise": [(row, _lambda(row)) for row in rows if row["lambda_mean"] is not None],
    }
    return "\n".join(
        f"{title}\n"
        + render(
            [{k: row[k] for k in keys} | cells for row, cells in block], form, len(keys), width
        )
        for title, block in blocks.items()
        if block
    )


def _cost(row: Row) -> Row:
    failures = f"{row['test_failures']} of {row['test_count']}" if row["seeds"] else None
    return {
        "seeds": row["seeds"],
        # Runs that are left out of the figures. Empty columns are not printed.
        "failed runs": row["failed"] or None,
        "unfinished": row["unfinished"] or None,
        **_spread(row, "cost"),
        "failures": failures,
        **_convergence(row, ""),
    }


def _lambda(row: Row) -> Row:
    return _spread(row, "lambda") | _convergence(row, "lambda_")


def _spread(row: Row, name: str) -> Row:
    return {figure: row[f"{name}_{figure}"] for figure in ("mean", "sd", "min", "max")}


def _convergence(row: Row, prefix: str) -> Row:
    figures = (row[f"{prefix}convergence_{figure}"] for figure in ("mean", "sd"))
    epoch = " ± ".join(f"{figure:.0f}" for figure in figures if figure is not None)
    return {"converged": row[f"{prefix}converged"], "at epoch": epoch or None}
