"""Writes that are whole or absent, and locks that the kernel releases when their holder dies."""

import contextlib
import errno
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from lac_core.errors import StoreError

_REMEDIES = {
    (errno.ENOSPC,): "Free some space, then try again.",
    (errno.EDQUOT,): "Free some space within your quota, or have it raised, then try again.",
    (errno.EACCES, errno.EPERM): "Make the folder writable, or choose another.",
    (errno.EROFS,): "Choose a folder on a writable filesystem.",
    (errno.EFBIG,): "Raise the limit on a file's size (ulimit -f), or use another filesystem.",
    (errno.EMFILE, errno.ENFILE): "Raise the limit on open files (ulimit -n), then try again.",
    (errno.ENAMETOOLONG,): "Choose a shorter name or path.",
    (errno.ENOENT,): "Its folder is gone. Restore it, or choose another.",
    (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ELOOP): (
        "Something else stands in its path. Move that, or choose another path."
    ),
}
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def write_remedy(error: OSError) -> str:
    fitting = (remedy for numbers, remedy in _REMEDIES.items() if error.errno in numbers)
    return next(fitting, "Check that the disk or the network filesystem works, then try again.")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain a failure to write `path`."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror}. What was stored is intact. "
            f"{write_remedy(error)}"
        ) from None


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace a file atomically. If `durable`, it also survives a power cut once this returns."""
    draft = path.with_name(f".{path.name}.tmp")
    with writing(path):
        try:
            with draft.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        if durable:
            sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_json(path: Path, data: Any, *, durable: bool = True) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    write_whole(path, orjson.dumps(data, option=options), durable=durable)


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file that is allowed to be missing or torn: then it is empty."""
    try:
        data = orjson.loads(path.read_bytes())
    except OSError, orjson.JSONDecodeError:
        return {}
    return data if isinstance(data, dict) else {}


class Lock:
    """An exclusive lock. It is held until every process with its descriptor has let go."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def acquire(cls, path: Path, patience: float = 0.0) -> Lock | None:
        """Take the lock within `patience` seconds, or return None."""
        deadline = time.monotonic() + patience
        with writing(path):
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            while not _try_lock(descriptor, fcntl.LOCK_EX):
                if time.monotonic() >= deadline:
                    os.close(descriptor)
                    return None
                time.sleep(0.005)
        except OSError as error:
            os.close(descriptor)
            remedy = write_remedy(error)
            if error.errno in _NO_LOCKS:
                remedy = (
                    "Its filesystem has no flock, which keeps two trainers out of one run. Choose "
                    "an --out on another, or have it mounted with locks (on Lustre, -o flock)."
                )
            raise StoreError(f"Cannot lock {path}: {error.strerror}. {remedy}") from None
        return cls(descriptor)

    def release(self) -> None:
        os.close(self.descriptor)

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_held(path: Path) -> bool:
    """Whether someone holds the lock. Needs no write access."""
    try:
        with path.open("rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except OSError:
        return False


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
