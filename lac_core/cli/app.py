"""The list of commands, and the exit status of an error."""

import sys
from typing import Annotated

import typer

from lac_core.cli import catalogue, certify, evidence, results, tracking, training, tuning
from lac_core.cli.common import say
from lac_core.cli.output import open_output
from lac_core.errors import LacError, RunError

app = typer.Typer(
    help="Learn controllers, and show or prove that they are stable. Try: lac run --preset demo",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    training.run,
    training.import_,
    results.ls,
    training.stop,
    training.resume,
    tuning.tune,
    results.table,
    results.plot,
    evidence.eval,
    evidence.audit,
    certify.certify,
    evidence.robust,
    evidence.export,
    tracking.track,
    catalogue.presets,
    catalogue.envs,
):
    app.command(command.__name__.rstrip("_"))(command)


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
    try:
        sys.stdout = open_output()
        try:
            app(prog_name="lac")
        finally:
            sys.stdout.flush()
    except LacError as error:
        say(f"Error: {error}")
        sys.exit(1 if isinstance(error, RunError) else 2)
