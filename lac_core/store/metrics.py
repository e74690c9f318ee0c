"""metrics.jsonl: one JSON object an epoch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from lac_core.errors import StoreError
from lac_core.store.files import write_whole, writing
from lac_core.store.run import METRICS

Row = dict[str, Any]

_REMEDY = "`lac resume` rewrites it from the checkpoint."


def _lines(rows: Sequence[Row]) -> bytes:
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def append_metrics(folder: Path, rows: Sequence[Row]) -> None:
    with writing(folder / METRICS), (folder / METRICS).open("ab") as file:
        file.write(_lines(rows))


def replace_metrics(folder: Path, rows: Sequence[Row]) -> None:
    write_whole(folder / METRICS, _lines(rows))


class MetricsTail:
    """Follows one run's metrics, and reads each line once."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / METRICS
        self._offset, self._epochs, self._last_line = 0, 0, b""
        #: The file ends in an unfinished line, as it may while it is written or after a crash.
        self.torn = False

    def read(self) -> tuple[list[Row], bool]:
        """New rows, and whether they replace the earlier ones, as after a resume."""
        try:
            with self._path.open("rb") as file:
                # A rewritten file may reuse the inode, so look for the last line that was read.
                file.seek(self._offset - len(self._last_line))
                restarted = file.read(len(self._last_line)) != self._last_line
                if restarted:
                    file.seek(0, os.SEEK_SET)
                text = file.read()
        except FileNotFoundError:
            text, restarted = b"", self._offset > 0
        except OSError as error:
            raise StoreError(f"Cannot read {self._path}: {error.strerror}.") from None
        offset, epochs = (0, 0) if restarted else (self._offset, self._epochs)
        *lines, rest = text.split(b"\n")
        rows = [self._parse(line, epoch) for epoch, line in enumerate(lines, epochs + 1)]
        self.torn = bool(rest)
        self._offset, self._epochs = offset + len(text) - len(rest), epochs + len(rows)
        if lines or restarted:
            self._last_line = lines[-1] + b"\n" if lines else b""
        return rows, restarted

    def _parse(self, line: bytes, epoch: int) -> Row:
        try:
            row: Row = orjson.loads(line)
            if row["epoch"] == epoch:
                return row
        except ValueError, KeyError, TypeError:
            pass
        raise StoreError(f"{self._path} is damaged at line {epoch}. {_REMEDY}")


def read_metrics(folder: Path, epochs: int | None = None) -> list[Row]:
    """The complete lines. A finished run must have all its `epochs`."""
    tail = MetricsTail(folder)
    rows, _ = tail.read()
    if epochs is not None and len(rows) != epochs:
        ending = ", then a torn line" if tail.torn else ""
        raise StoreError(
            f"{folder / METRICS} holds {len(rows)} of {epochs} epochs{ending}. {_REMEDY}"
        )
    return rows
