"""Numbers in a theorem, rounded so that it stays true."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from lac_core.reports.tables.formats import number


def at_least(value: float, digits: int = 4) -> str:
    """A lower bound on the value."""
    return _rounded(value, digits, ROUND_FLOOR)


def at_most(value: float, digits: int = 4) -> str:
    return _rounded(value, digits, ROUND_CEILING)


def exactly(value: float) -> str:
    """With the fewest digits that give the same float."""
    return repr(float(value) + 0.0).removesuffix(".0")


def percent(share: float) -> str:
    """A lower bound, so that only all of it reads as 100 %."""
    return f"{at_least(float(100 * Decimal(repr(share))) if share < 1 else 100)} %"


def _rounded(value: float, digits: int, rounding: str) -> str:
    if not math.isfinite(value):
        return str(value)
    return number(Context(digits, rounding).create_decimal(repr(float(value))), digits)
