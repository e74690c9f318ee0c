import contextlib

import psutil
import pytest

from support.commands import processes_in


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """Each test works in a folder of its own, and whatever it started there ends with it."""
    monkeypatch.chdir(tmp_path)
    yield
    for process in processes_in(tmp_path):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
