"""A private copy of the filesystem's layout, in a temporary folder.

The plant's own files are real copies there, and all else is a link to the original. So relative
paths and `__file__` lead to the copies, through any library, whatever has become of the project.
"""

import contextlib
import os
import re
import shutil
import tempfile
from itertools import islice
from pathlib import Path

#: A larger folder is no project's, and linking all that it holds would be slow.
_MOST_LINKS = 2000
ROOT_PATTERN = re.compile(r"/[^\s'\"]*/lac-\w+/mirror(?=/)")


class Mirror:
    """Files that changed after `as_of`, a time, are left out."""

    def __init__(self, as_of: float) -> None:
        self._as_of = as_of
        self._temporary = tempfile.TemporaryDirectory(prefix="lac-", ignore_cleanup_errors=True)
        self.root = Path(self._temporary.name).resolve() / "mirror"
        self.root.mkdir()
        self._folders = {self.root}
        self._copies: set[Path] = set()

    def mirrored(self, original: Path) -> Path:
        return self.root.joinpath(*original.parts[1:])

    def original(self, path: Path) -> Path:
        """Of a path in the mirror. Any other is its own original."""
        return "/" / path.relative_to(self.root) if path.is_relative_to(self.root) else path

    def is_too_new(self, original: Path) -> bool:
        return original.is_file() and original.stat().st_mtime > self._as_of

    def unfold(self, original: Path) -> Path:
        """Make a folder, and those above it, real ones that hold links."""
        folder = self.mirrored(original)
        if folder in self._folders:
            return folder
        self.unfold(original.parent)
        if folder.is_symlink():
            folder.unlink()
        folder.mkdir(exist_ok=True)
        self._folders.add(folder)
        entries: list[Path] = []
        with contextlib.suppress(OSError), os.scandir(original) as listing:
            entries = [Path(entry) for entry in islice(listing, _MOST_LINKS)]
        for entry in entries:
            with contextlib.suppress(OSError):
                if entry.name != "__pycache__" and not self.is_too_new(entry):
                    (folder / entry.name).symlink_to(entry)
        return folder

    def link(self, original: Path) -> None:
        """Lead to the original, which need not exist yet, unless something is there already."""
        with contextlib.suppress(FileExistsError):
            (self.unfold(original.parent) / original.name).symlink_to(original)

    def place(self, original: Path, content: bytes) -> None:
        copy = self.unfold(original.parent) / original.name
        # It may be a link, and nothing must be written through that.
        copy.unlink(missing_ok=True)
        copy.write_bytes(content)
        copy.chmod(0o700)
        self._copies.add(copy)

    def close(self) -> None:
        """Files that a compiled library wrote here go where they were meant to, if that is free."""
        for folder, _, names in os.walk(self.root):
            for path in (Path(folder, name) for name in names):
                original = self.original(path)
                if not (path.is_symlink() or path in self._copies or os.path.lexists(original)):
                    with contextlib.suppress(OSError):
                        original.parent.mkdir(exist_ok=True)
                        shutil.move(path, original)
        self._temporary.cleanup()
