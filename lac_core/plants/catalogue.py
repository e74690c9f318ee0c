"""Describe the environments that come with lac."""

from typing import Any

import gymnasium

import lac_envs  # noqa: F401  (registers lac/…)


def built_in_envs() -> list[dict[str, Any]]:
    rows = []
    for spec in gymnasium.registry.values():
        if spec.namespace == "lac":
            with gymnasium.make(spec, disable_env_checker=True) as env:
                rows.append(
                    {
                        "env": spec.id,
                        "observations": gymnasium.spaces.flatdim(env.observation_space),
                        "actions": gymnasium.spaces.flatdim(env.action_space),
                        "steps": spec.max_episode_steps,
                        "description": str(env.unwrapped.__doc__).splitlines()[0],
                    }
                )
    return rows
