"""From a preset, overrides, sweeps and seeds to the list of runs that they ask for."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import tomli_w

from lac_core.config import schema
from lac_core.config.algorithms import traits
from lac_core.config.nesting import KEYWORD, merged, nested, plain
from lac_core.config.presets import (
    ONLY_FOR,
    PATHS,
    Layers,
    Preset,
    anchored,
    load_preset,
    short_env,
    short_paths,
)
from lac_core.config.schema import ENV_BOUND, Settings
from lac_core.config.sweep import check_size, make_axes, points
from lac_core.config.values import parse_seeds, parse_value
from lac_core.errors import UsageError

_THESIS_ALGORITHM = "lac"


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
    fixed = {key: setting_value(key, value) for key, value in (overrides or {}).items()}
    axes = make_axes(preset.sweep, sweep or {}, fixed, setting_kind)
    for key in axes.keys() & set(PATHS):
        axes[key] = [setting_value(key, value) for value in axes[key]]
    seed_list = parse_seeds(next(given for given in (seeds, preset.seeds, 1) if given is not None))
    cases = preset.cases or {"": ()}
    check_size(axes, "runs", repeats=len(cases) * len(seed_list))

    notes: dict[str, None] = {}
    conditions: dict[str, Condition] = {}
    own = [layer for layer in preset.layers if ONLY_FOR not in layer][-1]
    idle = {*fixed, *axes, *(own if preset.file else ())}
    for (case, layers), point in itertools.product(cases.items(), points(axes)):
        layers, changes = (*preset.layers, *layers), fixed | point
        changes = _algorithm_asked_for(layers, changes, notes) | changes
        try:
            base: dict[str, Any] = reduce(
                partial(_overlay, notes=notes), _in_force(layers, changes), {}
            )
        except UsageError as error:
            raise UsageError(f"{preset.file}: {error}") from None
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


def setting_value(key: str, value: Any) -> Any:
    """Plain data, from Python's or from text as typed."""
    kind = setting_kind(key)
    if key in PATHS and isinstance(value, str | Path):
        return anchored(str(value), Path())
    return parse_value(key, value, kind) if isinstance(value, str) else plain(value)


def _in_force(layers: Layers, changes: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Without those that are only for another algorithm."""
    algo = _algorithm((*layers, changes))
    for layer in layers:
        if layer.get(ONLY_FOR, algo) == algo:
            yield {key: value for key, value in layer.items() if key != ONLY_FOR}


def _algorithm(layers: Sequence[Mapping[str, Any]]) -> str:
    named = [layer["algo"] for layer in layers if "algo" in layer]
    return str(named[-1]).strip().lower() if named else _THESIS_ALGORITHM


def _algorithm_asked_for(
    layers: Layers, changes: Mapping[str, Any], notes: dict[str, None]
) -> dict[str, str]:
    """A model-free preset with a table for its own algorithm suits LAC too, and α₃ asks for LAC."""
    algo, asked = _algorithm(layers), set(changes)
    for layer in reversed(layers):
        if "algo" in asked or layer.get(ONLY_FOR) == algo:
            break
        asked |= set() if ONLY_FOR in layer else set(layer)
    has_own_table = any(layer.get(ONLY_FOR) == algo for layer in layers)
    if "algo" in asked or not (has_own_table and traits(algo).has_replay):
        return {}
    lacking = Settings().model_copy(update={"algo": algo}).unused()
    if not (needed := sorted(asked & lacking - Settings(horizon="inf").unused())):
        return {}
    note = f"{algo} has no {', '.join(needed)}, so this trains algo={_THESIS_ALGORITHM}."
    notes[f"{note} Set algo to choose for yourself."] = None
    return {"algo": _THESIS_ALGORITHM}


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
    for key in layer:
        setting_kind(key)
    return merged(values, nested(layer))


def _as_toml(settings: Settings) -> str:
    try:
        return tomli_w.dumps(settings.in_use())
    except TypeError:
        raise UsageError(
            "env_kwargs cannot hold None. Leave the keyword out to use its default."
        ) from None


def _label(settings: Settings, changes: Mapping[str, Any]) -> str:
    in_use = short_paths(settings.in_use())
    shown = {
        key.removeprefix(KEYWORD): in_use.get(key, value)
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
