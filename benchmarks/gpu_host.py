"""The host's share of the GRN grid on a GPU: 75 members, with the device's arithmetic left out.

It needs no GPU, and says nothing of one: python benchmarks/gpu_host.py
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from lac_core.config.plan import make_plan
from lac_core.launch import session
from lac_core.launch.enqueue import enqueue
from lac_core.launch.prepare import prepare
from lac_core.learners.actor import Actor
from lac_core.learners.kernels.mlp import tune_process
from lac_core.networks.layers import Floats, Normalise
from lac_core.reports.tables.formats import Format, render
from lac_core.store.files import Lock
from lac_core.training import trainer
from lac_core.training.accelerator import DeviceBursts
from lac_core.training.collector import Sampler

_GRN_ACTIONS = 3
_METRICS = ("critic_loss", "actor_loss", "entropy", "beta", "lambda", "delta")
seconds: defaultdict[str, float] = defaultdict(float)


class Idle(DeviceBursts):
    def _draw(self, count: int, member: int, settled: range) -> None:
        # Two launches for each member, as on a GPU, but with next to nothing to fill.
        super()._draw(0, member, settled)

    def _execute(self, count: int) -> dict[str, torch.Tensor]:
        return dict.fromkeys(_METRICS, torch.zeros(count, len(self.replay_rngs)))


class Steady(Actor):
    """A constant action that keeps test episodes alive to their end."""

    def heads(self, scaled: Floats) -> Floats:
        return np.full((*scaled.shape[:2], 2 * _GRN_ACTIONS), -1, np.float32)


def steady(self: trainer.Trainer) -> Actor:
    scaling = Normalise(self._scaling.offset, self._scaling.scale)
    return Steady(scaling, (), self._into_box, _GRN_ACTIONS)


def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments)
        seconds[name] += time.perf_counter() - start
        return result

    return call


def measure(out: Path) -> Iterator[tuple[str, float]]:
    prepared, launch = prepare(make_plan("grn-grid"), out), out / "launch"
    lock = Lock.acquire(launch)
    assert lock
    for run in prepared.runs:
        enqueue(run, launch)
    with (
        lock,
        patch.object(trainer, "Bursts", Idle),
        patch.object(trainer.Trainer, "_actor", steady),
        patch.object(session, "_log_prints"),
        patch.object(Sampler, "step", timed("stepping", Sampler.step)),
        patch.object(Idle, "run", timed("preparing bursts", Idle.run)),
        patch.object(session, "save", timed("checkpoints", session.save)),
    ):
        training = session.Session(launch, "cpu", lambda: None)
        start = time.perf_counter()
        training.train([run.path for run in prepared.runs])
        total = time.perf_counter() - start
    assert not training.failures, training.failures
    yield from seconds.items()
    yield "tests, logging and start-up", total - sum(seconds.values())
    yield "all", total


if __name__ == "__main__":
    tune_process()
    # Not in the temporary folder, which may be in memory.
    with threadpool_limits(1), tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as folder:
        parts = [{"part": part, "seconds": time} for part, time in measure(Path(folder).resolve())]
    print(render(parts, Format.TEXT), end="")
