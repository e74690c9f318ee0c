"""TensorBoard event files: one for each run, in folders like the runs' own."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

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
        events = [_event(epoch, began) for epoch in epochs]
        if is_new := epochs[0]["epoch"] == 1:
            events.insert(0, Event(wall_time=began, file_version="brain.Event:2"))
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb" if is_new else "ab") as file:
                for event in events:
                    RecordWriter(file).write(event.SerializeToString())

    def finish(self, run: Run) -> None:
        """No file stays open."""


def _event(epoch: Epoch, began: float) -> Event:
    values = [Summary.Value(tag=k, simple_value=v) for k, v in epoch.items() if k not in _AXES]
    return Event(
        wall_time=began + epoch["seconds"], step=int(epoch["steps"]), summary=Summary(value=values)
    )
