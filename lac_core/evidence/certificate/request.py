"""What is to be proved: the settings of `lac certify`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lac_core.config.nesting import nested, plain
from lac_core.config.values import parse_value
from lac_core.errors import UsageError, suggest

SECONDS, MOST_SECONDS, MOST_UNCERTAIN = 60.0, 30 * 86_400, 6
_NAMES = ("region", "uncertain", "seconds", "env_kwargs")

Interval = tuple[float, float]


@dataclass(frozen=True)
class Request:
    #: "starts" or "limits", but for the states that `bounds` names.
    region: str = "starts"
    bounds: dict[str, Interval] = field(default_factory=dict)
    uncertain: dict[str, Interval] = field(default_factory=dict)
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    seconds: float = SECONDS
    #: No setting said what to prove.
    is_unspecified: bool = False

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Request:
        """Values may be Python data, or text as typed on the command line."""
        given: dict[str, Any] = {}
        for key, value in settings.items():
            if key in ("region", "uncertain") and isinstance(value, Mapping):
                given |= {f"{key}.{name}": each for name, each in value.items()}
            elif value is not None:
                given[key] = value
        region, seconds = given.pop("region", None), given.pop("seconds", SECONDS)
        intervals: dict[str, dict[str, Interval]] = {"region": {}, "uncertain": {}}
        keywords = {}
        for key, value in given.items():
            group, _, name = key.partition(".")
            if group == "env_kwargs":
                keywords[key] = parse_value(key, value, "any") if isinstance(value, str) else value
            elif group in intervals and name:
                intervals[group][name] = _interval(key, value)
            else:
                hint = suggest(group, _NAMES) if group not in _NAMES else ""
                raise UsageError(
                    f"Unknown setting {key!r:.80}.{hint} A proof takes region=starts|limits, "
                    "region.STATE=[lo,hi], uncertain.NAME=[lo,hi], seconds and env_kwargs.NAME."
                )
        if len(intervals["uncertain"]) > MOST_UNCERTAIN:
            raise UsageError(f"A proof takes up to {MOST_UNCERTAIN} uncertain parameters.")
        env_kwargs = plain(nested(keywords).get("env_kwargs", {}))
        if not isinstance(env_kwargs, dict):
            raise UsageError("Set a parameter of the plant as env_kwargs.NAME=VALUE.")
        bounds, uncertain = intervals.values()
        is_unspecified = region is None and not given
        return cls(
            _region(region), bounds, uncertain, env_kwargs, _seconds(seconds), is_unspecified
        )

    def as_data(self) -> dict[str, Any]:
        """All that decides the theorem. `of` reads it back."""
        data: dict[str, Any] = {"region": self.region}
        for group, intervals in (("region", self.bounds), ("uncertain", self.uncertain)):
            data |= {f"{group}.{name}": list(intervals[name]) for name in sorted(intervals)}
        return data | ({"env_kwargs": self.env_kwargs} if self.env_kwargs else {})


def _region(value: Any) -> str:
    word = "starts" if value is None else str(value).strip().lower()
    if word not in ("starts", "limits"):
        raise UsageError(
            f"region = {value!r:.80} is not allowed. It is starts or limits. Give a box of your "
            "own one state at a time, as region.STATE=[lo,hi]."
        )
    return word


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e50


def _seconds(value: Any) -> float:
    seconds = plain(parse_value("seconds", value, "any") if isinstance(value, str) else value)
    if not (_is_number(seconds) and 0 < seconds <= MOST_SECONDS):
        raise UsageError(
            f"seconds = {value!r:.80} is not allowed. It is a number above 0, up to {MOST_SECONDS}."
        )
    return float(seconds)


def _interval(key: str, value: Any) -> Interval:
    if isinstance(value, str):
        # An interval has two ends, so [0,1] holds no decimal comma.
        is_bracketed = value.strip()[:1] in "[("
        value = parse_value(key, value.replace(",", ", ") if is_bracketed else value, "array")
    ends = plain(value)
    if not (isinstance(ends, list) and len(ends) == 2 and all(map(_is_number, ends))):
        raise UsageError(
            f"{key:.80} must be two finite numbers, as in [-0.5, 0.5], not {ends!r:.80}."
        )
    if ends[0] > ends[1]:
        raise UsageError(f"{key:.80} = {ends} has its ends reversed. Give the lower first.")
    return float(ends[0]), float(ends[1])
