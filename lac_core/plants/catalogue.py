"""Describe the environments that come with lac."""

from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

import lac_envs  # noqa: F401  (registers lac/…)


def built_in_envs() -> list[dict[str, Any]]:
    return [_row(spec) for spec in gymnasium.registry.values() if spec.namespace == "lac"]


def _row(spec: EnvSpec) -> dict[str, Any]:
    row = {"env": spec.id, "observations": None, "actions": None, "steps": spec.max_episode_steps}
    try:
        env = gymnasium.make(spec, disable_env_checker=True)
    except ImportError as missing_extra:
        return row | {"description": str(missing_extra)}
    env.close()
    return row | {
        "observations": gymnasium.spaces.flatdim(env.observation_space),
        "actions": gymnasium.spaces.flatdim(env.action_space),
        "description": str(env.unwrapped.__doc__).splitlines()[0],
    }
