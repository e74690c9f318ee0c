"""From a preset, overrides, sweeps and seeds to the list of runs that they ask for."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import tomli_w

from lac_core.config import schema
from lac_core.config.presets import Preset, anchor_env, load_preset, short_env
from lac_core.config.schema import ENV_BOUND, Settings
from lac_core.config.values import MAX_RUNS, parse_seeds, parse_value, parse_values
from lac_core.errors import UsageError


@dataclass(frozen=True)
class Condition:
    """Settings, and a label that tells how they differ from their preset."""

    settings: Settings
    label: str


@dataclass(frozen=True)
class Plan:
    """Every condition is run with every seed. `notes` are for the user to read."""

    name: str
    conditions: tuple[Condition, ...]
    seeds: tuple[int, ...]
    notes: tuple[str, ...]


def make_plan(
    preset: str | Path | Preset,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
    seeds: str | int | Iterable[int] | None = None,
) -> Plan:
    """Resolve a request. Values may be Python data, or text as typed on the command line."""
    if not isinstance(preset, Preset):
        preset = load_preset(preset)
    fixed = {key: _one_value(key, value) for key, value in (overrides or {}).items()}
    for key in fixed.keys() & (sweep or {}).keys():
        raise UsageError(f"{key} is both set and swept. Keep one of the two.")
    axes = {key: values for key, values in preset.sweep.items() if key not in fixed}
    axes = {key: axis_values(key, values) for key, values in (axes | dict(sweep or {})).items()}
    seed_list = parse_seeds(next(given for given in (seeds, preset.seeds, 1) if given is not None))
    cases = preset.cases or {"": ()}
    count = len(cases) * math.prod(map(len, axes.values())) * len(seed_list)
    if count > MAX_RUNS:
        raise UsageError(
            f"That is {count:,} runs, and the limit is {MAX_RUNS:,} a command. Sweep fewer values."
        )

    notes: dict[str, None] = {}
    bases: dict[str, dict[str, Any]] = {}
    for case, layers in cases.items():
        try:
            bases[case] = reduce(partial(_overlay, notes=notes), (*preset.layers, *layers), {})
        except UsageError as error:
            raise UsageError(f"{preset.file}: {error}") from None

    conditions: dict[str, Condition] = {}
    idle = {*fixed, *axes, *(preset.layers[-1] if preset.file else ())}
    for (case, base), *point in itertools.product(bases.items(), *axes.values()):
        changes = fixed | dict(zip(axes, point, strict=True))
        settings = schema.validate(_overlay(base, changes, notes))
        idle &= settings.unused()
        # Conditions that differ only in an unused setting, such as SAC's α₃, are one.
        label = f"{case} {_label(settings, changes)}".strip()
        conditions.setdefault(_as_toml(settings), Condition(settings, label))
    if idle:
        notes[f"No effect with these settings: {', '.join(sorted(idle))}."] = None
    return Plan(preset.name, tuple(conditions.values()), seed_list, tuple(notes))


def setting_kind(key: str) -> str:
    """Its JSON type, or "any" for a keyword of the environment. Refuses an unknown one."""
    name, dot, _ = key.partition(".")
    schema.check_name(name if name == "env_kwargs" else key)
    return "any" if dot else schema.kind(name)


def _one_value(key: str, value: Any) -> Any:
    kind = setting_kind(key)
    if key == "env" and isinstance(value, str):
        return anchor_env(value, Path())
    if isinstance(value, str):
        return parse_value(key, value, kind)
    return value.tolist() if hasattr(value, "tolist") else value


def axis_values(key: str, values: Any) -> list[Any]:
    kind = setting_kind(key)
    if isinstance(values, str):
        values = parse_values(key, values, kind)
    listed = list(itertools.islice(values, MAX_RUNS + 1)) if isinstance(values, Iterable) else []
    if not listed:
        raise UsageError(f"The sweep of {key} needs a list or a range, such as 0.1:1.5:0.1.")
    return [_one_value(key, value) for value in listed]


def _overlay(
    below: Mapping[str, Any], layer: Mapping[str, Any], notes: dict[str, None]
) -> dict[str, Any]:
    values = dict(below)
    if below.get("env") and layer.get("env", below["env"]) != below["env"]:
        dropped = sorted(ENV_BOUND & below.keys())
        values = {key: value for key, value in below.items() if key not in dropped}
        if dropped:
            old, new = short_env(str(below["env"])), short_env(str(layer["env"]))
            notes[f"Not carried over from {old} to {new}: {', '.join(dropped)}."] = None
    for key, value in layer.items():
        setting_kind(key)
        name, dot, inner = key.partition(".")
        keywords = {inner: value} if dot else value
        if name == "env_kwargs" and isinstance(keywords, dict):
            value = values.get(name, {}) | keywords
        values[name] = value
    return values


def _as_toml(settings: Settings) -> str:
    try:
        return tomli_w.dumps(settings.in_use())
    except TypeError:
        raise UsageError(
            "env_kwargs cannot hold None. Leave the keyword out to use its default."
        ) from None


def _label(settings: Settings, changes: Mapping[str, Any]) -> str:
    in_use = settings.in_use() | {"env": short_env(settings.env)}
    shown = {
        key.removeprefix("env_kwargs."): in_use.get(key, value)
        for key, value in changes.items()
        if key not in settings.unused()
    }
    return " ".join(f"{key}={str(value).replace(', ', ',')}" for key, value in shown.items())


def resolved_document(preset: Preset) -> dict[str, Any]:
    """A preset file that extends nothing and gives the same runs."""
    cases: dict[str, dict[str, Any]] = {}
    for case, layers in (preset.cases or {"": ()}).items():
        plan, cases[case] = make_plan(replace(preset, cases={case: layers})), {}
        for condition in plan.conditions:
            in_use = condition.settings.in_use()
            cases[case] |= {name: in_use[name] for name in in_use if name not in preset.sweep}
    shared = {
        name: value
        for settings in cases.values()
        for name, value in settings.items()
        if all(other.get(name, value) == value for other in cases.values())
    }
    own = {
        case: {name: value for name, value in cases[case].items() if name not in shared}
        for case in preset.cases
    }
    tables = {name: table for name, table in (("sweep", preset.sweep), ("cases", own)) if table}
    return {"description": preset.description, "seeds": list(plan.seeds)} | shared | tables
