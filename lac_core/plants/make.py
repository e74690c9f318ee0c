"""Make the environment that a setting names. Call it inside the source's scope."""

import contextlib
import importlib
import re
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium

from lac_core.config.presets import split_plant_file
from lac_core.errors import LacError, UsageError, suggest
from lac_core.plants.project.modules import PlantModules
from lac_core.plants.project.scope import Scope
from lac_core.plants.source import PlantSource
from lac_envs import Model

Env = gymnasium.Env[Any, Any]

_NOT_THE_USERS = {"lac_core", "lac_envs", "lac_tui", "site-packages", "dist-packages"}
#: Stands for the folder of a file that lies in no package, so that `from . import x` works there.
_FOLDER_PACKAGE = "lac_plant"


def make_env(source: PlantSource) -> Env:
    """One instance. This runs the user's code."""
    made = _construct(source, source.scope.keywords(source.kwargs))
    if not isinstance(made, gymnasium.Env):
        raise UsageError(
            f"{type(made).__name__} is no Gymnasium environment. Derive it from gymnasium.Env, "
            "not from the old gym's, or from lac_envs.Model."
        )
    if isinstance(made, Model) and isinstance(source.max_episode_steps, int):
        made.max_episode_steps = source.max_episode_steps
    return made


def _construct(source: PlantSource, keywords: dict[str, Any]) -> object:
    scope = source.scope
    if plant := split_plant_file(source.env):
        return load_callable(scope, *plant)(**keywords)
    module, _, name = source.env.rpartition(":")
    if not module:
        return _registered(name, keywords, source)
    modules = scope.allow_imports([Path(scope.manifest.directory)])
    with _own_registry(scope, modules):
        imported = importlib.import_module(module)
        if name not in gymnasium.registry and callable(getattr(imported, name, None)):
            return getattr(imported, name)(**keywords)
        return _registered(name, keywords, source)


def load_callable(scope: Scope, path: Path, name: str) -> Callable[..., Any]:
    """A class or a function of the user's file, which may lie in a package."""
    with scope.unwatched():
        scope.files.keep(path)
        if not scope.files.copy_of(path):
            raise UsageError(f"Cannot read {path}: there is no such file. Check the path.")
        top = path
        while scope.files.mirror.mirrored(top.parent / "__init__.py").is_file():
            top = top.parent
        folders = [path.parent, top.parent, Path(scope.manifest.directory)]
        modules = scope.allow_imports(list(dict.fromkeys(folders)))
        module_name = _declare(modules, path, top)
    with _own_registry(scope, modules):
        contents = vars(importlib.import_module(module_name))
    if not callable(contents.get(name)):
        defined = [key for key, value in contents.items() if _is_defined_in(module_name, value)]
        raise UsageError(
            f"{path.name} has no class or function {name!r}. Write {path.name}:NAME; "
            f"it defines: {', '.join(defined) or 'none'}."
        )
    found: Callable[..., Any] = contents[name]
    return found


def describe(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's own code that it passed."""
    if isinstance(error, LacError):
        return str(error)
    own = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if _NOT_THE_USERS.isdisjoint(Path(frame.filename).parts)
        and not frame.filename.startswith(("<", sysconfig.get_path("stdlib")))
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    message = " ".join(str(error).partition(" was raised from the environment creator")[0].split())
    return f"{type(error).__name__}: {Scope.as_in_the_project(message)[:600]}{place}"


def _registered(name: str, keywords: dict[str, Any], source: PlantSource) -> Env:
    limit = source.max_episode_steps
    try:
        return gymnasium.make(
            name,
            max_episode_steps=limit if isinstance(limit, int) else None,
            disable_env_checker=True,
            **keywords,
        )
    except gymnasium.error.UnregisteredEnv:
        by_lower_case = {known.lower(): known for known in gymnasium.registry}
        hint = suggest(name, by_lower_case)
        for lower, known in by_lower_case.items():
            hint = hint.replace(f" {lower}?", f" {known}?")
        raise UsageError(
            f"No environment is registered as {source.env!r}.{hint} `lac envs` lists ours; give "
            "your own as path/to/plant.py:ClassName, or as module:id."
        ) from None


def _declare(modules: PlantModules, path: Path, top: Path) -> str:
    """Name the file's module, and each package from `top` down to it."""
    if top == path:
        modules.declare(_FOLDER_PACKAGE, path.parent)
    parts = [_FOLDER_PACKAGE] if top == path else []
    place = top.parent
    for part in path.relative_to(place).parts:
        place = place / part
        if part != "__init__.py":
            parts.append(re.sub(r"\W", "_", part.removesuffix(".py")))
            modules.declare(".".join(parts), place if place == path else place / "__init__.py")
    return ".".join(parts)


def _is_defined_in(module: str, value: Any) -> bool:
    return callable(value) and getattr(value, "__module__", None) == module


@contextlib.contextmanager
def _own_registry(scope: Scope, modules: PlantModules) -> Iterator[None]:
    """Two plants, or a plant and the caller, may register one id for different things."""
    registry = gymnasium.registry
    before = dict(registry)
    registry.update(scope.registered)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")
            yield
    finally:
        for name, spec in list(registry.items()):
            if spec is before.get(name):
                continue
            scope.registered[name] = spec
            entry = spec.entry_point
            home = entry.partition(":")[0] if isinstance(entry, str) else entry.__module__
            if name in before:
                registry[name] = before[name]
            elif modules.owns(home):
                del registry[name]
