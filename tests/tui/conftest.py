import asyncio
import inspect
from pathlib import Path

import pytest

from lac_core.launch.control import stop_runs
from lac_core.store.run import open_runs


def pytest_pyfunc_call(pyfuncitem):
    """Run the tests that are coroutines."""
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        asyncio.run(test(**{n: pyfuncitem.funcargs[n] for n in inspect.signature(test).parameters}))
        return True


@pytest.fixture(autouse=True)
def root(tmp_path, tmp_path_factory, monkeypatch):
    """./runs of a new user in an empty folder. No training outlives the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    # With few colours, bands are drawn as characters, which the tests can see.
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "COLORTERM", "COLORFGBG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("lac_tui.app.POLL_SECONDS", 0.1)
    yield Path.cwd() / "runs"
    stop_runs(open_runs([tmp_path])[0])
