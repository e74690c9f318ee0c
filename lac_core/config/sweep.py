"""Sweeps: the values that some settings take, and every combination of them."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from lac_core.config.nesting import dotted, plain
from lac_core.config.values import MAX_RUNS, is_range, parse_value, parse_values
from lac_core.errors import UsageError

#: The values of each swept setting.
Axes = dict[str, list[Any]]


def make_axes(
    own: Mapping[str, Any],
    added: Mapping[str, Any],
    fixed: Mapping[str, Any],
    kind_of: Callable[[str], str],
) -> Axes:
    """A file's `own` sweep, less what the user has `fixed`, with the sweep that she has `added`.

    `kind_of` gives a setting's JSON type, and refuses one that cannot be swept.
    """
    own, added, fixed = dotted(own), dotted(plain(added)), dotted(fixed)
    if both := fixed.keys() & added.keys():
        raise UsageError(f"{min(both)} is both set and swept. Keep one of the two.")
    swept = {key: values for key, values in own.items() if key not in fixed} | added
    return {key: axis_values(key, values, kind_of(key)) for key, values in swept.items()}


def axis_values(key: str, values: Any, kind: str) -> list[Any]:
    """Each value once, from text as typed, or from a list in which text may be a range."""
    listed: list[Any] = []
    if isinstance(values, str):
        listed = parse_values(key, values, kind)
    elif isinstance(values, Iterable) and not isinstance(values, Mapping):
        expanded = (value for item in values for value in _item_values(key, item, kind))
        listed = list(itertools.islice(expanded, MAX_RUNS + 1))
    if not listed:
        raise UsageError(f"The sweep of {key} needs a list or a range, such as 0.1:1.5:0.1.")
    return list({repr(value): value for value in listed}.values())


def _item_values(key: str, item: Any, kind: str) -> list[Any]:
    if not isinstance(item, str):
        return [plain(item)]
    return parse_values(key, item, kind) if is_range(item) else [parse_value(key, item, kind)]


def check_size(axes: Axes, noun: str, repeats: int = 1) -> None:
    """Refuse a sweep that is too large, with each of its points taken `repeats` times."""
    count = repeats * math.prod(map(len, axes.values()))
    if count > MAX_RUNS:
        raise UsageError(
            f"That is {count:,} {noun}, and the limit is {MAX_RUNS:,} a command. "
            "Sweep fewer values."
        )


def points(axes: Axes) -> Iterator[dict[str, Any]]:
    """Every combination, with the last axis changing fastest."""
    for values in itertools.product(*axes.values()):
        yield dict(zip(axes, values, strict=True))
