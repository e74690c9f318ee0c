"""What makes two runs the same condition, and two conditions the same plant."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from lac_core.config.presets import short_env
from lac_core.errors import StoreError
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.manifest import Manifest, hashed
from lac_core.plants.source import is_built_in
from lac_core.store.run import Run

if TYPE_CHECKING:
    from lac_core.config.schema import Settings


def condition_id(
    settings: Settings,
    profile: PlantProfile,
    manifest: Manifest,
    imported: Manifest | None = None,
) -> str:
    """A hash of what decides the results: the settings, and the plant as it was at launch.

    Defaults are left out, so that what is added later renames no run.
    """
    extras: dict[str, Any] = {}
    if imported:
        extras["imported"] = _named_files(imported)
    if profile.revision != 1:
        extras["revision"] = profile.revision
    if not profile.trains_as_in_format_1:
        extras["format"] = 2
    return hashed([settings.changes() | extras, _named_files(manifest)])


def _named_files(manifest: Manifest) -> list[tuple[str, str]]:
    # A file outside the plant's folder keeps its name when the project moves.
    return sorted(
        (PurePath(name).name if name.startswith("../") else name, digest)
        for name, digest in manifest.digests(late=False).items()
    )


def check_revision(run: Run) -> None:
    """Refuse to run a built-in environment that is no longer the one that the run had."""
    if not is_built_in(env := run.settings["env"]):
        return
    from lac_envs import REVISIONS

    if (present := REVISIONS.get(env, run.plant.revision)) != run.plant.revision:
        raise StoreError(
            f"{run.name} has revision {run.plant.revision} of {env}, and this lac has revision "
            f"{present}, which behaves differently. Use the lac that made it, or train it anew."
        )


def pool_keys(runs: Sequence[Run]) -> list[str]:
    """Equal for runs that may be pooled as the seeds of one condition.

    That is their condition, unless they belong to a search or read a file that changed under way.
    """
    names = [f"{run.condition}-{run.search}" if run.search else run.condition for run in runs]
    return _split(names, [_digests([run]) for run in runs], [set()] * len(runs))


def plant_keys(conditions: Sequence[Sequence[Run]]) -> list[str]:
    """Equal for conditions whose costs may be compared: those of one plant and one task."""
    names = [hashed(_task(runs[0])) for runs in conditions]
    needed = [
        {name for run in runs for name in run.manifest.digests(late=False)} for runs in conditions
    ]
    return _split(names, [_digests(runs) for runs in conditions], needed)


def _task(run: Run) -> list[Any]:
    settings = run.settings
    return [
        short_env(settings["env"]),
        settings.get("env_kwargs", {}),
        settings.get("reward_is_cost", False),
        settings.get("termination", "auto"),
        run.plant.episode_steps,
        run.plant.revision,
    ]


def _digests(runs: Sequence[Run]) -> dict[str, str]:
    return {name: file.sha256 for run in runs for name, file in run.manifest.files.items()}


def _split(
    names: Sequence[str], digests: Sequence[Mapping[str, str]], needed: Sequence[set[str]]
) -> list[str]:
    """Tell apart those of one name that disagree on a file, or lack one that another `needed`.

    A file that only one of them came to read, late in training, is no difference.
    """
    versions: dict[str, dict[str, set[str | None]]] = {name: {} for name in names}
    for name, files in zip(names, digests, strict=True):
        for file, digest in files.items():
            versions[name].setdefault(file, set()).add(digest)
    always: dict[str, set[str]] = {name: set() for name in names}
    for name, own in zip(names, needed, strict=True):
        always[name] |= own
    for name, files in zip(names, digests, strict=True):
        for file in always[name] - files.keys():
            versions[name][file].add(None)
    keys = []
    for name, files in zip(names, digests, strict=True):
        disputed = [
            files.get(file) for file, seen in sorted(versions[name].items()) if len(seen) > 1
        ]
        keys.append(f"{name}-{hashed(disputed)[:6]}" if disputed else name)
    return keys
