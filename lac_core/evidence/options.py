"""The settings of an evaluation, declared once for commands, functions and protocol files."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from lac_core.config.nesting import KEYWORD, dotted, merged, nested
from lac_core.config.values import MAX_SEED, parse_value
from lac_core.errors import UsageError, suggest
from lac_core.plants.profile import LONGEST_EPISODE

MAX_EPISODES = 100_000

Steps = Annotated[int, Field(ge=1, le=LONGEST_EPISODE)]
Share = Annotated[float, Field(gt=0, lt=1)]
Size = Annotated[float, Field(ge=0, le=1e12)]


class EpisodeOptions(BaseModel):
    """Which episodes are run, and on what plant. None leaves the choice to the command."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES)] | None = None
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    confidence: Annotated[float, Field(ge=0.8, le=0.9999)] = 0.95
    window: Steps | None = None
    failure_cost: Size | None = None
    max_episode_steps: Steps | None = None
    env_kwargs: dict[str, JsonValue] = {}

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> Self:
        """Later layers win. Values may be Python data, or text as typed on the command line."""
        values: dict[str, Any] = {}
        for layer in layers:
            given = {k: cls._parsed(k, value) for k, value in layer.items() if value is not None}
            values = merged(values, nested(given))
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise cls._explained(error, values) from None

    @classmethod
    def kind(cls, key: str) -> str:
        """How text for this setting is read: as an "array", or as "any" value."""
        field = cls.model_fields.get(key)
        return "array" if field and get_origin(field.annotation) is tuple else "any"

    @classmethod
    def _parsed(cls, key: str, value: Any) -> Any:
        return parse_value(key, value, cls.kind(key)) if isinstance(value, str) else value

    @classmethod
    def _explained(cls, error: ValidationError, values: Mapping[str, Any]) -> UsageError:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] != "extra_forbidden":
            rule = problem["msg"].replace("Input", "It")
            return UsageError(f"{name} = {values[name]!r:.80} is not allowed. {rule}.")
        hint = suggest(name, cls.model_fields) or f" Choose from {', '.join(cls.model_fields)}."
        return UsageError(
            f"Unknown setting {name!r:.80}.{hint} A parameter of the plant is written "
            f"{KEYWORD}{name[:40]}."
        )

    def changes(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return dotted(self.model_dump(mode="json", exclude_defaults=True))


class Scenario(EpisodeOptions):
    """A trial, and what disturbs its episodes."""

    disturbance: Literal["none", "impulse", "sine", "action_noise", "observation_noise"] = "none"
    magnitude: Size = 0.0
    relative: bool = False
    weights: tuple[float, ...] = ()
    at: Annotated[int, Field(ge=0)] | None = None
    period: Annotated[float, Field(ge=1, le=1e9)] | None = None
    duration: Steps = 1
    direction: Literal["against", "outward", "positive", "negative", "random"] = "against"
    clip: bool = True
    run_on: bool = False

    @field_validator("disturbance", "direction", mode="before")
    @classmethod
    def _as_people_type_it(cls, word: Any) -> str:
        return str(word).lower().replace("-", "_")

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        kind, given = self.disturbance, self.changes()
        for name, kinds in _USED_BY.items():
            if name in given and kind not in kinds:
                raise UsageError(
                    f"{name} has no effect with disturbance = {kind}. Leave it out, or set "
                    f"disturbance to {' or '.join(kinds)}."
                )
        if kind == "sine" and (self.period or 0) < 2:
            raise UsageError("A sine needs a period of at least 2 steps, such as period = 20.")
        if kind == "impulse" and (self.period or 0) % 1:
            raise UsageError(f"Impulses need a period of whole steps, not {self.period}.")
        if kind != "none" and "magnitude" not in self.model_fields_set:
            raise UsageError(f"disturbance = {kind} needs a magnitude. Set it, or sweep it.")
        return self


_ON_ACTIONS = ("impulse", "sine", "action_noise")
_USED_BY = (
    dict.fromkeys(("magnitude", "weights"), (*_ON_ACTIONS, "observation_noise"))
    | dict.fromkeys(("relative", "clip"), _ON_ACTIONS)
    | dict.fromkeys(("at", "duration", "direction"), ("impulse",))
    | {"period": ("impulse", "sine")}
)


class Claim(EpisodeOptions):
    """A trial, and the limits within which mean cost counts as settled on a small floor."""

    max_failure: Share = 0.01
    max_late_share: Share = 0.1
    max_growth: Share = 0.05
    floor: Size = 0.0
    map_axes: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(max_length=2)] = ()
    map_reach: Annotated[float, Field(gt=0, le=1000)] = 2.0


def in_words(changes: Mapping[str, Any]) -> str:
    return " ".join(
        f"{key.removeprefix(KEYWORD)}={value}" for key, value in dotted(changes).items()
    )
