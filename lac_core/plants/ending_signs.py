"""Work out from a few episodes how long a plant's are, and what its terminations mean."""

import random
import time
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, cast

import numpy as np

from lac_core.plants.endings import IN_WORDS, KEYS, Ending, Endings, signs, told
from lac_core.plants.instance import Instance
from lac_core.plants.make import Env
from lac_core.plants.profile import LONGEST_EPISODE, Finding
from lac_core.plants.source import PlantSource

_GYMNASIUMS = {
    "Continuous_MountainCarEnv": Endings("arrival", is_shown=True),
    **dict.fromkeys(
        ("LunarLander", "BipedalWalker", "CarRacing"),
        Endings("arrival", is_shown=True, crashes_by_reward=True),
    ),
}
#: Shares of the action's range, held for a whole episode. None draws each action afresh.
_STYLES = (None, 0.5, 0.0, 1.0, None, 0.25, 0.75, None)
_SEED, _FEWEST_ALIKE, _SEARCHED_STEPS = 2025, 3, 20_000
#: A slow plant plays only the fewest episodes that can tell, and a very slow one not even those.
_BRISK_SECONDS, _PATIENCE_SECONDS = 3.0, 30.0
#: Before this step, episodes that fall may well do so together, so only a limit makes it a clock.
_SHORTEST_CLOCK = 10


class Episode(NamedTuple):
    length: int
    terminated: bool
    truncated: bool
    #: Of its last step.
    signs: dict[str, bool]
    #: Its steps drew from Python's or NumPy's global generator.
    drew_globally: bool


class Reading(NamedTuple):
    limit: int
    truncates_at: int | None
    endings: Endings
    findings: list[Finding]
    episodes: Sequence[Episode] = ()


def declared_limit(env: Env) -> int | None:
    limits = (env.spec and env.spec.max_episode_steps, getattr(env, "max_episode_steps", None))
    return next((int(n) for n in limits if isinstance(n, Integral) and int(n) > 0), None)


def read_ending_signs(plant: Instance, source: PlantSource) -> Reading:
    asked = source.max_episode_steps if isinstance(source.max_episode_steps, int) else None
    declared = plant.call(declared_limit)
    limit, known = asked or declared, Endings() if source.is_built_in else plant.call(_known)
    if source.termination != "auto":
        known = Endings(cast(Ending, source.termination), is_chosen=True)
    episodes = [] if limit and known else _try_episodes(plant, limit)
    # Gymnasium puts the limit that was asked for in place of a registered one.
    own_limit = None if declared == asked else declared
    last_step = _common_last_step(episodes, own_limit)
    if last_step and limit and last_step < min(limit, _SHORTEST_CLOCK):
        last_step = None
    truncates_at = None if limit else max((e.length for e in episodes if e.truncated), default=None)
    if limit or last_step:
        limit = min(filter(None, (limit, last_step)))
        timing = Finding("time limit", True, f"{limit} steps")
    elif truncates_at:
        timing = Finding("time limit", True, f"truncates by itself, after {truncates_at} steps")
    else:
        problem = (
            f"No time limit is declared, and none showed in {sum(e.length for e in episodes):,} "
            "random steps. Add --set max_episode_steps=200, or the length that suits the plant."
        )
        timing = Finding("time limit", False, problem, blocks=True)

    endings = known or _endings(episodes, last_step, own_limit or limit)
    finding = _described(endings, episodes)
    if conflict := "" if known else _conflict(episodes, last_step, own_limit):
        remedy = "Say what it means with --set termination=failure|arrival|time_limit."
        finding = Finding("endings", False, f"{conflict} {remedy}", blocks=True)
    return Reading(limit or LONGEST_EPISODE, truncates_at, endings, [timing, finding], episodes)


def _known(env: Env) -> Endings | None:
    """None unless the plant steps as one of Gymnasium's tasks does, or one of ours."""
    owner = next(kind for kind in type(env.unwrapped).__mro__ if "step" in vars(kind))
    if owner.__module__.startswith("gymnasium.envs."):
        return _GYMNASIUMS.get(owner.__name__, Endings())
    return Endings() if owner.__module__.startswith("lac_envs.") and env is env.unwrapped else None


def _try_episodes(plant: Instance, limit: int | None) -> list[Episode]:
    """Under actions so unlike each other that only a clock would end them all at one step."""
    rng, began = np.random.default_rng(_SEED), time.monotonic()
    episodes: list[Episode] = []
    while True:
        style = _STYLES[len(episodes) % len(_STYLES)]
        try:
            episodes.append(_episode(plant, _SEED + len(episodes), style, limit, rng, began))
        except Exception, SystemExit:
            # Extreme actions may break a plant that trains well.
            episodes.append(Episode(1, False, False, {}, False))
        seconds, steps = time.monotonic() - began, sum(episode.length for episode in episodes)
        if seconds > _PATIENCE_SECONDS or (not limit and steps >= _SEARCHED_STEPS):
            return episodes
        is_plain = not any(episode.terminated for episode in episodes)
        is_enough = len(episodes) >= len(_STYLES) or is_plain or seconds > _BRISK_SECONDS
        has_limit = limit or any(e.truncated for e in episodes) or _common_last_step(episodes, None)
        if len(episodes) >= _FEWEST_ALIKE and is_enough and has_limit:
            return episodes


def _episode(
    plant: Instance, seed: int, style: float | None, limit: int | None, rng: Any, began: float
) -> Episode:
    low, high = plant.action_bounds
    plant.reset(seed)
    length, generators = 0, _global_generators()
    while True:
        result = plant.step(low + (rng.random(len(low)) if style is None else style) * (high - low))
        length += 1
        is_over = result.terminated or result.truncated or length >= (limit or _SEARCHED_STEPS)
        if is_over or time.monotonic() > began + _PATIENCE_SECONDS:
            terminated, drew = result.terminated and not result.blew_up, _global_generators()
            return Episode(
                length, terminated, result.truncated, signs(result.info), drew != generators
            )


def _global_generators() -> tuple[object, ...]:
    state: Any = np.random.get_state()
    return random.getstate(), state[1].tobytes(), state[2:]


def _common_last_step(episodes: Sequence[Episode], declared: int | None) -> int | None:
    """The step at which several episodes terminated, if none got past it."""
    longest = max((episode.length for episode in episodes), default=0)
    last = [episode for episode in episodes if episode.length == longest]
    if len(last) < _FEWEST_ALIKE or not all(episode.terminated for episode in last):
        return None
    if declared and longest >= declared - 1:
        return longest
    # Of very many episodes that fall, a few will be the longest together.
    is_common = longest >= _SHORTEST_CLOCK and len(last) > len(episodes) / 4 and not declared
    return longest if is_common or len(last) == len(episodes) else None


def _endings(episodes: Sequence[Episode], last_step: int | None, limit: int | None) -> Endings:
    keys = {key for episode in episodes for key in episode.signs}
    endings = Endings(last_step=last_step, is_shown=bool(last_step or keys - {"is_success"}))
    was_outlived = any(e.truncated or (e.length == limit and not e.terminated) for e in episodes)
    # Many plants say `terminated = fell or out_of_time`, and no episode has shown otherwise.
    return endings if last_step or was_outlived else replace(endings, last_step=limit)


def _conflict(episodes: Sequence[Episode], last_step: int | None, declared: int | None) -> str:
    ended = [episode for episode in episodes if episode.terminated]
    for episode in ended:
        of_arrival = {flag for key, flag in episode.signs.items() if KEYS[key.lower()] == "arrival"}
        if len(of_arrival) > 1 or {"failure", "arrival"} <= told(episode.signs):
            return f"At a termination, info holds {episode.signs}, which contradict each other."
    if not last_step or any(episode.length != last_step for episode in episodes):
        return ""
    clock = f"Every episode terminates at step {last_step} whatever the actions, as if out of time,"
    always = set.intersection(*(told(episode.signs) for episode in ended))
    is_early = bool(declared and last_step < declared - 1)
    # Arriving as time runs out is no failure, whichever way it is read.
    if "failure" in always or ("arrival" in always and (is_early or not declared)):
        return f"{clock} but info holds {ended[0].signs}."
    if is_early and not always:
        return f"{clock} but the plant declares a limit of {declared}."
    return ""


def _described(endings: Endings, episodes: Sequence[Episode]) -> Finding:
    keys = set() if endings.is_chosen else {key for episode in episodes for key in episode.signs}
    cases = [f"as {IN_WORDS[KEYS[key.lower()]]} if info[{key!r}] is true" for key in sorted(keys)]
    if endings.last_step:
        cases.append(f"as the time limit at step {endings.last_step}")
    if endings.crashes_by_reward:
        cases.append("as a failure if its reward is −100")
    usual = f"as {IN_WORDS[endings.usual]}"
    reading = f"{', '.join(cases)}, and otherwise {usual}" if cases else usual
    is_news = bool(cases) or endings.is_shown or any(episode.terminated for episode in episodes)
    return Finding("endings", True, f"A termination is read {reading}.", is_news=is_news)
