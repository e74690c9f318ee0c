"""Light-driven gene regulatory networks of Han et al. (2020): rings of three and four genes."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from lac_envs.analytic.kicked import KickedModel
from lac_envs.conventions import Float64
from lac_envs.modelling.signals import Input, Observation, State
from lac_envs.modelling.traced import to_float32
from lac_envs.parameters import NonNegative, Positive

#: Levels are in arbitrary units.
LEVEL = "a.u."


class GRN(KickedModel):
    """Make one protein of a three-gene ring follow a sine wave, using light."""

    genes: ClassVar[int] = 3
    kicked = ("p1", 3.0)
    lowest_state = 0.0

    dt: Positive = 1.0
    dissociation: Positive = 1.0
    promoter_strength: NonNegative = 1.6
    mrna_decay: NonNegative = 0.16
    translation_rate: NonNegative = 0.16
    protein_decay: NonNegative = 0.06
    input_gain: NonNegative = 5.0
    noise: NonNegative = 0.0
    reference_offset: NonNegative = 8.0
    reference_amplitude: NonNegative = 7.0
    reference_period: Positive = 200.0
    reference_phase: float = 0.0
    max_cost: Positive = 100.0
    start_level: NonNegative = 5.0
    terminate: bool = True

    @cached_property
    def states(self) -> Sequence[State]:  # type: ignore[override]
        """Every gene's mRNA level, then every gene's protein level."""
        names = [f"{kind}{gene + 1}" for kind in "mp" for gene in range(self.genes)]
        start = (0.0, self.start_level)
        return [State(name, LEVEL, start, weight=1.0 if name == "p1" else 0.0) for name in names]

    @cached_property
    def inputs(self) -> Sequence[Input]:  # type: ignore[override]
        return [Input(f"light {gene + 1}", limits=(0.0, 1.0)) for gene in range(self.genes)]

    @cached_property
    def observations(self) -> Sequence[Observation]:  # type: ignore[override]
        lowest_reference = min(0.0, self.reference_offset - self.reference_amplitude)
        return (
            *(Observation(state.name, LEVEL, (0.0, math.inf)) for state in self.states),
            Observation("p1 reference", LEVEL, (lowest_reference, math.inf)),
            Observation("p1 error", LEVEL),
        )

    def next_state(self, x: Any, u: Any, w: Any) -> Any:
        dt, mrna, protein = self.dt, x[: self.genes], x[self.genes :]
        # Each gene is repressed by the protein of the one before it in the ring.
        repression = self.dissociation + np.roll(protein, 1) ** 2
        transcribed = dt * self.promoter_strength / repression + dt * self.input_gain * u
        next_mrna = mrna * (1 - dt * self.mrna_decay) + transcribed
        next_protein = protein * (1 - dt * self.protein_decay) + dt * self.translation_rate * mrna
        return np.maximum(np.concatenate([next_mrna, next_protein]) + w, 0.0)

    def reference(self, t: Any) -> dict[str, Any]:
        """Rounded to float32 before any use, as in the code behind the published results."""
        wave = np.sin(t * (math.tau / self.reference_period) - self.reference_phase)
        return {"p1": to_float32(self.reference_offset + self.reference_amplitude * wave)}

    def observe(self, x: Any, t: Any = None) -> Any:
        reference = self.reference(t)["p1"]
        return *x, reference, to_float32(x[self.genes]) - reference

    def checked_state(self, value: Any) -> Float64:
        state = super().checked_state(value)
        if state.min() < self.lowest_state:
            raise ValueError(f"no state entry may be below 0, but got {value!r}")
        return state


class CompGRN(GRN):
    """Make one protein of a four-gene ring follow a sine wave, using light."""

    genes = 4

    terminate: bool = False
