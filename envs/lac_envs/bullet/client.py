"""PyBullet, which is optional, without its banner."""

import importlib
import os
import weakref
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any


def _import_pybullet() -> ModuleType:
    # Its banner is written by C code, so sys.stderr cannot catch it.
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as sink:
            os.dup2(sink.fileno(), 2)
        return importlib.import_module("pybullet")
    except ImportError:
        raise ImportError(
            "this environment needs PyBullet, which is not installed; run `pip install pybullet`"
        ) from None
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


bullet = _import_pybullet()


class Client:
    """A simulation of its own. Its methods are PyBullet's functions."""

    def __init__(self) -> None:
        self._id = bullet.connect(bullet.DIRECT)
        weakref.finalize(self, bullet.disconnect, self._id)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, bound := partial(getattr(bullet, name), physicsClientId=self._id))
        return bound
