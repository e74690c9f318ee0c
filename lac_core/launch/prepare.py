"""Turn a plan into runs, and refuse what cannot work, before anything is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lac_core.config.algorithms import traits
from lac_core.config.plan import Plan, make_plan
from lac_core.config.presets import catalogue, short_env
from lac_core.config.schema import Settings
from lac_core.errors import UsageError
from lac_core.plants.probe import ChildError, in_child, probe
from lac_core.plants.profile import PlantProfile, PlantReport
from lac_core.plants.project.manifest import Manifest
from lac_core.plants.source import PlantSource
from lac_core.store.create import provenance
from lac_core.store.layout import Layout
from lac_core.store.run import Run


@dataclass(frozen=True)
class Prepared:
    """Runs that may not exist yet."""

    out: Path
    runs: list[Run]
    notes: list[str]


def prepare(plan: Plan, out: str | Path, tried: dict[str, PlantReport] | None = None) -> Prepared:
    """Try each environment of the plan, and name each run's folder.

    `tried` keeps the reports from one call to the next.
    """
    out = Path(out).expanduser().absolute()
    if not all(condition.settings.env for condition in plan.conditions):
        raise UsageError(
            f"{plan.name} names no environment. Add --set env=ID or --set env=plant.py:ClassName; "
            "`lac envs` lists ours."
        )
    in_use = [condition.settings.in_use() for condition in plan.conditions]
    reports = {} if tried is None else tried
    sources = _try_plants(plan, reports)
    keys = [source.key for source in sources]

    notes = dict.fromkeys(plan.notes)
    plants = [
        _usable(reports[key], condition.settings, notes)
        for key, condition in zip(keys, plan.conditions, strict=True)
    ]
    imports = _try_controllers(list(zip(in_use, sources, plants, strict=True)))

    layout, origin, runs = Layout(out, plan.name), provenance(), []
    for index, condition in enumerate(plan.conditions):
        label, plant, imported = condition.label, plants[index], imports.get(index)
        files = reports[keys[index]].manifest
        identity, files = layout.identify(condition.settings, plant, files, imported)
        for seed in plan.seeds:
            names = (layout.folder(label, identity, seed), plan.name, label, identity, seed)
            runs.append(Run(*names, in_use[index], plant, origin, files, imported, is_planned=True))
    return Prepared(out, runs, list(notes))


def prepare_plant(
    overrides: Mapping[str, Any], sweep: Mapping[str, Any], seeds: str | None, out: str | Path
) -> Prepared:
    """With the preset that suits the plant, which `overrides` names."""
    if (name := overrides["env"]) in catalogue() or name.endswith(".toml"):
        raise UsageError(f"{name} is a preset. Write `lac run --preset {name}`.")
    plan, tried = make_plan("model", overrides, sweep, seeds), dict[str, PlantReport]()
    _try_plants(plan, tried)
    if not all(report.is_regulated_model for report in tried.values()):
        plan = make_plan("general", overrides, sweep, seeds)
    return prepare(plan, out, tried)


def _try_plants(plan: Plan, reports: dict[str, PlantReport]) -> list[PlantSource]:
    """Each condition's plant. Those that are new are added to `reports`."""
    sources = [PlantSource.in_project(each.settings.in_use()) for each in plan.conditions]
    if new := {source.key: source for source in sources if source.key not in reports}:
        reports.update(zip(new, probe(list(new.values())), strict=True))
    return sources


def _try_controllers(
    conditions: Sequence[tuple[dict[str, Any], PlantSource, PlantProfile]],
) -> dict[int, Manifest]:
    """Refuse any that cannot suit its plant. Returns the imported ones' files, by place."""
    algorithms = [traits(settings["algo"]) for settings, _, _ in conditions]
    places = [place for place, each in enumerate(algorithms) if each.needs_model or not each.trains]
    if not places:
        return {}
    try:
        answers = in_child("lac_core.controllers.build:try_out", [conditions[p] for p in places])
    except ChildError as error:
        raise UsageError(f"Cannot make the controller. {error}") from None
    for answer in answers:
        if isinstance(answer, str):
            raise UsageError(answer)
    return {place: files for place, files in zip(places, answers, strict=True) if files}


def _usable(report: PlantReport, settings: Settings, notes: dict[str, None]) -> PlantProfile:
    env = short_env(settings.env)
    if report.profile is None:
        problems = " ".join(finding.detail for finding in report.findings if finding.blocks)
        raise UsageError(f"Cannot use {env}. {problems}")
    may_be_negative = not traits(settings.algo).needs_nonnegative_cost or settings.cost_offset > 0
    for finding in report.findings:
        is_problem = not finding.passed and not (finding.check == "cost" and may_be_negative)
        if is_problem or finding.is_news:
            notes[f"{env}: {finding.detail}"] = None
    for name in {"obs_offset", "obs_scale"} - settings.unused():
        if (size := len(getattr(settings, name))) not in (0, report.profile.obs_size):
            raise UsageError(
                f"{name} has {size} numbers, and {env} observes {report.profile.obs_size}. "
                "Give one for each, or set obs_scaling=running."
            )
    if "target_obs" not in settings.unused() and settings.target_obs:
        _check_target(settings, report.profile)
    return report.profile


def _check_target(settings: Settings, plant: PlantProfile) -> None:
    env = short_env(settings.env)
    for name, wanted in (("target_obs", plant.obs_size), ("target_action", plant.action_size)):
        if (size := len(getattr(settings, name))) != wanted:
            raise UsageError(f"{name} has {size} numbers, and {env} needs {wanted}.")
    for value, low, high in zip(settings.target_action, *plant.actions.limits(), strict=True):
        # A limit may have been rounded to float32.
        if abs(value - min(max(value, low), high)) > 1e-6 * (high - low):
            raise UsageError(
                f"target_action holds {value:g}, and that action of {env} goes from {low:g} to "
                f"{high:g}. Give it in the plant's own units."
            )
