"""Bursts of updates: draw batches from the replay, uniformly and with replacement, and learn."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lac_core.config.workload import Workload
from lac_core.learners.learner import Batch, Learner
from lac_core.networks.layers import Floats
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
        self._learner, self._replay, self._scaling = learner, replay, scaling
        self.replay_rngs = [generator(seed, Purpose.REPLAY) for seed in seeds]
        self.noise_rngs = [generator(seed, Purpose.UPDATE_NOISE) for seed in seeds]
        #: The most updates that `run` takes at once.
        self.chunk = min(workload.longest_burst, self._chunk(workload, len(seeds)))
        shape, size = (len(seeds), self.chunk), workload.settings.batch_size
        device, noise_shape = learner.device, (learner.draws, workload.action_size, size)
        #: Each batch's steps, and its noise.
        self._steps = torch.zeros(*shape, size, dtype=torch.int64, device=device)
        self._noise = torch.zeros(*shape, *noise_shape, device=device)
        self._rows, self._offset, self._scale = (
            torch.from_numpy(array).to(device)
            for array in (replay.rows, scaling.offset, scaling.scale)
        )
        self._first_rows = replay.capacity * torch.arange(len(seeds), device=device)[:, None, None]

    def run(self, count: int, members: Sequence[int]) -> dict[str, Floats]:
        """Make `count` updates, of which `members` are drawn for. Metrics are [update, member]."""
        for member in members:
            self._draw(count, member, self._replay.settle(member))
        return {name: values.cpu().numpy() for name, values in self._launch(count).items()}

    def _chunk(self, workload: Workload, members: int) -> int:
        by_pause = _CHUNK_FLOPS / workload.update_flops
        return math.ceil(min(by_pause, _CHUNK_BYTES / workload.batch_bytes) / members)

    def _draw(self, count: int, member: int, settled: range) -> None:
        steps, noise = self._steps.numpy()[member, :count], self._noise.numpy()[member, :count]
        # Unlike `integers`, `random` gives the same stream however the draws are split up.
        steps[:] = self.replay_rngs[member].random(steps.shape) * len(settled)
        steps += settled.start
        self.noise_rngs[member].standard_normal(dtype=np.float32, out=noise)

    def _launch(self, count: int) -> dict[str, Tensor]:
        return self._updates(count)

    def _updates(self, count: int) -> dict[str, Tensor]:
        """Reads no value back from the device, so that a CUDA graph can record it."""
        results = [self._learner.update(batch) for batch in self._batches(count)]
        by_name = {name: [result[name] for result in results] for name in results[0]}
        return {name: torch.stack(values).flatten(1) for name, values in by_name.items()}

    def _batches(self, count: int) -> list[Batch]:
        replay = self._replay
        places = self._steps[:, :count] % replay.capacity + self._first_rows
        drawn = self._rows.flatten(0, 1).index_select(0, places.flatten())
        # [member, update, column, sample]
        rows = drawn.unflatten(0, places.shape).mT.contiguous()
        for obs in (rows[:, :, replay.obs], rows[:, :, replay.next_obs]):
            obs.sub_(self._offset[..., None]).div_(self._scale[..., None])
        # The last column marks the ends of episodes, which only the replay itself needs.
        fields = [field.unbind(1) for field in rows[:, :, :-1].split(replay.widths, dim=2)]
        noise = self._noise[:, :count].transpose(0, 2).unbind(1)
        return [Batch._make(parts) for parts in zip(*fields, noise, strict=True)]
