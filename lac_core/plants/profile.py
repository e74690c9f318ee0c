"""What is known of an environment once it has been tried. Plain data, cheap to import."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

#: An episode is truncated here even if the environment's own time limit never comes.
LONGEST_EPISODE = 100_000


@dataclass(frozen=True)
class PlantSource:
    """All that it takes to make an environment in another process."""

    env: str
    kwargs: dict[str, Any]
    max_episode_steps: int | str
    reward_is_cost: bool
    #: Where the command was given: local modules and relative paths start here.
    directory: str
    #: The text of a plant file as it was at launch. None reads the file.
    code: str | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any], directory: str, code: str | None = None) -> Self:
        names = ("env", "env_kwargs", "max_episode_steps", "reward_is_cost")
        env, kwargs, limit, reward_is_cost = (settings[name] for name in names)
        return cls(env, kwargs, limit, reward_is_cost, directory, code)


@dataclass(frozen=True)
class PlantProfile:
    """Stored with each run."""

    obs_shape: list[int]
    #: Flattened size of each entry of a Dict observation, in the order in which they are joined.
    obs_keys: dict[str, int]
    action_shape: list[int]
    action_low: list[float]
    action_high: list[float]
    episode_steps: int
    #: An episode repeats exactly from its seed and actions.
    reproducible: bool
    #: SHA-256 of each of the user's own files that the environment loaded, by absolute path.
    sources: dict[str, str]
    #: Time of one step, and memory of one instance, when it was tried.
    step_seconds: float
    instance_bytes: int
    batched: bool

    @property
    def obs_size(self) -> int:
        return math.prod(self.obs_shape)

    @property
    def action_size(self) -> int:
        return len(self.action_low)


@dataclass(frozen=True)
class Finding:
    """One check. `blocks` means that training cannot even start."""

    check: str
    passed: bool
    detail: str
    blocks: bool = False


@dataclass
class PlantReport:
    """`profile` is None exactly when a finding blocks."""

    findings: list[Finding] = field(default_factory=list)
    profile: PlantProfile | None = None
    code: str | None = None
