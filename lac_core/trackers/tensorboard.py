"""TensorBoard event files: one for each run, in folders like the runs' own."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path

import google_crc32c
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary

from lac_core.store.files import writing
from lac_core.store.run import Run
from lac_core.trackers.feed import Epoch

#: Always the same, so that sending a run again replaces it.
_FILE = "events.out.tfevents.lac"
_AXES = ("steps", "seconds")


class TensorBoard:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._folder = root, folder

    def send(self, run: Run, epochs: Sequence[Epoch]) -> None:
        depth = max(3, len(run.path.relative_to(self._root).parts))
        path = self._folder.joinpath(*run.path.resolve().parts[1:][-depth:], _FILE)
        began = datetime.fromisoformat(run.provenance["created"]).timestamp()
        events = list(_events(epochs, began))
        if is_new := epochs[0]["epoch"] == 1:
            events.insert(
                0, Event(wall_time=began, file_version="brain.Event:2").SerializeToString()
            )
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb" if is_new else "ab") as file:
                file.writelines(map(_record, events))

    def finish(self, run: Run) -> None:
        """No file stays open."""


def _events(epochs: Sequence[Epoch], began: float) -> Iterator[bytes]:
    # Filling a message in again is several times as fast as making one.
    for names, alike in groupby(epochs, tuple):
        tags = [name for name in names if name not in _AXES]
        event = Event(summary=Summary(value=[Summary.Value(tag=tag) for tag in tags]))
        slots = list(zip(tags, event.summary.value, strict=True))
        for epoch in alike:
            event.wall_time, event.step = began + epoch["seconds"], int(epoch["steps"])
            for tag, slot in slots:
                slot.simple_value = epoch[tag]
            yield event.SerializeToString()


def _record(data: bytes) -> bytes:
    """TFRecord's framing. TensorBoard's own writer sums in Python, which took most of the time."""
    length = len(data).to_bytes(8, "little")
    return length + _checksum(length) + data + _checksum(data)


def _checksum(data: bytes) -> bytes:
    crc: int = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")
