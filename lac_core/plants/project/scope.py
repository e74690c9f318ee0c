"""The one routine that runs a plant: on its own files and modules, and on no other plant's."""

import builtins
import contextlib
import functools
import io
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from types import FrameType
from typing import Any, ClassVar

from lac_core.plants.project.files import PlantFiles
from lac_core.plants.project.manifest import Manifest, normalised
from lac_core.plants.project.mirror import ROOT_PATTERN
from lac_core.plants.project.modules import PlantModules

#: Python's audit events that tell of a file. The first argument is its path.
_READS = ("open", "ctypes.dlopen", "sqlite3.connect", "subprocess.Popen")
_EVENTS = frozenset({*_READS, "os.listdir", "os.scandir"})
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_REAL_STAT = os.stat


class Scope:
    """Enter it around each call of the plant, and `close` it at the end.

    Inside, the working directory lies in a mirror of the project. A file that the manifest lacks
    joins it when the plant reads it, unless it has changed since `as_of`.
    """

    _running: ClassVar[Scope | None] = None

    def __init__(self, manifest: Manifest, *, late: bool, as_of: float = math.inf) -> None:
        self.manifest, self._late, self._as_of = manifest.copy(), late, as_of
        #: What the plant's modules have registered with Gymnasium.
        self.registered: dict[str, Any] = {}
        self._modules: PlantModules | None = None
        # An entry such as "" would follow the working directory into the mirror.
        self._path = [entry for entry in sys.path if Path(entry).is_absolute()]
        self._depth = 0
        self._muted_threads: set[int] = set()
        self._undo = contextlib.ExitStack()

    def __reduce__(self) -> tuple[Any, ...]:
        anew = functools.partial(Scope, late=self._late, as_of=self._as_of)
        return anew, (self.manifest,)

    @cached_property
    def files(self) -> PlantFiles:
        _watch_files()
        return PlantFiles(self.manifest, self._late, self._as_of)

    @cached_property
    def _directory(self) -> str:
        return str(self.files.mirror.mirrored(normalised(self.manifest.directory)))

    def __enter__(self) -> None:
        if self._depth == 0:
            directory, undo = self._directory, self._undo
            undo.enter_context(contextlib.chdir(directory))
            undo.enter_context(_replaced(sys, "path", self._path))
            undo.enter_context(_replaced(os, "stat", _stat))
            if self._modules:
                self._switch_on(self._modules)
            if any(file.absolute for file in self.manifest.files.values()):
                self._lead_full_paths()
            undo.enter_context(_replaced(Scope, "_running", self))
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._undo.close()

    def allow_imports(self, folders: list[Path]) -> PlantModules:
        """Until this is called, in the scope, no file of the project can be imported."""
        if self._modules is None:
            self._modules = PlantModules(self.files, self.unwatched)
            self._switch_on(self._modules)
            with self.unwatched():
                self._modules.hide_namesakes(folders)
                # Last, so that a user's random.py cannot replace a module that lac needs.
                self._path += [str(self.files.mirror.unfold(folder)) for folder in folders]
        return self._modules

    def keywords(self, given: dict[str, Any]) -> dict[str, Any]:
        """A copy for the plant's constructor, in which full paths lead to the plant's copies."""
        with self.unwatched():
            located: dict[str, Any] = self._located(given)
        return located

    def read_late_from_now(self) -> None:
        self._late = self.files.late = True

    def adopt(self, manifest: Manifest) -> None:
        """Take over what the same plant has read in another process."""
        for name in manifest.files.keys() - self.manifest.files.keys():
            self.manifest.files[name] = manifest.files[name]
            if name in manifest.contents:
                content = self.manifest.contents[name] = manifest.contents[name]
                with self.unwatched():
                    self.files.mirror.place(manifest.original(name), content)
        self.manifest.modules.update(manifest.modules)

    def temporary_folder(self) -> dict[str, str]:
        """Variables with which a child's temporary files go when this scope closes."""
        return {"TMPDIR": str(self.files.mirror.root.parent)}

    @staticmethod
    def as_in_the_project(message: str) -> str:
        """Without the mirrors' roots, which mean nothing to the user."""
        return ROOT_PATTERN.sub("", message)

    @contextlib.contextmanager
    def unwatched(self) -> Iterator[None]:
        """For lac's own use of files, while the scope is entered."""
        thread = threading.get_ident()
        was_muted = thread in self._muted_threads
        self._muted_threads.add(thread)
        try:
            yield
        finally:
            if not was_muted:
                self._muted_threads.remove(thread)

    def close(self) -> None:
        if "files" in vars(self):
            self.files.mirror.close()

    def _located(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._located(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [self._located(entry) for entry in value]
        if not (isinstance(value, str) and value and _could_be_path(value)):
            return value
        directory, files = Path(self.manifest.directory), self.files
        original = normalised(directory / value)
        if files.is_users(original) and os.path.isfile(original):  # noqa: PTH113
            files.ask_for(original)
        files.keep_named({value}, directory, movable=True)
        kept = (self.manifest.original(name) for name in self.manifest.contents)
        if value.startswith("/") and any(path.is_relative_to(original) for path in kept):
            return f"{files.mirror.root}{value}"
        return value

    def _switch_on(self, modules: PlantModules) -> None:
        modules.swap()
        self._undo.callback(modules.swap)
        sys.meta_path.insert(0, modules)
        self._undo.callback(sys.meta_path.remove, modules)

    def _lead_full_paths(self) -> None:
        """No working directory leads a full path to the mirror, so the usual readers do."""
        from numpy.lib.npyio import DataSource

        # NumPy holds on to the `open` that it found on import.
        readers = ((builtins, "open", 0), (io, "open", 0), (os, "stat", 0), (DataSource, "open", 1))
        for owner, name, place in readers:
            self._undo.enter_context(_replaced(owner, name, _led(getattr(owner, name), place)))

    def _is_watching(self) -> bool:
        return threading.get_ident() not in self._muted_threads

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        given = arguments[1] if event == "subprocess.Popen" else arguments[:1]
        # A listing with no path is of the working directory.
        for text in ["."] if given == (None,) else given:
            if not isinstance(text, str | bytes | os.PathLike) or not _could_be_path(text):
                continue
            path = normalised(os.fsdecode(text))
            if event == "open" and arguments[2] & _WRITE_FLAGS:
                self.files.writing(path, bool(arguments[2] & os.O_EXCL))
            elif event in _READS:
                self.files.reading(path)
            else:
                self.files.listing(path)

    def _is_a_librarys_import(self, frame: FrameType | None) -> bool:
        """What a library reads as it loads, such as a matplotlibrc, is not the plant."""
        while frame and not frame.f_code.co_filename.startswith(str(self.files.mirror.root)):
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return True
            frame = frame.f_back
        return False


class NoScope(Scope):
    """For our own environments, which read nothing of the user's."""

    def __init__(self) -> None:
        super().__init__(Manifest(), late=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return NoScope, ()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    def keywords(self, given: dict[str, Any]) -> dict[str, Any]:
        return given

    def read_late_from_now(self) -> None:
        pass


@functools.cache
def _watch_files() -> None:
    """Once: an audit hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        scope = Scope._running
        if scope and event in _EVENTS and scope._is_watching():
            with scope.unwatched():
                if not scope._is_a_librarys_import(sys._getframe()):
                    scope._notice(event, arguments)

    sys.addaudithook(hook)


def _stat(path: Any, **options: Any) -> os.stat_result:
    """It has no audit event, and a plant may look for a file that is newer than its mirror."""
    try:
        return _REAL_STAT(path, **options)
    except FileNotFoundError:
        scope = Scope._running
        if not (scope and scope._is_watching() and isinstance(path, str | os.PathLike)):
            raise
        with scope.unwatched():
            scope.files.mirror.catch_up(normalised(os.fspath(path)))
    return _REAL_STAT(path, **options)


def _led(reader: Callable[..., Any], place: int) -> Callable[..., Any]:
    """`reader`, with the path at that `place` among its arguments led to the plant's copy."""

    @functools.wraps(reader)
    def led(*arguments: Any, **keywords: Any) -> Any:
        scope, given = Scope._running, list(arguments)
        has_path = len(given) > place and isinstance(given[place], str | os.PathLike)
        if has_path and scope and scope._is_watching():
            copy = scope.files.copy_of(normalised(given[place]))
            given[place] = str(copy) if copy else given[place]
        return reader(*given, **keywords)

    return led


def _could_be_path(text: Any) -> bool:
    name = os.fsencode(text)
    return b"\0" not in name and max(map(len, name.split(b"/"))) < 256 and len(name) < 1024


@contextlib.contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
