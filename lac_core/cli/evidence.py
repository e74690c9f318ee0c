"""`lac eval`, `lac audit`, `lac robust` and `lac export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lac_core.cli.common import FormatOption, PathsArgument, SetOption, say, show
from lac_core.cli.findings import View, gathering
from lac_core.reports.tables.formats import Format

EpisodesOption = Annotated[
    int | None, typer.Option("--episodes", "-n", metavar="N", help="Episodes for each run.")
]
SeedOption = Annotated[
    int | None, typer.Option(metavar="N", help="Chooses the episodes, the same for every run.")
]
PoolOption = Annotated[
    bool, typer.Option("--pool/--per-seed", help="Combine the seeds of a condition, or not.")
]
FigureOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also draw a .png, .pdf or .svg figure.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]
JobsOption = Annotated[int | None, typer.Option(metavar="N", help="Cores to use, by default all.")]
StoredOption = Annotated[
    bool, typer.Option("--stored", help="Show the stored results, and run nothing.")
]


def eval(
    paths: PathsArgument = None,
    episodes: EpisodesOption = None,
    seed: SeedOption = None,
    changes: SetOption = None,
    trajectories: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write every step.")
    ] = None,
    pool: PoolOption = False,
    figure: FigureOption = None,
    force: ForceOption = False,
    stored: StoredOption = False,
    jobs: JobsOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Measure cost, failures and steady-state error, with intervals.

    Runs 100 fresh episodes by default. --set env_kwargs.NAME=VALUE changes the plant.
    """
    view = View(form, pool, figure, force)
    settings = _settings(changes, episodes=episodes, seed=seed)
    if stored:
        return view.show_stored(paths, "eval", asked=bool(settings or trajectories))
    from lac_core.evidence.options import Scenario

    scenario = Scenario.of(settings)
    with gathering(paths, view, jobs) as job:
        job.evaluate(scenario, trajectories, force)


def audit(
    paths: PathsArgument = None,
    episodes: EpisodesOption = None,
    seed: SeedOption = None,
    changes: SetOption = None,
    pool: PoolOption = False,
    figure: FigureOption = None,
    force: ForceOption = False,
    stored: StoredOption = False,
    jobs: JobsOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Test whether mean cost decays to a small floor and stays there.

    The verdict is supported, refuted or inconclusive, with its reasons. Change its limits with
    --set: max_failure, max_late_share, max_growth, floor and confidence.
    """
    view = View(form, pool, figure, force)
    settings = _settings(changes, episodes=episodes, seed=seed)
    if stored:
        return view.show_stored(paths, "audit", asked=bool(settings))
    from lac_core.evidence.options import Claim

    claim = Claim.of(settings)
    with gathering(paths, view, jobs) as job:
        job.audit(claim)


def robust(
    paths: PathsArgument = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            "--protocol", "-p", metavar="NAME|FILE.toml", help="Default: action-noise. See --list."
        ),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="Vary magnitude, period or env_kwargs.NAME: [1,2,5] or 0:1:0.25. Twice for a map.",
        ),
    ] = None,
    episodes: EpisodesOption = None,
    seed: SeedOption = None,
    changes: SetOption = None,
    lqr: Annotated[bool, typer.Option(help="Add LQR, where the plant can be linearised.")] = True,
    listing: Annotated[bool, typer.Option("--list", help="List the built-in protocols.")] = False,
    pool: PoolOption = True,
    figure: FigureOption = None,
    force: ForceOption = False,
    stored: StoredOption = False,
    jobs: JobsOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Measure failures and cost under disturbances, or on a changed plant."""
    view = View(form, pool, figure, force)
    settings = _settings(changes, episodes=episodes, seed=seed)
    if stored:
        return view.show_stored(paths, "robust", bool(settings or sweep), protocol)
    from lac_core.config.values import split_pairs
    from lac_core.evidence.protocols import catalogue, load_protocol

    if listing:
        return show(catalogue(), form)
    loaded = load_protocol(protocol, split_pairs(sweep or [], "--sweep"), settings)
    with gathering(paths, view, jobs) as job:
        job.robust(loaded, lqr)


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="One run's folder.")],
    onnx: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an ONNX model.")] = None,
    c: Annotated[
        Path | None, typer.Option("--c", metavar="FILE.c", help="Write one C99 source file.")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Write a policy as ONNX or as C, for use without Python."""
    from lac_core.exports import api

    gap = api.export(run, onnx, force, c=c)
    files = " and ".join(str(path) for path in (onnx, c) if path)
    checked = "it is" if c is None else "float32 arithmetic is"
    say(
        f"Wrote {files}. On {api.CHECKED_OBSERVATIONS:,} observations {checked} within "
        f"{gap:.1e} of the action range from the policy."
    )


def _settings(changes: list[str] | None, **options: Any) -> dict[str, Any]:
    from lac_core.config.values import split_pairs

    given = {name: value for name, value in options.items() if value is not None}
    return split_pairs(changes or [], "--set") | given
