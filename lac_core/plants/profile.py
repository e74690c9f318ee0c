"""What is known of an environment once it has been tried. Plain data, cheap to import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from lac_core.plants.spaces import ActionBox, Space, format_1_spaces, space_from_data

#: An episode is truncated here even if the environment's own time limit never comes.
LONGEST_EPISODE = 100_000
_FORMAT_1_SPACES = ("obs_shape", "obs_keys", "action_shape", "action_low", "action_high")
_OF_SPACES = ("observations", "actions", *_FORMAT_1_SPACES)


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

    observations: Space
    actions: ActionBox
    episode_steps: int
    #: An episode repeats exactly from its seed and actions.
    reproducible: bool
    #: SHA-256 of each of the user's own files that the environment loaded, by absolute path.
    sources: dict[str, str]
    #: Time of one step, and memory of one instance, when it was tried.
    step_seconds: float
    instance_bytes: int
    batched: bool

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`. It reads what format 1 stored too."""
        if "obs_shape" in data:
            spaces = format_1_spaces(data, data["action_low"], data["action_high"])
        else:
            spaces = space_from_data(data["observations"]), ActionBox(**data["actions"])
        return cls(*spaces, **{name: data[name] for name in data if name not in _OF_SPACES})

    @property
    def obs_size(self) -> int:
        return self.observations.size

    @property
    def action_size(self) -> int:
        return self.actions.size

    @property
    def action_low(self) -> list[float]:
        return self.actions.low

    @property
    def action_high(self) -> list[float]:
        return self.actions.high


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
