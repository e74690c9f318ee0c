"""A run's checkpoint: one state file, and the replay in segments that are written once.

The state file names its segments and is replaced last, so a checkpoint is whole or absent, and
its cost does not grow with the buffer.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lac_core.controllers.policy import Floats
from lac_core.snapshot import Snapshot
from lac_core.store.arrays import load_arrays, save_arrays
from lac_core.store.files import writing
from lac_core.store.run import CHECKPOINT


class _Segment(NamedTuple):
    start: int
    end: int
    checksum: str = ""

    @property
    def name(self) -> str:
        return f"replay-{self.start:010d}-{self.end:010d}.safetensors"


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / CHECKPOINT
        self._state = self._folder / "state.safetensors"
        self._segments: list[_Segment] = []
        self._remedy = (
            f"Nothing was changed. Restore it from a copy, or delete {self._folder} and run "
            "`lac resume` to train this run again from its first step."
        )

    @property
    def replay_end(self) -> int:
        """The step up to which the replay is stored."""
        return self._segments[-1].end if self._segments else 0

    def load(self) -> Snapshot | None:
        if not self._state.exists():
            return None
        arrays, data = load_arrays(self._state, self._remedy)
        self._segments = [_Segment(*segment) for segment in data.pop("segments")]
        return arrays, data

    def replay(self) -> Iterator[tuple[int, Floats]]:
        """Each stored segment's first step and rows."""
        for segment in self._segments:
            arrays, _ = load_arrays(self._folder / segment.name, self._remedy, segment.checksum)
            yield segment.start, arrays["rows"]

    def save(self, snapshot: Snapshot, start: int, rows: Floats, oldest: int) -> None:
        """Add the `rows` from step `start` on, and drop segments that end by step `oldest`."""
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
        segments = [segment for segment in self._segments if segment.end > oldest]
        if len(rows):
            new = _Segment(start, start + len(rows))
            checksum = save_arrays(self._folder / new.name, {"rows": rows})
            segments.append(new._replace(checksum=checksum))
        arrays, data = snapshot
        save_arrays(self._state, arrays, data | {"segments": segments})
        self._segments = segments
        needed = {segment.name for segment in segments}
        with writing(self._folder):
            for path in self._folder.glob("*replay-*"):
                if path.name not in needed:
                    path.unlink()
