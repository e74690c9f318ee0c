"""Where a plant comes from. Cheap to import, and making one runs nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lac_core.config.presets import split_plant_file
from lac_core.plants.project.manifest import Manifest, hashed, normalised
from lac_core.plants.project.scope import NoScope, Scope


def is_built_in(env: str) -> bool:
    return env.startswith("lac/") and ":" not in env and not split_plant_file(env)


@dataclass(frozen=True)
class PlantSource:
    """All that it takes to make a plant, here or in another process."""

    env: str
    kwargs: dict[str, Any]
    max_episode_steps: int | str
    reward_is_cost: bool
    termination: str
    #: Holds the user's files and modules. Close it when the plant is no longer needed.
    scope: Scope

    @classmethod
    def of(cls, settings: Mapping[str, Any], scope: Scope) -> Self:
        env, limit = settings["env"], settings["max_episode_steps"]
        return cls(
            env,
            settings["env_kwargs"],
            limit,
            settings["reward_is_cost"],
            settings.get("termination", "auto"),
            NoScope() if is_built_in(env) else scope,
        )

    @classmethod
    def in_project(cls, settings: Mapping[str, Any], directory: Path = Path()) -> Self:
        """The plant as it is now, for a command that is given in `directory`."""
        plant = split_plant_file(settings["env"])
        home = plant[0].parent if plant else directory
        manifest = Manifest(str(normalised(home)), str(normalised(directory)))
        return cls.of(settings, Scope(manifest, late=False))

    @property
    def key(self) -> str:
        """Equal for sources that make the same plant."""
        named = {name: value for name, value in vars(self).items() if name != "scope"}
        return hashed([named, self.scope.manifest.as_data()])

    @property
    def is_built_in(self) -> bool:
        return is_built_in(self.env)
