"""Measure this machine's speed of training once, for estimates of time."""

import contextlib
import os
import subprocess
import time
import timeit
from typing import NamedTuple

import numpy as np
import orjson
from platformdirs import user_cache_path

from lac_core.config.schema import Settings
from lac_core.config.workload import Workload
from lac_core.errors import StoreError
from lac_core.plants.probe import SINGLE_THREADED, python_command
from lac_core.store.files import read_json, write_json
from lac_core.store.remote_hosts import HOST

_SMALL = Settings(actor=(64, 64), critic=(64, 64, 16), batch_size=128)
_LARGE = Settings()
_OBS, _ACTIONS, _MEMBERS = 8, 3, 5


class Speed(NamedTuple):
    """Seconds of one update: for a group, and for each member with small or large networks."""

    group: float
    small: float
    large: float

    def member(self, flops: int) -> float:
        """Small products reach a far lower rate than large ones."""
        sizes = [Workload(settings, _OBS, _ACTIONS).update_flops for settings in (_SMALL, _LARGE)]
        per_flop = [self.small / sizes[0], self.large / sizes[1]]
        return flops * float(np.interp(np.log(flops), np.log(sizes), per_flop))


def machine_speed() -> Speed:
    """Takes a few seconds the first time, in a child process, and is then read from the cache."""
    cache = user_cache_path("lac") / f"speed-{HOST}.json"
    measured = read_json(cache)
    if measured.keys() != set(Speed._fields):
        environment = os.environ | SINGLE_THREADED
        measured = orjson.loads(subprocess.check_output(python_command(__name__), env=environment))
        with contextlib.suppress(OSError, StoreError):
            cache.parent.mkdir(parents=True, exist_ok=True)
            write_json(cache, measured, durable=False)
    return Speed(**measured)


def _measure() -> Speed:
    import torch

    from lac_core.learners.kernels.mlp import tune_process
    from lac_core.learners.learner import Batch
    from lac_core.learners.losses import Lac

    tune_process()

    def seconds(settings: Settings, members: int) -> float:
        box, size = np.ones(_ACTIONS, np.float32), settings.batch_size
        rngs = np.random.default_rng(0).spawn(members)
        learner = Lac([settings] * members, _OBS, (-box, box), rngs, torch.device("cpu"))
        batch = Batch(
            obs=torch.rand(members, _OBS, size),
            action=torch.rand(members, _ACTIONS, size),
            cost=torch.rand(members, 1, size),
            next_obs=torch.rand(members, _OBS, size),
            terminated=torch.zeros(members, 1, size),
            finite_target=torch.rand(members, 1, size),
            noise=torch.randn(learner.draws, members, _ACTIONS, size),
        )
        times = timeit.repeat(lambda: learner.update(batch), timer=time.process_time, number=4)
        return float(np.median(times)) / 4

    group = seconds(Settings(actor=(2,), critic=(2, 2, 2), batch_size=2), 1)
    small = (seconds(_SMALL, _MEMBERS) - group) / _MEMBERS
    large = (seconds(_LARGE, _MEMBERS) - group) / _MEMBERS
    return Speed(group, small, large)


if __name__ == "__main__":
    print(orjson.dumps(_measure()._asdict()).decode())
