"""Training speed, memory and start-up, against the matrix floor and the peers.

`make bench-training` takes about five minutes, and needs two idle cores.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import torch
from threadpoolctl import threadpool_limits

from lac_core.config.plan import make_plan
from lac_core.config.workload import Workload
from lac_core.launch.session import CHECKPOINT_SECONDS, save
from lac_core.learners.kernels.mlp import tune_process
from lac_core.plants.probe import SINGLE_THREADED, probe
from lac_core.plants.source import PlantSource
from lac_core.reports.tables.formats import Format, render
from lac_core.store.checkpoint import Checkpoint
from lac_core.store.metrics import read_metrics
from lac_core.training.trainer import Trainer

LAC = str(Path(sys.executable).with_name("lac"))
CORES = sorted(os.sched_getaffinity(0))

Figure = tuple[str, float, str]


class Timing(NamedTuple):
    wall_seconds: float
    #: Of one member in its fastest epoch, with stepping, testing and writing.
    ms_per_update: float
    worker_megabytes: float


def train(preset: str, seeds: int, epochs: int, cores: int = 1) -> Timing:
    with tempfile.TemporaryDirectory() as out:
        os.sched_setaffinity(0, CORES[:cores])
        options = [f"--seeds=1:{seeds}", f"--set=epochs={epochs}", f"--out={out}"]
        start, memory = time.perf_counter(), 0
        process = psutil.Popen(
            [LAC, "run", "--preset", preset, *options],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while True:
            try:
                assert process.wait(0.5) == 0
                break
            except psutil.TimeoutExpired:
                memory = max([memory, *map(_resident_bytes, process.children())])
        wall = time.perf_counter() - start
        rows = read_metrics(next(Path(out).glob("*/*/seed-1")))
    seconds = min(
        (end["seconds"] - begin["seconds"]) / (end["updates"] - begin["updates"])
        for begin, end in pairwise(rows)
    )
    return Timing(wall, 1e3 * seconds * cores / seeds, memory / 1e6)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0


def matrix_rate(multiply: Callable[..., object], matrices: Any) -> float:
    """FLOP/s on 256×256 matrices, at its best."""
    a, b, out = matrices
    best = min(timeit.repeat(lambda: multiply(a, b, out=out), number=200, repeat=15)) / 200
    return 2 * 256**3 / best


def floor_ms(preset: str, rate: float) -> float:
    return 1e3 * Workload(make_plan(preset).conditions[0].settings, 8, 3).update_flops / rate


def peer_ms(library: str) -> float:
    command = [sys.executable, str(Path(__file__).with_name("peers.py")), library]
    return 1e3 * float(subprocess.check_output(command, env=os.environ | SINGLE_THREADED))


def command_seconds(arguments: Sequence[str]) -> float:
    def run() -> None:
        subprocess.run([LAC, *arguments], stdout=subprocess.DEVNULL, check=True)

    return statistics.median(timeit.repeat(run, number=1, repeat=9))


def checkpoint_share(members: int) -> float:
    """Of training time, for a group of cartpole-alpha0.2 at its end, with full buffers."""
    settings = make_plan("cartpole-alpha0.2").conditions[0].settings
    source = PlantSource.in_project(settings.in_use())
    profile = probe([source])[0].profile
    assert profile
    trainer = Trainer([settings] * members, range(members), source, profile)
    next(_ for _ in trainer.work() if trainer.epochs)
    trainer.history = [rows * settings.epochs for rows in trainer.history]
    trainer.replay.rows[:], trainer.replay.steps = 1, settings.buffer_size
    times = []
    # Not in the temporary folder, which may be in memory.
    with tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as out:
        folders = [Path(tempfile.mkdtemp(dir=out)) for _ in range(members)]
        checkpoints = [Checkpoint(folder) for folder in folders]
        for _ in range(6):
            start = time.perf_counter()
            for member, folder in enumerate(folders):
                save(trainer, member, checkpoints[member], folder)
            times.append(time.perf_counter() - start)
            # More steps than a group takes between two checkpoints.
            trainer.replay.steps += 30_000
    # The first writes the whole buffer, which in training arrives piece by piece.
    return statistics.mean(times[1:]) / CHECKPOINT_SECONDS


def figures() -> Iterator[Figure]:
    os.sched_setaffinity(0, CORES[:1])
    tune_process()
    matrices = torch.rand(3, 256, 256)
    with threadpool_limits(1):
        rate, blas = matrix_rate(torch.mm, matrices), matrix_rate(np.matmul, matrices.numpy())
    yield "torch.mm, GFLOP/s", rate / 1e9, ""
    yield "np.matmul, GFLOP/s", blas / 1e9, ""
    lac, sac = train("grn-alpha0.2", 1, 4), train("grn-sac", 1, 4)
    yield "LAC, ms per update", lac.ms_per_update, ""
    yield "LAC ÷ floor", lac.ms_per_update / floor_ms("grn-alpha0.2", rate), "≤ 1.35"
    yield "LAC ÷ floor at NumPy's rate", lac.ms_per_update / floor_ms("grn-alpha0.2", blas), ""
    yield "SAC, ms per update", sac.ms_per_update, ""
    yield "SAC ÷ floor", sac.ms_per_update / floor_ms("grn-sac", rate), ""
    yield "Stable-Baselines3 ÷ our SAC", peer_ms("stable_baselines3") / sac.ms_per_update, "≥ 2"
    yield "SBX ÷ our SAC", peer_ms("sbx") / sac.ms_per_update, "> 1"
    one, ten = train("demo", 1, 4), train("demo", 10, 3)
    yield "demo alone, ms per update", one.ms_per_update, ""
    yield "demo, one of ten ÷ alone", ten.ms_per_update / one.ms_per_update, "≤ 0.5"
    single, double = (train("grn-alpha0.2", 4, 4, cores) for cores in (1, 2))
    yield "four seeds, one core ÷ two", single.wall_seconds / double.wall_seconds, "≥ 1.8"
    yield "the same, once started", single.ms_per_update * 2 / double.ms_per_update, ""
    yield "worker with four seeds, MB", single.worker_megabytes, "≤ 600"
    for arguments in (["--help"], ["presets"]):
        yield f"lac {arguments[0]}, s", command_seconds(arguments), "≤ 0.4"
    yield "checkpoints of five seeds, % of time", 100 * checkpoint_share(5), "< 2"


if __name__ == "__main__":
    rows = [dict(zip(("figure", "measured", "target"), row, strict=True)) for row in figures()]
    print(render(rows, Format.TEXT), end="")
