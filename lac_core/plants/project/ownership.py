"""Which files are the user's own, and not Python's, a library's or the system's."""

import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path

#: One process cannot hold two of these, wherever they are installed.
SHARED_PACKAGES = frozenset(
    {"lac_core", "lac_envs", "lac_presets", "lac_tui"}
    | {"gymnasium", "numpy", "scipy", "torch", "mujoco", "pybullet", "casadi"}
)
_LIBRARY_PARTS = {"site-packages", "dist-packages", "__pycache__", "lac_envs"}
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr", "/lib", "/bin", "/System", "/Library")
_NOT_THE_USERS = (
    *map(Path, (*_SYSTEM, sys.prefix, sys.base_prefix, sysconfig.get_path("stdlib"))),
    Path(__file__).parents[2],
    user_cache_path(),
)


def is_users(path: Path, project: Iterable[Path] = ()) -> bool:
    """The nearest folder above it decides: a project may lie in /usr, and a venv in a project."""

    def depth(folders: Iterable[Path]) -> int:
        return max((len(each.parts) for each in folders if path.is_relative_to(each)), default=0)

    return _LIBRARY_PARTS.isdisjoint(path.parts) and depth(project) >= depth(_NOT_THE_USERS)
