"""Turn a plan into runs, and refuse what cannot work, before anything is written."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from lac_core.config.algorithms import traits
from lac_core.config.plan import Plan
from lac_core.config.presets import short_env
from lac_core.config.schema import Settings
from lac_core.errors import UsageError
from lac_core.plants.probe import probe
from lac_core.plants.profile import PlantProfile, PlantReport, PlantSource
from lac_core.store.create import Layout, condition_id, provenance
from lac_core.store.run import Run


@dataclass(frozen=True)
class Prepared:
    """Runs that may not exist yet. `code` holds the plant file's text, by condition."""

    out: Path
    runs: list[Run]
    code: dict[str, str | None]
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
    sources = [PlantSource.of(settings, str(Path.cwd())) for settings in in_use]
    keys = [json.dumps(asdict(source), sort_keys=True) for source in sources]
    reports = {} if tried is None else tried
    if new := {key: each for key, each in zip(keys, sources, strict=True) if key not in reports}:
        reports.update(zip(new, probe(list(new.values())), strict=True))

    layout, origin = Layout(out, plan.name), provenance()
    runs, code, notes = [], {}, dict.fromkeys(plan.notes)
    for condition, settings, key in zip(plan.conditions, in_use, keys, strict=True):
        plant = _usable(reports[key], condition.settings, notes)
        identity = condition_id(condition.settings, plant)
        code[identity] = reports[key].code
        for seed in plan.seeds:
            folder = layout.folder(condition.label, identity, seed)
            runs.append(
                Run(folder, plan.name, condition.label, identity, seed, settings, plant, origin)
            )
    return Prepared(out, runs, code, list(notes))


def _usable(report: PlantReport, settings: Settings, notes: dict[str, None]) -> PlantProfile:
    env = short_env(settings.env)
    if report.profile is None:
        problems = " ".join(finding.detail for finding in report.findings if finding.blocks)
        raise UsageError(f"Cannot use {env}. {problems}")
    may_be_negative = not traits(settings.algo).needs_nonnegative_cost or settings.cost_offset > 0
    for finding in report.findings:
        if not finding.passed and not (finding.check == "cost" and may_be_negative):
            notes[f"{env}: {finding.detail}"] = None
    for name in {"obs_offset", "obs_scale"} - settings.unused():
        if (size := len(getattr(settings, name))) not in (0, report.profile.obs_size):
            raise UsageError(
                f"{name} has {size} numbers, and {env} observes {report.profile.obs_size}. "
                "Give one for each, or set obs_scaling=running."
            )
    return report.profile
