"""Bursts of updates: the host draws the random numbers, and the learner's device does the rest."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lac_core.config.workload import Workload
from lac_core.learners.learner import Batch, Learner
from lac_core.learners.policy import Floats
from lac_core.training.replay import Replay
from lac_core.training.scaling import ObsScaling
from lac_core.training.streams import Purpose, generator

# Batches are drawn for several updates at once, within these bounds on pause and memory.
_CHUNK_FLOPS, _CHUNK_BYTES = 8e9, 4e6


class Bursts:
    """On a CPU, where the tensors are the host's own arrays."""

    def __init__(
        self,
        learner: Learner,
        replay: Replay,
        scaling: ObsScaling,
        seeds: Sequence[int],
        workload: Workload,
    ) -> None:
        self._learner, self._replay = learner, replay
        self.replay_rngs = [generator(seed, Purpose.REPLAY) for seed in seeds]
        self.noise_rngs = [generator(seed, Purpose.UPDATE_NOISE) for seed in seeds]
        #: The most updates that `run` takes at once.
        self.chunk = min(workload.longest_burst, self._chunk(workload, len(seeds)))
        shape, size = (len(seeds), self.chunk), workload.settings.batch_size
        self._places = np.zeros((*shape, size), np.int64)
        self._noise = np.zeros((*shape, learner.draws, workload.action_size, size), np.float32)
        #: What changes before every run, on the host and on the device.
        self._host_inputs = [
            torch.from_numpy(array)
            for array in (self._places, self._noise, scaling.offset, scaling.scale)
        ]
        self._inputs = [tensor.to(learner.device) for tensor in self._host_inputs]
        self._rows = torch.from_numpy(replay.rows).to(learner.device)

    def run(self, count: int, members: Sequence[int]) -> dict[str, Floats]:
        """Make `count` updates, of which `members` are drawn for. Metrics are [update, member]."""
        for member in members:
            self._replay.settle(member)
        self._draw_all(count, members)
        return {name: values.cpu().numpy() for name, values in self._launch(count).items()}

    def _chunk(self, workload: Workload, members: int) -> int:
        by_pause = _CHUNK_FLOPS / workload.update_flops
        return math.ceil(min(by_pause, _CHUNK_BYTES / workload.batch_bytes) / members)

    def _draw_all(self, count: int, members: Sequence[int]) -> None:
        for member in members:
            self._draw(count, member)

    def _draw(self, count: int, member: int) -> None:
        places, noise = self._places[member, :count], self._noise[member, :count]
        drawn = self._replay.draw(member, self.replay_rngs[member], places.shape)
        np.add(drawn, member * self._replay.capacity, out=places)
        self.noise_rngs[member].standard_normal(dtype=np.float32, out=noise)

    def _launch(self, count: int) -> dict[str, Tensor]:
        return self._updates(count)

    def _updates(self, count: int) -> dict[str, Tensor]:
        """Reads no value back from the device, so that a CUDA graph can record it."""
        replay, (places, noise, offset, scale) = self._replay, self._inputs
        places = places[:, :count]
        drawn = self._rows.flatten(0, 1).index_select(0, places.flatten())
        rows = drawn.unflatten(0, places.shape).mT.contiguous()
        for obs in (rows[:, :, replay.obs], rows[:, :, replay.next_obs]):
            obs.sub_(offset[..., None]).div_(scale[..., None])
        fields = (*rows[:, :, :-1].split(replay.widths, dim=2), noise[:, :count].transpose(0, 2))
        batches = map(Batch, *(field.unbind(1) for field in fields))
        results = [self._learner.update(batch) for batch in batches]
        return {name: torch.stack([each[name] for each in results])[:, :, 0] for name in results[0]}
