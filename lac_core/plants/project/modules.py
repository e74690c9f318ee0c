"""A plant's own modules: imported from its copies, and in `sys.modules` only while it runs."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from lac_core.plants.project.files import PlantFiles
from lac_core.plants.project.manifest import normalised
from lac_core.plants.project.ownership import SHARED_PACKAGES


class _UncachedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode could differ from the source whose hash was checked.
        return self.source_to_code(self.get_data(self.path), self.path)


class PlantModules:
    """A finder for `sys.meta_path`. In `unwatched`, what it reads is not taken for the plant's."""

    def __init__(
        self, files: PlantFiles, unwatched: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self._files, self._unwatched = files, unwatched
        self._names = files.manifest.modules
        #: The plant's modules while it rests, and while it runs the caller's of the same names.
        self._set_aside: dict[str, ModuleType] = {}
        self._contested: set[str] = set()

    def owns(self, module: str) -> bool:
        return module in self._names

    def declare(self, module: str, original: Path) -> None:
        self._names.setdefault(module, self._files.manifest.name(original))

    def hide_namesakes(self, folders: Sequence[Path]) -> None:
        """The caller may have imported a `params` of its own. Call this while the plant runs."""
        own = {name.partition(".")[0] for name in self._names}
        for name, module in list(sys.modules.items()):
            package = name.partition(".")[0]
            file = getattr(module, "__dict__", {}).get("__file__")
            if name in self._contested or package in SHARED_PACKAGES or package == "__main__":
                continue
            is_beside = (
                isinstance(file, str)
                and "site-packages" not in file
                and any((f / package).is_dir() or (f / f"{package}.py").exists() for f in folders)
                and self._files.is_users(normalised(file))
            )
            if package in own or is_beside:
                self._contested.add(name)
                self._set_aside[name] = sys.modules.pop(name)

    def swap(self) -> None:
        """Exchange the plant's modules for the caller's, or back."""
        present = {name: sys.modules.pop(name) for name in self._contested if name in sys.modules}
        sys.modules.update(self._set_aside)
        self._set_aside = present

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] in SHARED_PACKAGES:
            return None
        files = self._files
        if name in self._names:
            original = files.manifest.original(self._names[name])
        elif found := self._locate(name, path):
            original = found
        else:
            return None
        with self._unwatched():
            files.keep(original)
            copy = files.mirror.mirrored(original)
            if files.manifest.name(original) in files.manifest.files:
                loader = _UncachedLoader(name, str(copy)) if copy.suffix == ".py" else None
                spec = spec_from_file_location(name, copy, loader=loader)
            else:
                spec = ModuleSpec(name, None, is_package=True)
                spec.submodule_search_locations = [str(files.mirror.unfold(original))]
        self.declare(name, original)
        self._contested.add(name)
        return spec

    def _locate(self, name: str, path: Sequence[str] | None) -> Path | None:
        """Where Python would find the module, if that is among the user's files."""
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is None:
            return None
        places = [spec.origin] if spec.has_location else spec.submodule_search_locations or ()
        originals = [self._files.mirror.original(normalised(str(place))) for place in places]
        # A module in an archive has no file of its own.
        is_own = originals and all(self._files.is_users(p) and p.exists() for p in originals)
        return originals[0] if is_own else None
