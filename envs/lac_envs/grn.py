"""Light-driven gene regulatory networks of Han et al. (2020): rings of three and four genes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from lac_envs.analytic import AnalyticEnv
from lac_envs.conventions import Flags, Float32, Float64
from lac_envs.parameters import non_negative, positive
from lac_envs.plant import Plant

KICK_PROTEIN = 3.0


@dataclass(frozen=True, kw_only=True)
class GRN(Plant):
    """The state is every gene's mRNA level, then every gene's protein level."""

    genes: ClassVar[int] = 3
    state_size: ClassVar[int] = 6
    lowest_state: ClassVar[float] = 0.0

    dt: float = positive(1.0)
    dissociation: float = positive(1.0)
    promoter_strength: float = non_negative(1.6)
    mrna_decay: float = non_negative(0.16)
    translation_rate: float = non_negative(0.16)
    protein_decay: float = non_negative(0.06)
    input_gain: float = non_negative(5.0)
    noise: float = non_negative(0.0)
    reference_offset: float = non_negative(8.0)
    reference_amplitude: float = non_negative(7.0)
    reference_period: float = positive(200.0)
    reference_phase: float = 0.0
    max_cost: float = positive(100.0)
    start_level: float = non_negative(5.0)
    terminate: bool = True

    @property
    def noise_amplitude(self) -> float:
        return self.noise

    @cached_property
    def _repressor_rows(self) -> NDArray[np.intp]:
        """Each gene is repressed by the protein of the one before it in the ring."""
        return self.genes + np.roll(np.arange(self.genes), 1)

    def action_space(self) -> Box[np.float32]:
        return Box(0.0, 1.0, shape=(self.genes,))

    def observation_space(self) -> Box[np.float32]:
        lowest_reference = min(0.0, self.reference_offset - self.reference_amplitude)
        low = np.array([0.0] * self.state_size + [lowest_reference, -np.inf], dtype=np.float32)
        return Box(low, np.full_like(low, np.inf))

    def draw_start(self, rng: np.random.Generator) -> Float64:
        return rng.uniform(0.0, self.start_level, self.state_size)

    def advance(self, state: Float64, action: Float64, noise: Float64 | None) -> None:
        dt, mrna, protein = self.dt, state[: self.genes], state[self.genes :]
        repression = self.dissociation + np.square(state.take(self._repressor_rows, axis=0))
        transcribed = dt * self.promoter_strength / repression + dt * self.input_gain * action
        # Proteins go first, because they need the old mRNA levels.
        protein *= 1 - dt * self.protein_decay
        protein += dt * self.translation_rate * mrna
        mrna *= 1 - dt * self.mrna_decay
        mrna += transcribed
        if noise is not None:
            state += noise
        np.maximum(state, 0.0, out=state)

    def reference(self, steps: Float64) -> Float32:
        """Rounded to float32 before any use, as in the code behind the published results."""
        angle = steps * (math.tau * self.dt / self.reference_period)
        if self.reference_phase:
            angle -= self.reference_phase
        return (self.reference_offset + self.reference_amplitude * np.sin(angle)).astype(np.float32)

    def measure(self, state: Float64, steps: Float64) -> tuple[Float32, Float64, Flags]:
        reference = self.reference(steps)
        entries = np.empty((self.state_size + 2, len(steps)), dtype=np.float32)
        entries[:-2] = state
        entries[-2] = reference
        entries[-1] = entries[self.genes] - reference
        cost = np.square(state[self.genes] - reference)
        terminated = cost > (self.max_cost if self.terminate else math.inf)
        return np.ascontiguousarray(entries.T), cost, terminated

    def tracked(self, state: Float64, steps: Float64) -> tuple[Float64, Float64]:
        return self.reference(steps).astype(np.float64)[None], state[self.genes][None]

    def kick(self, state: Float64, direction: int) -> None:
        state[self.genes] = np.maximum(state[self.genes] + direction * KICK_PROTEIN, 0.0)


@dataclass(frozen=True, kw_only=True)
class CompGRN(GRN):
    genes: ClassVar[int] = 4
    state_size: ClassVar[int] = 8

    terminate: bool = False


class GRNEnv(AnalyticEnv[GRN]):
    """Make one protein of a three-gene ring follow a sine wave, using light."""

    plant_type = GRN


class CompGRNEnv(AnalyticEnv[CompGRN]):
    """Make one protein of a four-gene ring follow a sine wave, using light."""

    plant_type = CompGRN
