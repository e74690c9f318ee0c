"""Turn a plan into runs, and refuse what cannot work, before anything is written."""

from dataclasses import dataclass
from pathlib import Path

from lac_core.config.algorithms import traits
from lac_core.config.plan import Plan
from lac_core.config.presets import short_env
from lac_core.config.schema import Settings
from lac_core.errors import UsageError
from lac_core.plants.probe import probe
from lac_core.plants.profile import PlantProfile, PlantReport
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
    sources = [PlantSource.in_project(settings) for settings in in_use]
    keys = [source.key for source in sources]
    reports = {} if tried is None else tried
    if new := {key: each for key, each in zip(keys, sources, strict=True) if key not in reports}:
        reports.update(zip(new, probe(list(new.values())), strict=True))

    layout, origin = Layout(out, plan.name), provenance()
    runs, notes = [], dict.fromkeys(plan.notes)
    for condition, settings, key in zip(plan.conditions, in_use, keys, strict=True):
        report, label = reports[key], condition.label
        plant = _usable(report, condition.settings, notes)
        identity, manifest = layout.identify(condition.settings, plant, report.manifest)
        for seed in plan.seeds:
            names = (layout.folder(label, identity, seed), plan.name, label, identity, seed)
            runs.append(Run(*names, settings, plant, origin, manifest, is_planned=True))
    return Prepared(out, runs, list(notes))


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
    return report.profile
