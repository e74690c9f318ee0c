"""A proof with what it is about, and what may be said of it. Reading one runs no code of a run."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lac_core.errors import UsageError
from lac_core.evidence.certificate.proof import Contraction, Proof, Recurrence
from lac_core.evidence.certificate.request import Request
from lac_core.evidence.certificate.tree import FAILING, LARGEST_ANGLE, OPEN, PROVED, Codes
from lac_core.reports.tables.formats import Row
from lac_envs.conventions import Flags, Float64


@dataclass(frozen=True)
class Subject:
    plant: str
    states: list[str]
    units: list[str]
    #: [low and high, state]
    limits: list[list[float]]
    target: list[float]
    dt: float
    #: The model has `failed` or `max_cost`.
    can_fail_otherwise: bool
    #: Of the equations, the policy, the limits and the region.
    digest: str


@dataclass(frozen=True)
class Progress:
    """Nothing in here is part of the proof."""

    #: Of the true share, from simulated starts.
    estimate: float = 0.0
    seconds: float = 0.0
    box_steps: int = 0
    #: Why more time would prove no more, or "" if it would.
    ending: str = ""
    #: What the last `--check` found: "whole", "sample" or "failed"; and how many boxes it tried.
    check: str | None = None
    checked_boxes: int | None = None


@dataclass(frozen=True, eq=False)
class Certificate:
    proof: Proof
    request: Request
    subject: Subject
    progress: Progress
    #: [pair of states, trajectory, time, the two states]: simulated, from starts in each slice.
    paths: Float64

    def contains(self, states: ArrayLike) -> Flags:
        """For each row of `states`, whether it is a start in the proved part of the region."""
        size = len(self.subject.states)
        try:
            points = np.asarray(states, np.float64)
        except TypeError, ValueError:
            points = np.empty(0)
        if points.shape[-1:] != (size,):
            raise UsageError(
                f"Each row must be a state, of {size} numbers: {', '.join(self.subject.states)}."
            )
        is_proved: Flags = self.codes_at(points.reshape(-1, size)) == PROVED
        return is_proved.reshape(points.shape[:-1])

    @np.errstate(invalid="ignore")
    def codes_at(self, points: Float64) -> Codes:
        low, high = self.proof.region.box
        turned = points - math.tau * np.floor((points - low) / math.tau)
        is_away = self.proof.wraps & ((points < low) | (points > high))
        points = np.where(is_away & (np.abs(points) <= LARGEST_ANGLE), turned, points)
        codes = self.proof.region.at(points)
        return np.full_like(codes, OPEN) if self.progress.check == "failed" else codes

    @cached_property
    def _exact_share(self) -> Fraction:
        return Fraction() if self.progress.check == "failed" else self.proof.region.share(PROVED)

    @property
    def share(self) -> float:
        """Of the region, at least."""
        return _rounded_down(self._exact_share)

    @property
    def region_volume(self) -> Fraction:
        """In the states that vary in it."""
        sides = (Fraction(high) - Fraction(low) for low, high in self.proof.region.box.T.tolist())
        return math.prod(filter(None, sides), start=Fraction(1))

    @property
    def volume(self) -> float:
        return _rounded_down(self._exact_share * self.region_volume)

    @property
    def verdict(self) -> str:
        is_refuted = self.proof.witness is not None and self.request.region != "limits"
        if is_refuted and self.progress.check != "failed":
            return "refuted"
        return "proved" if self._exact_share == 1 else "partial" if self._exact_share else "unknown"

    @property
    def centre(self) -> Float64:
        """Of the core, or else the target."""
        match self.proof.core:
            case Contraction(centre=centre):
                return centre
            case Recurrence(ball=ball):
                return np.asarray(ball.mean(0))
        return np.array(self.subject.target)

    @property
    def offsets(self) -> Float64:
        """Of the centre from the target, but for whole turns."""
        offsets = self.centre - self.subject.target
        return np.where(
            self.proof.wraps, offsets - math.tau * np.round(offsets / math.tau), offsets
        )

    @property
    def arrival_steps(self) -> int:
        """Within so many every proved start is in the core."""
        return self.proof.steps * (len(self.proof.zones) + 1)

    def row(self) -> Row:
        proof, core, progress = self.proof, self.proof.core, self.progress
        trees = [proof.region, *proof.zones, *([core.tree] if isinstance(core, Recurrence) else [])]
        ball: Any = np.ptp(core.ball, axis=0) / 2 if isinstance(core, Recurrence) else None
        return {
            "region": self.request.region,
            "verdict": self.verdict,
            "share": self.share,
            "volume": self.volume,
            "region_volume": float(self.region_volume),
            "failing_share": _rounded_down(proof.region.share(FAILING)),
            "estimated_share": progress.estimate,
            "offset": math.hypot(*self.offsets) if core else None,
            "rate": core.rate if isinstance(core, Contraction) else None,
            "ball": None if ball is None else math.hypot(*ball) * (1 + 1e-12),
            "boxes": sum(int(np.count_nonzero(tree.codes == PROVED)) for tree in trees),
            "box_steps": progress.box_steps,
            "seconds": round(progress.seconds, 2),
            "finished": bool(progress.ending),
            "check": progress.check,
            "checked_boxes": progress.checked_boxes,
        }


def _rounded_down(exact: Fraction) -> float:
    nearest = float(exact)
    return nearest if nearest <= exact else math.nextafter(nearest, 0)
