"""What is known of an environment once it has been tried. Plain data, cheap to import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from lac_core.plants.endings import Endings
from lac_core.plants.project.manifest import Manifest
from lac_core.plants.spaces import ActionBox, Space, format_1_spaces, space_from_data

#: An episode is truncated here even if the environment's own time limit never comes.
LONGEST_EPISODE = 100_000
_FORMAT_1_SPACES = ("obs_shape", "obs_keys", "action_shape", "action_low", "action_high")
_OF_SPACES = ("observations", "actions", *_FORMAT_1_SPACES)


@dataclass(frozen=True)
class Labels:
    """A Model's names, with their units. A list is empty where the plant gives none."""

    states: list[str] = field(default_factory=list)
    observations: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    #: Of the state of interest, and so of the reference and the error.
    tracked: list[str] = field(default_factory=list)


def label(labels: list[str], index: int, otherwise: str) -> str:
    return str(labels[index]) if index < len(labels) else otherwise


@dataclass(frozen=True)
class PlantProfile:
    """Stored with each run."""

    observations: Space
    actions: ActionBox
    episode_steps: int
    #: An episode repeats exactly from its seed and actions.
    reproducible: bool
    #: Time of one step, and memory of one instance, when it was tried.
    step_seconds: float
    instance_bytes: int
    batched: bool
    endings: Endings = field(default_factory=Endings)
    #: The step at which a plant with no declared limit was seen to truncate.
    truncates_at: int | None = None
    #: Its instances disturb each other, so each gets a process of its own.
    shares_state: bool = False
    #: Of a built-in environment's behaviour.
    revision: int = 1
    labels: Labels = field(default_factory=Labels)

    @property
    def horizon(self) -> int:
        """The steps of an episode that does not fail."""
        return self.truncates_at or self.episode_steps

    @property
    def trains_as_in_format_1(self) -> bool:
        """Format 1 misread these endings, and let instances disturb each other."""
        return not (self.endings.is_shown or (self.shares_state and self.reproducible))

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`. It reads what format 1 stored too."""
        if "obs_shape" in data:
            spaces = format_1_spaces(data, data["action_low"], data["action_high"])
        else:
            spaces = space_from_data(data["observations"]), ActionBox(**data["actions"])
        rest = {name: data[name] for name in data if name not in _OF_SPACES}
        rest["endings"] = Endings(**data.get("endings", {}))
        rest["labels"] = Labels(**data.get("labels", {}))
        return cls(*spaces, **rest)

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
    #: Worth telling at launch, though it passed.
    is_news: bool = False


@dataclass
class PlantReport:
    """`profile` is None exactly when a finding blocks."""

    findings: list[Finding] = field(default_factory=list)
    profile: PlantProfile | None = None
    manifest: Manifest = field(default_factory=Manifest)
    #: It is a Model with a place of rest, and with equations that can be differentiated.
    is_regulated_model: bool = False
