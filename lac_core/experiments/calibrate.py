"""Measure this machine's speed of training once, for estimates of time."""

import contextlib
import os
import platform
import subprocess
import time
from typing import NamedTuple

import orjson
from platformdirs import user_cache_path

from lac_core.errors import StoreError
from lac_core.plants.probe import SINGLE_THREADED, python_command
from lac_core.store.files import read_json, write_json


class Speed(NamedTuple):
    """An update takes `update_overhead` seconds a group, and its FLOPs ÷ `flops` a member."""

    flops: float
    update_overhead: float


def machine_speed() -> Speed:
    """Takes a few seconds the first time, in a child process, and is then read from the cache."""
    cache = user_cache_path("lac") / f"speed-{platform.node()}.json"
    measured = read_json(cache)
    if measured.keys() != set(Speed._fields):
        environment = os.environ | SINGLE_THREADED
        measured = orjson.loads(subprocess.check_output(python_command(__name__), env=environment))
        with contextlib.suppress(OSError, StoreError):
            cache.parent.mkdir(parents=True, exist_ok=True)
            write_json(cache, measured, durable=False)
    return Speed(**measured)


def _measure() -> Speed:
    import numpy as np
    import torch

    from lac_core.config.schema import Settings
    from lac_core.config.workload import Workload
    from lac_core.learners.learner import Batch
    from lac_core.learners.losses import Lac
    from lac_core.learners.mlp import tune_process

    tune_process()

    def seconds(settings: Settings) -> float:
        box = -np.ones(3, np.float32), np.ones(3, np.float32)
        learner = Lac([settings], 8, box, [np.random.default_rng(0)], torch.device("cpu"))
        size = settings.batch_size
        fields = (torch.rand(1, width, size) for width in (8, 3, 1, 8, 1, 1))
        batch, times = Batch._make([*fields, torch.randn(2, 1, 3, size)]), []
        for _ in range(15):
            start = time.process_time()
            learner.update(batch)
            times.append(time.process_time() - start)
        return float(np.median(times))

    overhead, large = seconds(Settings(actor=(2,), critic=(2, 2, 2), batch_size=2)), Settings()
    return Speed(Workload(large, 8, 3).update_flops / (seconds(large) - overhead), overhead)


if __name__ == "__main__":
    print(orjson.dumps(_measure()._asdict()).decode())
