"""Files that the user names: whole or absent, and never replaced unasked."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from lac_core.errors import UsageError
from lac_core.store.files import writing


def check_free(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is a folder or a device. Give the name of a file.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}. Create it first.")
    if path.exists() and not force:
        raise UsageError(f"{path} exists. Choose another name, or replace it with --force.")


@contextlib.contextmanager
def new_file(path: Path, force: bool) -> Iterator[BinaryIO]:
    """The file appears when the block ends well, if anything was written."""
    check_free(path, force)
    # Through a link, it is the linked file that is replaced.
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with writing(path):
            with draft.open("wb") as file:
                yield file
            if draft.stat().st_size:
                draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
