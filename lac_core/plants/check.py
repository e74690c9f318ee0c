"""Try an environment with random actions, and report what would spoil training."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from gymnasium import spaces

from lac_core.config.presets import split_plant_file
from lac_core.errors import UsageError
from lac_core.plants.batch import Floats, cost_of, steps_in_batches
from lac_core.plants.gymnasium_spaces import (
    as_action,
    describe_actions,
    describe_observations,
    flatten,
)
from lac_core.plants.make import Env, describe, digest, make_env, read_plant_file, users_modules
from lac_core.plants.profile import LONGEST_EPISODE, Finding, PlantProfile, PlantReport, PlantSource

_SEED = 2024
_COMPARED_STEPS = 10
_LIMIT_SEARCH_SECONDS = 5.0


def check_plant(source: PlantSource, steps: int) -> PlantReport:
    """Check the spaces, and then about `steps` random steps."""
    report = PlantReport()
    stage = "construction"
    try:
        if plant := split_plant_file(source.env):
            source = replace(source, code=read_plant_file(plant[0]))
        env = make_env(source)
        before = psutil.Process().memory_info().rss
        twin = make_env(source)
        instance_bytes = max(0, psutil.Process().memory_info().rss - before)

        stage = "spaces"
        report.findings += [_check_actions(env), _check_observations(env)]
        if any(finding.blocks for finding in report.findings):
            return report
        stage = "reset and step"
        first = _Trial(env, source, 1)
        limit, finding = _time_limit(env, source)
    except (Exception, SystemExit) as error:
        report.findings.append(Finding(stage, False, describe(error), blocks=True))
        return report

    report.findings.append(finding)
    reproducible, step_seconds = False, first.step_seconds
    try:
        trial = _Trial(env, source, steps, limit)
        step_seconds = trial.step_seconds
        report.findings += [_check_cost(trial, source), _check_finite(trial)]
        # `env` has a history by now, and its twin has none.
        again, fresh = (_Trial(e, source, _COMPARED_STEPS, limit).values for e in (env, twin))
        reproducible = np.array_equal(again, fresh, equal_nan=True)
        report.findings.append(_check_seeding(reproducible))
    except (Exception, SystemExit) as error:
        report.findings.append(Finding("random episodes", False, describe(error)))
    if not finding.blocks:
        box, space = env.action_space, env.observation_space
        assert isinstance(box, spaces.Box)
        report.code = source.code
        report.profile = PlantProfile(
            observations=describe_observations(space),
            actions=describe_actions(box),
            episode_steps=limit,
            reproducible=reproducible,
            sources=_sources(source),
            step_seconds=step_seconds,
            instance_bytes=instance_bytes,
            batched=steps_in_batches(env),
        )
    return report


class _Trial:
    """Seeded random steps. `values` has a row for each: the observation, then the cost."""

    def __init__(
        self,
        env: Env,
        source: PlantSource,
        steps: int,
        limit: int = LONGEST_EPISODE,
        *,
        until_truncated: bool = False,
    ) -> None:
        env.action_space.seed(_SEED)
        rows, length, start = [], 0, time.perf_counter()
        self.truncated_at = 0
        for step in range(steps):
            if length == 0:
                _unpack(env.reset(seed=_SEED + step), "reset", "observation, info")
            obs, reward, terminated, truncated, _ = _unpack(
                env.step(as_action(env, np.ravel(env.action_space.sample()))),
                "step",
                "observation, reward, terminated, truncated, info",
            )
            rows.append(
                np.append(_observation(env, obs), cost_of(np.asarray(reward).item(), source))
            )
            length += 1
            if until_truncated and (
                truncated or time.perf_counter() > start + _LIMIT_SEARCH_SECONDS
            ):
                self.truncated_at = length if truncated else 0
                break
            if terminated or truncated or length >= limit:
                length = 0
        self.values: Floats = np.array(rows)
        self.step_seconds = (time.perf_counter() - start) / len(rows)


def _unpack(result: Any, method: str, names: str) -> tuple[Any, ...]:
    if not isinstance(result, tuple) or len(result) != names.count(",") + 1:
        raise UsageError(f"{method}() must return ({names}), as in Gymnasium.")
    return result


def _observation(env: Env, obs: Any) -> Floats:
    flat, size = flatten(env, obs), spaces.flatdim(env.observation_space)
    if flat.size != size:
        raise UsageError(
            f"An observation has {flat.size} numbers, but observation_space declares {size}. "
            "Make them agree."
        )
    return flat


def _check_actions(env: Env) -> Finding:
    box = env.action_space
    if not isinstance(box, spaces.Box) or not np.issubdtype(box.dtype or int, np.floating):
        problem = f"{box} is discrete or composite. LAC and SAC need one Box of real numbers."
    elif not (np.maximum(abs(box.low), abs(box.high)) < np.float64(1e30)).all():
        problem = f"{box} is unbounded. Give every action finite limits."
    elif box.low.size == 0:
        problem = f"{box} is empty. Give it at least one action."
    else:
        return Finding("actions", True, f"{box.low.size} bounded, continuous")
    return Finding("actions", False, problem, blocks=True)


def _check_observations(env: Env) -> Finding:
    space = env.observation_space
    if space.is_np_flattenable:
        return Finding("observations", True, f"{spaces.flatdim(space)} numbers")
    problem = f"{space} has no fixed size. Use a Box, or a Dict of them."
    return Finding("observations", False, problem, blocks=True)


def _time_limit(env: Env, source: PlantSource) -> tuple[int, Finding]:
    spec = getattr(env, "spec", None)
    for limit in (
        source.max_episode_steps,
        spec and spec.max_episode_steps,
        getattr(env, "max_episode_steps", None),
    ):
        if isinstance(limit, int) and limit > 0:
            return limit, Finding("time limit", True, f"{limit} steps")
    trial = _Trial(env, source, LONGEST_EPISODE // 5, until_truncated=True)
    if trial.truncated_at:
        return LONGEST_EPISODE, Finding(
            "time limit", True, f"truncates by itself, after {trial.truncated_at} steps"
        )
    problem = (
        f"No time limit is declared, and none showed in {len(trial.values):,} random steps. "
        "Add --set max_episode_steps=200, or the length that suits the plant."
    )
    return LONGEST_EPISODE, Finding("time limit", False, problem, blocks=True)


def negative_cost_remedy(source: PlantSource) -> str:
    slot = (
        "If it returns a reward and not a cost, set reward_is_cost=false."
        if source.reward_is_cost
        else "If it returns a cost in the reward slot, set reward_is_cost=true."
    )
    return f"LAC needs cost ≥ 0. {slot} Otherwise lift the cost with cost_offset, or use algo=sac."


def _check_cost(trial: _Trial, source: PlantSource) -> Finding:
    costs = trial.values[:, -1]
    if (costs < 0).any():
        lowest = costs[costs < 0].min()
        return Finding(
            "cost", False, f"Negative cost: {lowest:.4g}. {negative_cost_remedy(source)}"
        )
    return Finding("cost", True, f"{costs.min():.4g} to {costs.max():.4g} in {len(costs)} steps")


def _check_finite(trial: _Trial) -> Finding:
    for step, column in np.argwhere(~np.isfinite(trial.values))[:1]:
        name = "The cost" if column == trial.values.shape[1] - 1 else f"observation[{column}]"
        value = trial.values[step, column]
        return Finding("finite", False, f"{name} is {value} at random step {step + 1}.")
    return Finding("finite", True, "all observations and costs")


def _check_seeding(reproducible: bool) -> Finding:
    if reproducible:
        return Finding("seeding", True, "an episode repeats from its seed")
    return Finding(
        "seeding",
        False,
        "Unseeded: the same seed and actions gave another episode, so runs will not repeat or "
        "resume exactly. In reset, call super().reset(seed=seed), draw only from self.np_random, "
        "and set the whole state.",
    )


def _sources(source: PlantSource) -> dict[str, str]:
    sources = {str(path): digest(path.read_bytes()) for path in users_modules()}
    if (plant := split_plant_file(source.env)) and source.code is not None:
        sources[str(Path(plant[0]))] = digest(source.code.encode())
    return sources
