"""TensorBoard event files: in folders like the runs' own."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path

import google_crc32c
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary

from lac_core.store.files import writing
from lac_core.store.run import Run
from lac_core.trackers.feed import Epoch

_FILE = "events.out.tfevents.lac"
_AXES = ("steps", "seconds")


class TensorBoard:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._folder = root, folder

    def send(self, run: Run, epochs: Sequence[Epoch]) -> None:
        depth = max(3, len(run.path.relative_to(self._root).parts))
        folder = self._folder.joinpath(*run.path.resolve().parts[1:][-depth:])
        began = datetime.fromisoformat(run.provenance["created"]).timestamp()
        records = b"".join(map(_record, _events(epochs, began)))
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if epochs[0]["epoch"] == 1:
                _replace(folder, _opening(began) + records)
            else:
                _append(_latest_file(folder), records)

    def finish(self, run: Run) -> None:
        """No file stays open."""


def _latest_file(folder: Path) -> Path:
    return max(folder.glob(f"{_FILE}*"), default=folder / _FILE)


def _append(path: Path, records: bytes) -> None:
    with path.open("ab") as file:
        file.write(records)


def _replace(folder: Path, records: bytes) -> None:
    """A running TensorBoard never reads a file's bytes again, so changed ones need a new file."""
    path = _latest_file(folder)
    sent = path.read_bytes() if path.exists() else b""
    if records.startswith(sent):
        _append(path, records[len(sent) :])
        return
    # Emptied and not deleted: a reader that has lost its file does not go on to the next.
    path.write_bytes(b"")
    _append(folder / f"{_FILE}.{time.time_ns()}", records)


def _opening(began: float) -> bytes:
    """Makes a reader forget the run. It takes the first start that it sees for no restart."""
    version = Event(wall_time=began, file_version="brain.Event:2")
    start = Event(wall_time=began, step=0, session_log=SessionLog(status=SessionLog.START))
    return b"".join(_record(event.SerializeToString()) for event in (version, start, start))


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
