"""Compile exported C as strictly as the manual promises, and call it."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest

STRICT = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")
needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")


def compiled(source, outputs):
    """A function from rows of observations to rows of `outputs` actions."""
    library = source.with_suffix(".so")
    command = ["gcc", *STRICT, "-O2", "-shared", "-fPIC", source, "-o", library, "-lm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    function = ctypes.CDLL(str(library)).lac_policy
    function.argtypes = [np.ctypeslib.ndpointer(np.float32, 1, flags="C")] * 2
    function.restype = None

    def act(rows):
        actions = np.zeros((len(rows), outputs), np.float32)
        for row, action in zip(np.ascontiguousarray(rows, np.float32), actions, strict=True):
            function(row, action)
        return actions

    return act
