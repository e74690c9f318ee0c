"""What is trained, tuned and measured, and on which seeds."""

import itertools
from dataclasses import dataclass
from typing import Any

#: Nothing that is reported was chosen on the seeds or the episodes that it is reported on.
TUNING_SEED = 100
EPISODES: dict[str, Any] = {"episodes": 100, "seed": 0}
TUNING_EPISODES: dict[str, Any] = {"episodes": 20, "seed": 1}
#: No episode can fail, so the audit's other tests decide, and they need fewer episodes.
AUDIT: dict[str, Any] = {"episodes": 60, "max_failure": 0.05}
#: Final values and convergence are judged on this many last epochs.
LAST_EPOCHS = 5


@dataclass(frozen=True)
class Task:
    name: str
    preset: str
    #: The last steps of an episode, over which the error counts.
    window: int
    #: Metres of error, and CPU seconds a seed with five seeds on one core.
    target_error: float
    target_seconds: float
    protocols: tuple[str, ...] = ()


_PROTOCOLS = ("panda-noise", "panda-payload", "panda-model", "panda-engines")
PLANAR = (
    Task("reach", "panda-reach-fast", 100, 0.001, 120, _PROTOCOLS),
    Task("figure-8", "panda-track-fast", 950, 0.002, 180, (*_PROTOCOLS, "panda-paths")),
)
#: What wins here is used on both planar tasks.
TUNING_TASK = PLANAR[0]
SEVEN_JOINTS = (
    Task("seven-joint reach", "panda7-reach-fast", 100, 0.002, 300),
    Task("seven-joint figure-8", "panda7-track-fast", 950, 0.004, 480),
)


@dataclass(frozen=True)
class Method:
    """`changes` and one point of `grid` are laid over a task's preset."""

    name: str
    changes: dict[str, Any]
    grid: dict[str, list[float]]


def points(grid: dict[str, list[float]]) -> list[dict[str, float]]:
    return [dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())]


_ENTROPIES = [-1.5, 0.5]
_FINITE_GRID = {"lr_critic": [1e-3, 3e-3], "target_entropy": _ENTROPIES}
_INFINITE_GRID = {"gamma": [0.85, 0.95], "target_entropy": _ENTROPIES}
_INFINITE = {"horizon": "inf", "tau": 0.02}
#: Each LAC is followed by the SAC that it is compared with.
METHODS = (
    Method("LAC finite", {}, _FINITE_GRID),
    Method("SAC finite", {"algo": "sac"}, _FINITE_GRID),
    Method("LAC infinite", _INFINITE, _INFINITE_GRID),
    Method("SAC infinite", {"algo": "sac", **_INFINITE}, _INFINITE_GRID),
)

BASELINE = "PD"
BASELINE_GRID: dict[str, list[float]] = {
    "frequency": [10, 20, 30],
    "damping_ratio": [0.7, 1],
    "approach_speed": [0.35, 0.5, 0.7],
}

#: The appendix's presets, and the epochs that their shortened runs take.
APPENDIX = {
    "panda-reach-lac": 12,
    "panda-reach-sac": 12,
    "panda-track-lac": 6,
    "panda-track-sac": 6,
}
