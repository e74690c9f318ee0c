"""Some of the plants from starts so wide that LQR loses episodes. The costs are unchanged."""

from dataclasses import replace

from lac_envs import Model, State
from studies.plants.models import PVTOL, Boost, Fermenter, Furuta, Levitator, Reactor


def _starting(plant: type[Model], *starts: tuple[float, float]) -> tuple[State, ...]:
    return tuple(replace(s, start=start) for s, start in zip(plant.states, starts, strict=True))


def _within(*reaches: float) -> list[tuple[float, float]]:
    return [(-reach, reach) for reach in reaches]


class WideLevitator(Levitator):
    states = _starting(Levitator, *_within(0.019, 0.5))


class WidePVTOL(PVTOL):
    states = _starting(PVTOL, *_within(1.6, 1.6, 1.1, 2.2, 2.2, 6))


class WideReactor(Reactor):
    states = _starting(Reactor, (300, 700), (330, 360))


class WideFuruta(Furuta):
    states = _starting(Furuta, *_within(1.5, 0.5, 3, 3))


class WideFermenter(Fermenter):
    states = _starting(Fermenter, (0.22, 1.9), (0.1, 3.45))


class WideBoost(Boost):
    states = _starting(Boost, (-5, 10), (12, 36))


WIDE: tuple[type[Model], ...] = (
    WideLevitator,
    WidePVTOL,
    WideReactor,
    WideFuruta,
    WideBoost,
    WideFermenter,
)
