"""The list of the user's own files that make up a plant. Plain data."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, Literal, Self

from lac_core.errors import StoreError

#: Data beyond this much for one run stays where it is, and only its hash is kept.
KEPT_BYTES = 50_000_000


@dataclass(frozen=True)
class PlantFile:
    sha256: str
    #: Where the run's folder holds a copy. Empty if the original has to serve.
    copy: str = ""
    #: First read in training, and so no part of the run's name.
    late: bool = False
    #: The plant opens it by its full path.
    absolute: bool = False


@dataclass(frozen=True)
class Manifest:
    """Names are relative to `home`, so that they outlast a move of the project."""

    #: The folder of the plant's file, and the one in which the command was given.
    home: str = "/"
    directory: str = "/"
    files: dict[str, PlantFile] = field(default_factory=dict)
    #: The file, or for a namespace package the folder, of each module.
    modules: dict[str, str] = field(default_factory=dict)
    #: The run's folder keeps the copies in a folder of this name.
    role: Literal["plant", "controller"] = "plant"
    #: The bytes of the files that are copied, once they have been read.
    contents: dict[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        files = {str(name): PlantFile(**entry) for name, entry in dict(data["files"]).items()}
        role: Any = "controller" if data["role"] == "controller" else "plant"
        return cls(str(data["home"]), str(data["directory"]), files, dict(data["modules"]), role)

    def as_data(self) -> dict[str, Any]:
        data = asdict(replace(self, contents={}))
        del data["contents"]
        return data

    def copy(self) -> Self:
        """One that can grow without changing this."""
        files, modules, contents = dict(self.files), dict(self.modules), dict(self.contents)
        return replace(self, files=files, modules=modules, contents=contents)

    def copy_path(self, name: str) -> str:
        """Below the run's folder. What lies outside the plant's folder cannot climb out of it."""
        parts = ("_parent" if part in ("..", "/") else part for part in PurePath(name).parts)
        return str(PurePath(self.role, *parts))

    def name(self, original: Path) -> str:
        return os.path.relpath(original, self.home)

    def original(self, name: str) -> Path:
        return normalised(Path(self.home, name))

    def digests(self, *, late: bool) -> dict[str, str]:
        return {name: file.sha256 for name, file in self.files.items() if file.late == late}

    def verified(self, run_folder: Path) -> Self:
        """With the run's copies read. Refuses a plant that has changed since the launch."""
        contents = {}
        for name, file in self.files.items():
            path = run_folder / file.copy if file.copy else self.original(name)
            if file_digest(path) != file.sha256:
                raise changed(path, is_copy=bool(file.copy))
            if file.copy:
                contents[name] = path.read_bytes()
        return replace(self, contents=contents)


def changed(path: Path, is_copy: bool = False) -> StoreError:
    role = "is the run's own copy" if is_copy else "is read where it lies"
    return StoreError(
        f"{path} has changed or gone since training, and {role}. Restore it, or use `lac run` to "
        "train the plant as it is now."
    )


def normalised(path: str | Path) -> Path:
    """Absolute and free of `..`, without following links."""
    return Path(os.path.normpath(Path(path).absolute()))


def digest(name: str, content: bytes) -> str:
    """Code is the same whatever ends its lines."""
    is_code = name.endswith(".py")
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if is_code else content).hexdigest()


def hashed(data: Any) -> str:
    """A short name for plain data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]


def file_digest(path: Path) -> str:
    """Empty if it is no file that can be read."""
    try:
        if not path.is_file():
            return ""
        if path.suffix == ".py":
            return digest(path.name, path.read_bytes())
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
