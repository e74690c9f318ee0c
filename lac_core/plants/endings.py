"""What a plant means when it says `terminated`. Plain data, cheap to import."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Ending = Literal["failure", "arrival", "time_limit"]

#: Keys of `info` that say, when true, why an episode ended. They are read in any case of letters.
KEYS: dict[str, Ending] = {
    **dict.fromkeys(("failure", "is_failure", "failed", "crash", "crashed"), "failure"),
    **dict.fromkeys(("is_success", "success", "succeeded", "task_success", "solved"), "arrival"),
    **dict.fromkeys(("goal_reached", "reached_goal", "goal_achieved", "at_goal"), "arrival"),
    **dict.fromkeys(("target_reached", "reached_target", "arrived"), "arrival"),
    **dict.fromkeys(("timelimit.truncated", "time_limit", "timeout", "timed_out"), "time_limit"),
}
#: Gymnasium's Box2D tasks give this reward for a crash, and terminate at their goal too.
_CRASH_REWARD = -100.0
IN_WORDS: dict[Ending, str] = {
    "failure": "a failure",
    "arrival": "an arrival",
    "time_limit": "the time limit",
}


def signs(info: Mapping[str, Any]) -> dict[str, bool]:
    """The entries of `info` that speak of the ending. A number counts only if it is 0 or 1."""
    found = {}
    for key, value in info.items():
        if isinstance(key, str) and key.lower() in KEYS:
            flag = value.item() if getattr(value, "size", 0) == 1 else value
            if isinstance(flag, int | float) and flag in (0, 1):
                found[key] = bool(flag)
    return found


def told(found: Mapping[str, bool]) -> set[Ending]:
    return {KEYS[key.lower()] for key, is_true in found.items() if is_true}


@dataclass(frozen=True)
class Endings:
    """How one plant's terminations are read."""

    #: Where nothing else tells.
    usual: Ending = "failure"
    #: The user has set `usual`, and no sign overrules that.
    is_chosen: bool = False
    #: The step at which the plant terminates, or may terminate, because time is up.
    last_step: int | None = None
    #: Random episodes were seen to end there, or the plant's keys or class say more than
    #: `is_success` does.
    is_shown: bool = False
    crashes_by_reward: bool = False

    def read(self, info: Mapping[str, Any], reward: float, step: int) -> Ending:
        if self.is_chosen:
            return self.usual
        said = told(signs(info))
        for ending in IN_WORDS:
            if ending in said:
                return ending
        if step == self.last_step:
            return "time_limit"
        return "failure" if self.crashes_by_reward and reward <= _CRASH_REWARD else self.usual
