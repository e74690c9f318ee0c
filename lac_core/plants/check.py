"""Try an environment with random actions, and report what would spoil training."""

import contextlib
import random
import sys
import time
from collections.abc import Callable

import numpy as np
import psutil
from gymnasium import spaces

import lac_envs
from lac_core.errors import UsageError
from lac_core.plants.batch import Floats, cost_of, steps_in_batches
from lac_core.plants.ending_signs import declared_limit, read_ending_signs
from lac_core.plants.gymnasium_spaces import describe_actions, describe_observations
from lac_core.plants.instance import LocalInstance
from lac_core.plants.make import Env, describe
from lac_core.plants.profile import Finding, Labels, PlantProfile, PlantReport
from lac_core.plants.source import PlantSource
from lac_core.plants.target import model_target

_SEED = 2024
_FIRST_STEPS, _COMPARED_STEPS, _INTERLEAVED_STEPS, _INTERLEAVED_SECONDS = 20, 10, 300, 1.0


def check_plant(source: PlantSource, steps: int) -> PlantReport:
    """Check the spaces, and then about `steps` random steps. Seeds the global generators."""
    report, scope = PlantReport(), source.scope
    with contextlib.closing(scope):
        _examine(source, steps, report)
    report.manifest = scope.manifest
    return report


def _examine(source: PlantSource, steps: int, report: PlantReport) -> None:
    findings, stage = report.findings, "construction"
    try:
        plant = LocalInstance(source)
        stage = "spaces"
        findings += [_check_actions(plant.env), _check_observations(plant.env)]
        if any(finding.blocks for finding in findings):
            return
        stage = "reset and step"
        step_seconds = _Walk(plant, source, 1, 1).step_seconds
    except (Exception, SystemExit) as error:
        findings.append(Finding(stage, False, describe(error), blocks=True))
        return

    fresh, short = None, min(_COMPARED_STEPS, plant.call(declared_limit) or _COMPARED_STEPS)
    with contextlib.suppress(Exception, SystemExit):
        fresh = _Walk(plant, source, _FIRST_STEPS, short).values
    # The files read so far name the run. What follows depends on the clock.
    source.scope.read_late_from_now()
    reading = read_ending_signs(plant, source)
    findings += reading.findings
    reproducible, shares_state, instance_bytes = False, False, 0
    try:
        walk = _Walk(plant, source, steps, reading.limit)
        step_seconds = walk.step_seconds
        findings += [_check_cost(walk, source), _check_finite(walk), *_check_physics(walk)]
        # The plant has a history by now, which it had not at first.
        again = _Walk(plant, source, _FIRST_STEPS, short).values
        reproducible = fresh is not None and np.array_equal(again, fresh, equal_nan=True)
        findings.append(_check_seeding(reproducible))
        shares_state, instance_bytes = _try_a_twin(plant, source, reading.limit)
        shares_state |= any(episode.drew_globally for episode in reading.episodes)
    except (Exception, SystemExit) as error:
        findings.append(Finding("random episodes", False, describe(error)))
    if shares_state:
        detail = "Its instances may share state, so each runs in a process of its own."
        findings.append(Finding("instances", True, detail, is_news=reproducible))
    if any(finding.blocks for finding in findings):
        return
    box, space = plant.env.action_space, plant.env.observation_space
    assert isinstance(box, spaces.Box)
    report.profile = PlantProfile(
        observations=describe_observations(space),
        actions=describe_actions(box),
        episode_steps=reading.limit,
        reproducible=reproducible,
        step_seconds=step_seconds,
        instance_bytes=instance_bytes,
        batched=steps_in_batches(plant.env) and not shares_state,
        endings=reading.endings,
        truncates_at=reading.truncates_at,
        shares_state=shares_state,
        revision=lac_envs.REVISIONS.get(source.env, 1),
        labels=plant.call(_labels),
    )
    report.is_regulated_model = report.profile.batched and plant.call(_is_regulated_model)


def _is_regulated_model(env: Env) -> bool:
    assert isinstance(env.unwrapped, lac_envs.Model)
    try:
        env.unwrapped.whole_graph()
    except lac_envs.ModelError:
        return False
    return model_target(env) is not None


def _labels(env: Env) -> Labels:
    model = env.unwrapped
    if not isinstance(model, lac_envs.Model):
        return Labels()
    # A wrapper may change what is observed, and what an action means.
    is_bare = (env.observation_space, env.action_space) == (
        model.observation_space,
        model.action_space,
    )
    return Labels(
        [state.label for state in model.states],
        [entry.label for entry in model.observations if is_bare],
        [entry.label for entry in model.inputs if is_bare],
        [state.label for state in model.tracked_states],
    )


class _Walk:
    """Seeded random steps. `values` has a row for each: the observation, then the cost."""

    def __init__(
        self,
        plant: LocalInstance,
        source: PlantSource,
        steps: int,
        limit: int,
        before_each: Callable[[int], None] = lambda step: None,
    ) -> None:
        rng, size = np.random.default_rng(_SEED), spaces.flatdim(plant.env.observation_space)
        rows, length, start = [], 0, time.perf_counter()
        self.blow_ups = 0
        for step in range(steps):
            if length == 0:
                plant.reset(_SEED + step)
            before_each(step)
            result = plant.step(rng.uniform(*plant.action_bounds))
            if result.obs.size != size:
                raise UsageError(
                    f"An observation has {result.obs.size} numbers, but observation_space "
                    f"declares {size}. Make them agree."
                )
            cost = cost_of(result.reward, source)
            rows.append(np.concatenate((result.obs, cost), axis=None, dtype=np.float64))
            self.blow_ups += result.blew_up
            length = (
                0 if result.terminated or result.truncated or length + 1 >= limit else length + 1
            )
        self.values: Floats = np.array(rows)
        self.step_seconds = (time.perf_counter() - start) / len(rows)


def _try_a_twin(plant: LocalInstance, source: PlantSource, limit: int) -> tuple[bool, int]:
    """Whether a second instance at work changes the first one's steps, and the bytes it takes."""

    def walk(steps: int, before_each: Callable[[int], None] = lambda step: None) -> _Walk:
        # A plant that draws only its start from a global generator then repeats.
        random.seed(_SEED)
        np.random.seed(_SEED)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(_SEED)
        return _Walk(plant, source, steps, limit, before_each)

    affordable = int(_INTERLEAVED_SECONDS / walk(_COMPARED_STEPS).step_seconds)
    steps = max(_COMPARED_STEPS, min(_INTERLEAVED_STEPS, affordable))
    alone = None if source.is_built_in else walk(steps).values
    before, is_over = psutil.Process().memory_info().rss, True
    try:
        twin = LocalInstance(source)
        taken = max(0, psutil.Process().memory_info().rss - before)
    except Exception, SystemExit:
        return True, 0
    if alone is None:
        return False, taken

    def disturb(step: int) -> None:
        nonlocal is_over
        if is_over or step % limit == 0:
            states = random.getstate(), np.random.get_state()
            twin.reset(step)
            # Only if the plant's steps draw from them does their state matter.
            random.setstate(states[0])
            np.random.set_state(states[1])
        result = twin.step(twin.action_bounds[step % 2])
        is_over = result.terminated or result.truncated

    try:
        return not np.array_equal(alone, walk(steps, disturb).values, equal_nan=True), taken
    except Exception, SystemExit:
        return True, taken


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


def negative_cost_remedy(source: PlantSource) -> str:
    slot = (
        "If it returns a reward and not a cost, set reward_is_cost=false."
        if source.reward_is_cost
        else "If it returns a cost in the reward slot, set reward_is_cost=true."
    )
    return (
        f"LAC needs cost ≥ 0. {slot} Otherwise lift the cost with cost_offset, or use algo=lac-log."
    )


def _check_cost(walk: _Walk, source: PlantSource) -> Finding:
    costs = walk.values[:, -1]
    if (costs < 0).any():
        lowest = costs[costs < 0].min()
        return Finding(
            "cost", False, f"Negative cost: {lowest:.4g}. {negative_cost_remedy(source)}"
        )
    return Finding("cost", True, f"{costs.min():.4g} to {costs.max():.4g} in {len(costs)} steps")


def _check_finite(walk: _Walk) -> Finding:
    for step, column in np.argwhere(~np.isfinite(walk.values))[:1]:
        name = "The cost" if column == walk.values.shape[1] - 1 else f"observation[{column}]"
        value = walk.values[step, column]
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


def _check_physics(walk: _Walk) -> list[Finding]:
    detail = (
        f"MuJoCo blew up {walk.blow_ups} times in {len(walk.values)} random steps, and each time "
        "counts as a failure. Shorten its time step, or soften the model."
    )
    return [Finding("physics", False, detail)] if walk.blow_ups else []
