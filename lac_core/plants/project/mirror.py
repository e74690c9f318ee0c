"""A private copy of the filesystem's layout, in a temporary folder.

The plant's own files are real copies there, and all else is a link to the original. So relative
paths and `__file__` lead to the copies, through any library, whatever has become of the project.
"""

import contextlib
import os
import re
import shutil
import tempfile
import weakref
from itertools import islice
from pathlib import Path

#: A larger folder is no project's, and linking all that it holds would be slow.
_MOST_LINKS = 2000
ROOT_PATTERN = re.compile(r"/[^\s'\"]*/lac-\w+/mirror(?=/)")


class Mirror:
    """Files that changed after `as_of`, a time, are left out."""

    def __init__(self, as_of: float) -> None:
        self._as_of = as_of
        folder = tempfile.mkdtemp(prefix="lac-")
        # A controller may keep its plant for as long as it lives, and then nobody closes this.
        self._remove = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.root = Path(folder).resolve() / "mirror"
        self.root.mkdir()
        self._folders = {self.root}
        self._copies: set[Path] = set()
        #: What the plant removes of these must not come back.
        self._links: set[Path] = set()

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
        self.catch_up_on_folder(folder)
        return folder

    def catch_up_on_folder(self, folder: Path) -> None:
        """Link all that the original of an unfolded folder holds by now."""
        if folder not in self._folders:
            return
        names: list[str] = []
        with contextlib.suppress(OSError), os.scandir(self.original(folder)) as listing:
            names = [entry.name for entry in islice(listing, _MOST_LINKS)]
        for name in names:
            with contextlib.suppress(OSError):
                self._link_if_old_enough(folder / name)

    def catch_up(self, path: Path) -> None:
        """Lead a path of the mirror to what has appeared in the project since it was unfolded."""
        entry = next((each for each in (path, *path.parents) if each.parent in self._folders), None)
        if entry and not os.path.lexists(entry) and os.path.lexists(self.original(entry)):
            with contextlib.suppress(OSError):
                self._link_if_old_enough(entry)

    def _link_if_old_enough(self, entry: Path) -> None:
        original = self.original(entry)
        is_known = entry in self._links or entry in self._copies
        if not (is_known or entry.name == "__pycache__" or self.is_too_new(original)):
            self._links.add(entry)
            entry.symlink_to(original)

    def link(self, original: Path) -> None:
        """Lead to the original, which need not exist yet, unless something is there already."""
        self._links.add(self.mirrored(original))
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
        self._remove()
