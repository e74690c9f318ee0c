"""Every step of every episode, as CSV."""

from typing import BinaryIO

import numpy as np
import orjson

from lac_core.errors import UsageError
from lac_core.evidence.rollout import Trace
from lac_core.plants.source import is_built_in
from lac_core.reports.tables.formats import Format, render
from lac_core.store.run import Run


class TrajectoryWriter:
    """A row holds what the plant showed and was given at a step, and the cost and error after."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._header = ""
        self._episodes: dict[Run, int] = {}

    def write(self, run: Run, trace: Trace) -> None:
        series = {"obs": trace.obs[:-1], "action": trace.action, "error": trace.error}
        blocks = {name: block for name, block in series.items() if block is not None}
        self._begin(_header(run, {name: block.shape[2] for name, block in blocks.items()}))
        label = render([{"run": run.title, "seed": run.seed}], Format.CSV).partition("\n")[2][:-1]
        first = self._episodes.get(run, 0)
        self._episodes[run] = first + len(trace.length)
        for slot, length in enumerate(trace.length.tolist()):
            parts = [trace.cost[:length, slot], *(b[:length, slot] for b in blocks.values())]
            start, end = f"{label},{first + slot},".encode(), b",%d\n" % trace.failed[slot]
            # orjson prints the shortest digits that read back exactly, and does so fast.
            table = np.ascontiguousarray(np.column_stack(parts), np.float32)
            text = orjson.dumps(table, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"null", b"")
            lines = text[2:-2].split(b"],[")[:length]
            self._file.writelines(b"%b%d,%b%b" % (start, *line, end) for line in enumerate(lines))

    def _begin(self, header: str) -> None:
        if not self._header:
            self._header = header
            self._file.write(f"{header}\n".encode())
        elif header != self._header:
            raise UsageError("These runs need different columns. Write one file for each plant.")


def _header(run: Run, sizes: dict[str, int]) -> str:
    """A user's Model names its columns. Those of any other plant are numbered."""
    first, last = ["run", "seed", "episode", "step", "cost"], ["failed"]
    numbered = [f"{name}_{index}" for name, size in sizes.items() for index in range(size)]
    labels = run.plant.labels
    errors = [f"error of {name}" for name in labels.tracked]
    named = [*labels.observations, *labels.actions, *errors]
    is_telling = len({*first, *named, *last}) == len({*first, *numbered, *last})
    names = named if is_telling and not is_built_in(run.settings["env"]) else numbered
    return render([dict.fromkeys([*first, *names, *last])], Format.CSV).partition("\n")[0]
