"""The list of commands, and the exit status of an error."""

import sys
from typing import Annotated

import typer

from lac_core.cli import catalogue, evidence, results, tracking, training, tuning
from lac_core.cli.common import say
from lac_core.errors import LacError, RunError

app = typer.Typer(
    help="Learn controllers that come with evidence of stability. Try: lac run --preset demo",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    training.run,
    results.ls,
    training.stop,
    training.resume,
    tuning.tune,
    results.table,
    results.plot,
    evidence.eval,
    evidence.audit,
    evidence.robust,
    evidence.export,
    tracking.track,
    catalogue.presets,
    catalogue.envs,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lac {version('lac')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Whatever locale an SSH client sends along, λ and users' names reach a file whole.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="lac")
    except LacError as error:
        say(f"Error: {error}")
        sys.exit(1 if isinstance(error, RunError) else 2)
