"""What a GPU takes over from the host: it keeps the replay, draws, records graphs and acts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lac_core.config.workload import Workload
from lac_core.learners.actor import Actor
from lac_core.learners.kernels.mlp import Mlp
from lac_core.networks.layers import Floats
from lac_core.training.bursts import Bursts


class DeviceBursts(Bursts):
    """For a device with memory of its own. The host's replay stays, for checkpoints."""

    _copied_steps = _copied_revisions = 0

    def _chunk(self, workload: Workload, members: int) -> int:
        return workload.graph_updates

    @cached_property
    def _generator(self) -> torch.Generator:
        return torch.Generator(self._learner.device)

    def _draw(self, count: int, member: int, settled: range) -> None:
        # Seeded from the member's own stream, which is then all that a checkpoint needs.
        generator = self._generator.manual_seed(int(self.noise_rngs[member].integers(2**63)))
        self._steps[member, :count].random_(settled.start, settled.stop, generator=generator)
        self._noise[member, :count].normal_(generator=generator)

    def _launch(self, count: int) -> dict[str, Tensor]:
        replay, device = self._replay, self._learner.device
        self._offset.copy_(torch.from_numpy(self._scaling.offset))
        self._scale.copy_(torch.from_numpy(self._scaling.scale))
        if self._copied_revisions != replay.revisions:
            self._copied_steps, self._copied_revisions = 0, replay.revisions
        # The last rows that were copied have got their targets since.
        start = max(replay.oldest, self._copied_steps - replay.horizon)
        places = np.arange(start, replay.steps) % replay.capacity
        new_rows = torch.from_numpy(replay.rows[:, places]).to(device)
        self._rows.index_copy_(1, torch.from_numpy(places).to(device), new_rows)
        self._copied_steps = replay.steps
        return self._execute(count)

    def _execute(self, count: int) -> dict[str, Tensor]:
        return self._updates(count)


class GraphedBursts(DeviceBursts):
    """Each length of burst is recorded once as a CUDA graph, and then replayed with one launch."""

    _is_warm = False

    @cached_property
    def _graphs(self) -> dict[int, tuple[torch.cuda.CUDAGraph, dict[str, Tensor]]]:
        return {}

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        return torch.cuda.Stream()

    def _execute(self, count: int) -> dict[str, Tensor]:
        if not self._is_warm:
            # Libraries and buffers must be set up before a capture, and off the default stream.
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                metrics = self._updates(count)
            torch.cuda.synchronize()
            self._is_warm = True
            return metrics
        if count not in self._graphs:
            # Graphs may share memory, because each one's results are read before the next runs.
            pool = next((graph.pool() for graph, _ in self._graphs.values()), None)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool, self._stream):
                self._graphs[count] = graph, self._updates(count)
        graph, metrics = self._graphs[count]
        graph.replay()
        return metrics


@dataclass(frozen=True)
class DeviceActor(Actor):
    """Acts through the learner's own network: 75 actors are 20 MB, too much to read each step."""

    mlp: Mlp

    def heads(self, scaled: Floats) -> Floats:
        inputs = torch.from_numpy(scaled).to(self.mlp.params.device)
        return self.mlp(inputs.mT).cpu().numpy().mT
