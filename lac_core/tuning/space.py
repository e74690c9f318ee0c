"""A search space: for each setting, a range or a list of choices."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

import lac_presets
from lac_core.config.nesting import dotted
from lac_core.config.plan import setting_kind
from lac_core.config.presets import read_toml
from lac_core.config.sweep import axis_values
from lac_core.errors import UsageError, suggest

DEFAULT_SPACE = Path(lac_presets.__file__).parent / "spaces" / "table-b1.toml"
_RANGE_KEYS = ("low", "high", "step", "log")
_EXAMPLE = "Write lr_actor = { low = 1e-5, high = 1e-3, log = true }, or horizon = [2, 5, 10]."
#: Costs under different values of these cannot be compared.
_THE_TASK = ("env", "max_episode_steps", "reward_is_cost")

Params = dict[str, Any]


@dataclass(frozen=True)
class Space:
    #: A choice is the JSON text of its value, since Optuna takes no lists.
    distributions: dict[str, BaseDistribution]

    def changes(self, params: Params) -> dict[str, Any]:
        """The settings that Optuna's parameters stand for."""
        return {name: _setting(self.distributions[name], value) for name, value in params.items()}

    def without(self, names: set[str]) -> Space:
        return Space({key: each for key, each in self.distributions.items() if key not in names})


def load_space(path: Path, check: Callable[[dict[str, Any]], object]) -> Space:
    """`check` gets each choice and both ends of each range, and raises if one is not allowed."""
    distributions = {}
    for name, entry in dotted(read_toml(path), is_value=_is_range).items():
        try:
            if name in _THE_TASK:
                raise UsageError(f"{name} changes what the cost means. Run a study for each value.")
            if isinstance(entry, dict):
                distributions[name] = _range(name, entry)
                values = [entry["low"], entry["high"]]
            elif isinstance(entry, list | str):
                values = axis_values(name, entry, setting_kind(name))
                texts = dict.fromkeys(json.dumps(value, default=str) for value in values)
                distributions[name] = CategoricalDistribution(list(texts))
            else:
                setting_kind(name)
                raise UsageError(f"{name} has one value; fix it with --set instead. {_EXAMPLE}")
            for value in values:
                check({name: value})
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
    if not distributions:
        raise UsageError(f"{path} names no setting. {_EXAMPLE}")
    return Space(distributions)


def _is_range(table: Mapping[str, Any]) -> bool:
    """Any other table holds further keywords, each with its range or its choices."""
    return any(isinstance(entry, int | float) for entry in table.values())


def _range(name: str, entry: Mapping[str, Any]) -> BaseDistribution:
    kind = setting_kind(name)
    if unknown := entry.keys() - _RANGE_KEYS:
        key = min(unknown)
        raise UsageError(f"{name} has the key {key!r}.{suggest(key, _RANGE_KEYS)} {_EXAMPLE}")
    low, high, step = (entry.get(key) for key in _RANGE_KEYS[:3])
    numbers: list[Any] = [low, high] if step is None else [low, high, step]
    if not all(type(number) in (int, float) and math.isfinite(number) for number in numbers):
        raise UsageError(f"{name} needs numbers, without quotes, for low and high. {_EXAMPLE}")
    log = entry.get("log", False)
    if not isinstance(log, bool):
        raise UsageError(f"{name}: log is true or false, without quotes.")
    low, high = numbers[:2]
    if low >= high:
        raise UsageError(f"{name}: low must be below high.")
    if log and low <= 0:
        raise UsageError(f"{name}: with log, low must be above 0.")
    if step is not None and (log or not 0 < step <= high - low):
        raise UsageError(f"{name}: a step must be above 0 and fit the range, and excludes log.")
    if step is not None:
        start, end, stride = (Decimal(str(number)) for number in numbers)
        high = float(start + int((end - start) / stride) * stride)
    if kind == "integer" or (kind == "any" and all(type(number) is int for number in numbers)):
        if any(number % 1 for number in numbers):
            raise UsageError(f"{name} takes whole numbers.")
        return IntDistribution(int(low), int(high), log, int(step or 1))
    return FloatDistribution(low, high, log, step)


def _setting(distribution: BaseDistribution, value: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return json.loads(value)
    # A preset is for people to read.
    return float(f"{value:.6g}") if isinstance(value, float) else value
