"""An instance in a process of its own, for plants whose instances would disturb each other."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from lac_core.errors import LacError
from lac_core.plants.endings import signs
from lac_core.plants.instance import Floats, Info, Instance, LocalInstance, Result
from lac_core.plants.make import describe
from lac_core.plants.probe import exit_cause, python_command
from lac_core.plants.source import PlantSource

#: All that lac reads of `info`, besides the signs of an ending. The rest may not be plain data.
_READ_KEYS = ("reference", "state_of_interest", "reference_error", "limit_violation")
_CLOSING_SECONDS = 5


def open_instance(source: PlantSource, shares_state: bool) -> Instance:
    return SeparateInstance(source) if shares_state else LocalInstance(source)


class SeparateInstance:
    def __init__(self, source: PlantSource) -> None:
        self._scope = source.scope
        self._connection, far_end = Pipe()
        with far_end, self._scope.unwatched():
            self._process = subprocess.Popen(
                python_command(__name__, str(far_end.fileno())),
                pass_fds=(far_end.fileno(),),
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__,
                # Its temporary files then go with ours, however it ends.
                env=os.environ | self._scope.temporary_folder(),
            )
        self._ask("open", source)

    @cached_property
    def action_bounds(self) -> tuple[Floats, Floats]:
        bounds: tuple[Floats, Floats] = self._ask("action_bounds")
        return bounds

    def reset(self, seed: int, options: Info | None = None) -> tuple[Floats, Info]:
        start: tuple[Floats, Info] = self._ask("reset", seed, options)
        return start

    def step(self, action: Floats) -> Result:
        result: Result = self._ask("step", action)
        return result

    def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        result: T = self._ask("call", function, *arguments)
        return result

    def close(self) -> None:
        self._connection.close()
        try:
            self._process.wait(_CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            self._connection.send((method, arguments))
            answer, problem, news = self._connection.recv()
        except EOFError, OSError:
            raise LacError(f"its process ended ({exit_cause(self._process.wait())})") from None
        if news:
            self._scope.adopt(news)
        if problem:
            raise LacError(problem)
        return answer


def _plain(info: Info) -> Info:
    return signs(info) | {key: np.asarray(info[key]) for key in _READ_KEYS if key in info}


def _answer(plant: LocalInstance, method: str, arguments: tuple[Any, ...]) -> Any:
    match method:
        case "reset":
            obs, info = plant.reset(*arguments)
            return obs, _plain(info)
        case "step":
            result = plant.step(*arguments)
            return result._replace(info=_plain(result.info))
        case "call":
            return plant.call(*arguments)
    return plant.action_bounds


def _serve(connection: Connection) -> None:
    # A stop reaches the whole process group, and the trainer decides when it ends.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    method, arguments = connection.recv()
    source: PlantSource = arguments[0]
    scope, plant = source.scope, None
    with contextlib.suppress(EOFError, OSError):
        while True:
            known, answer, problem = len(scope.manifest.files), None, ""
            try:
                plant = plant or LocalInstance(source)
                answer = _answer(plant, method, arguments)
            except (Exception, SystemExit) as error:
                problem = describe(error)
            has_news = len(scope.manifest.files) > known
            news = scope.manifest if has_news else None
            connection.send((answer, problem, news))
            method, arguments = connection.recv()
    if plant:
        plant.close()
    scope.close()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
