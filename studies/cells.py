"""From a study's rows to the cells of its tables."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lac_core.reports.tables.formats import Format, Row, number, render
from studies.bench import where


def with_tables(page: str, tables: Mapping[str, Sequence[Row]]) -> str:
    """A Markdown page, with the table under each `<!-- table: NAME -->` written afresh."""
    marked = r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*"
    return re.sub(marked, lambda mark: mark[1] + render(tables[mark[2]], Format.MD), page)


def groups(rows: Sequence[Row], *keys: str) -> Iterator[tuple[Row, list[Row]]]:
    """Each distinct value of `keys`, in order of appearance, with its rows."""
    for values in dict.fromkeys(tuple(row[key] for key in keys) for row in rows):
        names = dict(zip(keys, values, strict=True))
        yield names, where(rows, **names)


def column(rows: Sequence[Row], name: str, scale: float = 1) -> list[float]:
    return [scale * row[name] for row in rows]


def with_sd(values: Sequence[float]) -> str:
    return plus_minus(np.mean(values), np.std(values, ddof=1) if len(values) > 1 else None)


def plus_minus(mean: float | np.floating, sd: float | np.floating | None) -> str:
    return f"{number(mean, 3)}{'' if sd is None else f' ± {number(sd, 2)}'}"
