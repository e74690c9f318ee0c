"""Make the environment that a setting names."""

import hashlib
import sys
import sysconfig
import traceback
import types
from pathlib import Path
from typing import Any

import gymnasium

import lac_envs  # noqa: F401  (registers lac/…)
from lac_core.config.presets import split_plant_file
from lac_core.errors import LacError, UsageError, suggest
from lac_core.plants.profile import PlantSource

Env = gymnasium.Env[Any, Any]

_OURS = ("lac_core", "lac_envs", "lac_presets", "lac_tui")
_LIBRARY_PARTS = {"site-packages", "dist-packages"}


def make_env(source: PlantSource) -> Env:
    """One instance. This runs the user's code."""
    if plant := split_plant_file(source.env):
        env: Env = _plant_class(*plant, source.code)(**source.kwargs)
        return env
    _make_importable(source.directory)
    limit = source.max_episode_steps
    try:
        return gymnasium.make(
            source.env,
            max_episode_steps=limit if isinstance(limit, int) else None,
            disable_env_checker=True,
            **source.kwargs,
        )
    except gymnasium.error.UnregisteredEnv:
        by_lower_case = {name.lower(): name for name in gymnasium.registry}
        hint = suggest(source.env.rpartition(":")[2], by_lower_case)
        for lower, name in by_lower_case.items():
            hint = hint.replace(f" {lower}?", f" {name}?")
        raise UsageError(
            f"No environment is registered as {source.env!r}.{hint} `lac envs` lists ours; give "
            "your own as path/to/plant.py:ClassName, or as module:id."
        ) from None


def read_plant_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def digest(code: bytes) -> str:
    return hashlib.sha256(code.replace(b"\r\n", b"\n")).hexdigest()


def users_modules() -> list[Path]:
    """Python files that are loaded and belong to neither lac, Python nor an installed library."""
    files = {
        Path(file).resolve()
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in (*_OURS, "__main__", "__mp_main__")
        and str(file := getattr(module, "__dict__", {}).get("__file__")).endswith(".py")
        and file
        and not _LIBRARY_PARTS & set(Path(file).parts)
    }
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    return sorted(file for file in files if file.is_file() and not file.is_relative_to(standard))


def describe(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's own code that it passed."""
    if isinstance(error, LacError):
        return str(error)
    own = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not {*_OURS, *_LIBRARY_PARTS} & set(Path(frame.filename).parts)
        and not frame.filename.startswith(("<", sysconfig.get_path("stdlib")))
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    message = " ".join(str(error).partition(" was raised from the environment creator")[0].split())
    return f"{type(error).__name__}: {message[:600]}{place}"


def _make_importable(directory: str) -> None:
    # Last on the path, so that a user's random.py cannot replace a module that lac needs.
    if directory not in sys.path:
        sys.path.append(directory)


def _plant_class(path: Path, name: str, code: str | None) -> Any:
    code = read_plant_file(path) if code is None else code
    module_name = f"lac_plant_{digest(f'{path}{code}'.encode())[:16]}"
    if module_name not in sys.modules:
        _make_importable(str(path.parent))
        module = sys.modules[module_name] = types.ModuleType(module_name)
        module.__file__ = str(path)
        try:
            exec(compile(code, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
    contents = vars(sys.modules[module_name])
    if not callable(contents.get(name)):
        classes = [
            key
            for key, value in contents.items()
            if isinstance(value, type) and value.__module__ == module_name
        ]
        raise UsageError(
            f"{path.name} has no class {name!r}. Write env={path.name}:ClassName; "
            f"its classes are: {', '.join(classes) or 'none'}."
        )
    return contents[name]
