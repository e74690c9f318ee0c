"""Some of the plants with starts so wide, or a motor so weak, that LQR loses episodes."""

from dataclasses import replace
from typing import Any

from lac_envs import Model
from studies.plants.models import PVTOL, Boost, Furuta, Levitator, Reactor


def _starting(plant: type[Model], *starts: tuple[float, float]) -> Any:
    return tuple(replace(s, start=start) for s, start in zip(plant.states, starts, strict=True))


def _within(*reaches: float) -> list[tuple[float, float]]:
    return [(-reach, reach) for reach in reaches]


class WideLevitator(Levitator):
    states = _starting(Levitator, *_within(0.019, 0.5))


class WidePVTOL(PVTOL):
    states = _starting(PVTOL, *_within(1.6, 1.6, 1.1, 2.2, 2.2, 6))


class WideReactor(Reactor):
    """A start-up: cold, and so rich that the reaction may run away."""

    states = _starting(Reactor, (200, 1000), (315, 350))


class WideFuruta(Furuta):
    states = _starting(Furuta, *_within(1.5, 0.5, 3, 3))


class WeakFuruta(Furuta):
    states = _starting(Furuta, *_within(1, 0.2, 0.5, 0.5))
    inputs = (replace(Furuta.inputs[0], limits=(-1.5, 1.5)),)


class WideBoost(Boost):
    states = _starting(Boost, (-5, 10), (12, 36))


WIDE: tuple[type[Model], ...] = (
    WideLevitator,
    WidePVTOL,
    WideReactor,
    WideFuruta,
    WeakFuruta,
    WideBoost,
)
