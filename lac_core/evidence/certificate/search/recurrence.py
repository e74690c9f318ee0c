"""With uncertain parameters: a box round the equilibria, and a ball for what leaves it."""

from collections.abc import Iterator

import numpy as np

from lac_core.evidence.certificate.search.equilibrium import NoCoreError, Rest, rest_near
from lac_core.evidence.certificate.search.simulation import Simulation
from lac_core.evidence.certificate.trusted.tape import Tape
from lac_envs.conventions import Float64

#: How much room each try leaves, as a share of what was simulated.
_ROOMS = (0.1, 0.3, 1.0)


def rests_over_parameters(
    tape: Tape, simulation: Simulation, nominal: Rest, sizes: Float64
) -> list[Rest]:
    rng, n = np.random.default_rng(0), len(sizes)
    point = np.tile(nominal.point[:n], (2, 1))
    guesses = np.vstack([simulation.corners(point, rng), simulation.draw(point, 16, rng)])
    rests = []
    for guess in np.unique(guesses, axis=0):
        rest = rest_near(tape, simulation, guess, sizes)
        if not rest or rest.spectral_radius >= 1:
            values = ", ".join(f"{value:.6g}" for value in guess[n:])
            raise NoCoreError(
                f"With the uncertain parameters at {values}, no stable equilibrium was found "
                "within the limits. Narrow their intervals."
            )
        rests.append(rest)
    return rests


def homes_and_balls(
    simulation: Simulation, rests: list[Rest], sizes: Float64
) -> Iterator[tuple[Float64, Float64]]:
    """Ever roomier ones."""
    rng, (low, high) = np.random.default_rng(0), simulation.loop.limits
    steps = 8 * max(rest.settling_steps for rest in rests)

    def swept(box: Float64) -> Float64:
        starts = np.vstack([simulation.corners(box, rng), simulation.draw(box, 200, rng)])
        for _, points in simulation.follow(starts, None, steps):
            box = _hull(np.vstack([box, points[:, : len(sizes)]]))
        return box

    equilibria = _hull(np.array([rest.point[: len(sizes)] for rest in rests]))
    transient = np.ptp(swept(equilibria), axis=0)
    for room in _ROOMS:
        margin = room * (np.ptp(equilibria, axis=0) / 2 + transient / 10 + sizes / 1000)
        home = (equilibria + np.outer([-1, 1], margin)).clip(low, high)
        ball = swept(home)
        yield home, (ball + np.outer([-1, 1], room * np.ptp(ball, axis=0) / 2)).clip(low, high)


def _hull(points: Float64) -> Float64:
    return np.stack([points.min(0), points.max(0)])
