"""Files that compiled libraries open, such as MuJoCo's models. Python never sees those reads.

They are found by name instead, among the strings of the plant's code, keywords and model files.
"""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lac_core.plants.project.manifest import normalised

#: Text that can name further files.
NAMING_SUFFIXES = (".py", ".xml", ".mjcf", ".urdf", ".sdf")
_NATIVE_SUFFIXES = (
    *(".xml", ".mjcf", ".mjb", ".urdf", ".sdf", ".stl", ".obj", ".dae", ".msh", ".skn"),
    *(".h5", ".hdf5", ".nc", ".parquet", ".feather", ".onnx", ".safetensors", ".pt", ".casadi"),
)
_STRING = re.compile(r"""["'}]([^"'{}\n\0]{1,255})(?=["'{])""")
#: As in `HERE / "assets" / "arms" / "panda.xml"`.
_JOINED_FOLDERS = 3


def strings_in(content: bytes) -> set[str]:
    """What stands in quotes, cut at the braces of an f-string."""
    text = content.decode(errors="replace").replace("package://", "")
    return set(_STRING.findall(text))


def named_files(strings: set[str], starts: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file that a string names, or ends the name of, and whether by its full path."""
    names = sorted(text for text in strings if text.lower().endswith(_NATIVE_SUFFIXES))
    if not names:
        return
    folders = set(starts)
    for _ in range(_JOINED_FOLDERS):
        joined = (folder / text.strip("/") for folder in folders for text in strings)
        folders |= {normalised(path) for path in joined if os.path.isdir(path)}  # noqa: PTH112
    for name in names:
        if name.startswith("/") and os.path.isfile(name):  # noqa: PTH113
            yield normalised(name), True
            continue
        # A string such as "_arm.xml" is the end of a computed name.
        pattern = glob.escape(name.lstrip("/"))
        if not (name[0].isalnum() or "/" in name):
            pattern = f"*{pattern}"
        for folder in sorted(folders):
            for match in sorted(glob.glob(pattern, root_dir=folder)):  # noqa: PTH207
                yield normalised(folder / match), False
