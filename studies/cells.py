"""From a study's rows to the cells of its tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from lac_core.reports.formats import Row
from studies.bench import where


def groups(rows: Sequence[Row], *keys: str) -> Iterator[tuple[Row, list[Row]]]:
    """Each distinct value of `keys`, in order of appearance, with its rows."""
    for values in dict.fromkeys(tuple(row[key] for key in keys) for row in rows):
        names = dict(zip(keys, values, strict=True))
        yield names, where(rows, **names)


def column(rows: Sequence[Row], name: str, scale: float = 1) -> list[float]:
    return [scale * row[name] for row in rows]


def short(value: float | np.floating | None, digits: int = 3) -> str | None:
    return None if value is None else f"{float(f'{value:.{digits}g}'):g}"


def with_sd(values: Sequence[float]) -> str:
    return plus_minus(np.mean(values), np.std(values, ddof=1) if len(values) > 1 else None)


def plus_minus(mean: float | np.floating, sd: float | np.floating | None) -> str:
    return f"{short(mean)}{'' if sd is None else f' ± {short(sd, 2)}'}"
