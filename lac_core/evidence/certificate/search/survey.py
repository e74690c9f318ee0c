"""What simulated starts suggest: how long to follow a set, and the zones to prove on the way."""

from typing import NamedTuple

import numpy as np

from lac_core.evidence.certificate.search.simulation import Simulation
from lac_envs.conventions import Float64

_STARTS, _TRACED = 400, 64
#: A zone holds most trajectories from when they have shrunk to one of these shares of their size.
_ZONE_SIZES = 0.5 ** np.array([16, 12, 9, 7, 6, 5, 4.5, 4, 3.5, 3, 2.5, 2, 1.5, 1])
#: No side of a zone is less than this share of its longest, in usual sizes.
_THINNEST = 0.05


class Survey(NamedTuple):
    arriving_share: float
    #: Every start that was tried arrived, the corners too.
    is_promising: bool
    failing_starts: Float64
    #: The most that any start took, to arrive or to fail.
    steps: int
    #: [state]: how far the trajectories that arrive usually go from the goal.
    reach: Float64
    #: Boxes, each of which holds the one before.
    zones: list[Float64]


def survey(simulation: Simulation, region: Float64, home: Float64 | None, steps: int) -> Survey:
    rng, n = np.random.default_rng(0), region.shape[1]
    starts = np.vstack([simulation.draw(region, _STARTS, rng), simulation.corners(region, rng)])
    fates = simulation.fates(starts, home, steps)
    failing = starts[fates.fails][np.argsort(fates.steps[fates.fails])]
    longest = int(fates.steps[fates.arrives | fates.fails].max(initial=1))
    if home is None:
        return Survey(0.0, False, failing, longest, np.zeros(n), [])

    traced, centre = starts[fates.arrives][:_TRACED], home.mean(0)
    if len(traced) < _TRACED:
        # The basin may be a small part of the region.
        nearer = starts[:_STARTS].copy()
        nearer[:, :n] = centre + (nearer[:, :n] - centre) * 0.01 ** rng.random((_STARTS, 1)) ** 2
        more = simulation.fates(nearer, home, steps)
        longest = int(more.steps[more.arrives].max(initial=longest))
        traced = np.vstack([traced, nearer[more.arrives]])[:_TRACED]
    errors = np.zeros((longest + 1, len(traced), n))
    for step, (rows, points) in enumerate(simulation.follow(traced, home, longest)):
        errors[step, rows] = np.abs(simulation.errors(points, centre))
    half = (home[1] - home[0]) / 2
    if not len(traced):
        return Survey(0.0, False, failing, longest, np.zeros(n), [])
    # [step, trajectory, state]: the most that is still to come.
    tails = np.maximum.accumulate(errors[::-1])[::-1]
    reach = np.maximum(np.quantile(tails[0], 0.9, axis=0), half)
    zones = _zones(tails, reach, home, simulation.loop.limits)
    share = float(fates.arrives[:_STARTS].mean())
    return Survey(share, bool(fates.arrives.all()), failing, longest, reach, zones)


def _zones(tails: Float64, reach: Float64, home: Float64, limits: Float64) -> list[Float64]:
    zones, centre, sizes = [home], home.mean(0), (tails / reach).max(2)
    for size in _ZONE_SIZES:
        moments = (sizes <= size).argmax(0)
        half = np.quantile(tails[moments, np.arange(len(moments))], 0.9, axis=0)
        half = np.maximum(half, _THINNEST * size * reach)
        low = np.maximum(centre - half, centre + 0.9 * (limits[0] - centre))
        high = np.minimum(centre + half, centre + 0.9 * (limits[1] - centre))
        zone = np.stack([np.minimum(low, zones[-1][0]), np.maximum(high, zones[-1][1])])
        if (np.ptp(zone, axis=0) > 1.2 * np.ptp(zones[-1], axis=0)).any():
            zones.append(zone)
    return zones[1:]
