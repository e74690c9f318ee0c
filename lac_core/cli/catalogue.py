"""`lac presets` and `lac envs`."""

from typing import Annotated

import typer

from lac_core.cli.common import FormatOption, SetOption, preset_names, say, show
from lac_core.errors import UsageError
from lac_core.reports.tables.formats import Format


def presets(
    name: Annotated[
        str | None, typer.Argument(help="A preset, or a TOML file.", autocompletion=preset_names)
    ] = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """List the presets, or print one in full as TOML."""
    from lac_core.config.presets import catalogue, load_preset, toml_text

    if name is None:
        show([{"name": key, "description": text} for key, text in catalogue().items()], form)
        return

    from lac_core.config.plan import make_plan, resolved_document

    preset = load_preset(name)
    plan = make_plan(preset)
    for note in plan.notes:
        say(note)
    if form is Format.TEXT:
        print(toml_text(resolved_document(preset)), end="")
    else:
        seeds = {"seeds": list(plan.seeds)}
        show(
            [condition.settings.model_dump(mode="json") | seeds for condition in plan.conditions],
            form,
        )


def envs(
    check: Annotated[
        str | None,
        typer.Option(
            metavar="ENV", help="Try an environment, and report what would spoil training."
        ),
    ] = None,
    changes: SetOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """List our environments, or check any."""
    if check is None:
        from lac_core.plants.catalogue import built_in_envs

        show(built_in_envs(), form)
        return

    from lac_core.config.plan import make_plan
    from lac_core.config.values import split_pairs
    from lac_core.plants.probe import probe
    from lac_core.plants.source import PlantSource

    plan = make_plan("general", split_pairs(changes or [], "--set") | {"env": check})
    source = PlantSource.in_project(plan.conditions[0].settings.in_use())
    findings = probe([source], steps=2000)[0].findings
    show(
        [
            {"check": f.check, "result": "ok" if f.passed else "problem", "detail": f.detail}
            for f in findings
        ],
        form,
    )
    if problems := [finding.check for finding in findings if not finding.passed]:
        raise UsageError(f"{check} needs attention: {', '.join(problems)}.")
