"""`lac track`."""

from pathlib import Path
from typing import Annotated

import typer

from lac_core.cli.common import DEFAULT_OUT, find_runs, say
from lac_core.errors import UsageError, require_extra
from lac_core.reports.tables.formats import count


def track(
    path: Annotated[
        Path, typer.Argument(metavar="[PATH]", help="A run's folder, or any folder above it.")
    ] = DEFAULT_OUT,
    tensorboard: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write event files here.")
    ] = None,
    wandb: Annotated[
        str | None, typer.Option(metavar="[ENTITY/]PROJECT", help="Send to Weights & Biases.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow/--once", help="Go on until no run is queued or running.")
    ] = True,
) -> None:
    """Feed metrics to TensorBoard or Weights & Biases, from live or finished runs."""
    if not (tensorboard or wandb):
        raise UsageError("Name a tracker: --tensorboard DIR, --wandb PROJECT, or both.")
    if tensorboard and tensorboard.is_file():
        raise UsageError(f"{tensorboard} is a file. Name a folder for the event files.")
    find_runs([path])
    from lac_core.trackers.feed import Tracker, feed

    trackers: list[Tracker] = []
    if tensorboard:
        require_extra("tensorboard", "tensorboard", "google_crc32c")
        from lac_core.trackers.tensorboard import TensorBoard

        trackers.append(TensorBoard(path, tensorboard))
    if wandb:
        require_extra("wandb", "wandb")
        from lac_core.trackers.wandb import WeightsAndBiases

        trackers.append(WeightsAndBiases(wandb))
    say(f"Sent the metrics of {count(feed(path, trackers, follow, say), 'run')}.")
