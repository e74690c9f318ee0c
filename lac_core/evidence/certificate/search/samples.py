"""What is shown beside a proof, from simulation: the true share, and trajectories."""

import itertools
import time

import numpy as np

from lac_core.evidence.certificate.problem import Problem
from lac_core.evidence.certificate.proof import Proof
from lac_core.evidence.certificate.search.prover import Prover
from lac_core.evidence.certificate.tree import FAILING, OPEN, PROVED
from lac_envs.conventions import Float64

_BATCH, _MOST_BATCHES, _PARAMETER_VALUES = 1000, 40, 8
#: Where trajectories start in a slice, and how many points each keeps.
_PLACES = np.array([(x, y) for x in (0.1, 0.35, 0.65, 0.9) for y in (0.1, 0.35, 0.65, 0.9)])
_POINTS, _LONGEST_PATH = 100, 2000


def estimated_share(prover: Prover, proof: Proof, seconds: float) -> float:
    """What is proved, plus the undecided share times the part of its samples that converge.

    Without time for that, it is the survey's rough figure.
    """
    proved, region = float(proof.region.share(PROVED)), proof.region.box
    undecided = 1 - proved - float(proof.region.share(FAILING))
    if not (seconds and undecided and proof.core):
        return float(np.clip(prover.survey.arriving_share, proved, proved + undecided))
    rng, simulation, n = np.random.default_rng(1), prover.simulation, region.shape[1]
    starts = simulation.draw(region, _BATCH * _MOST_BATCHES, rng)
    starts = starts[proof.region.at(starts[:, :n]) == OPEN]
    # A start counts if it converges for each of several values, the ends among them.
    values = np.unique(simulation.corners(region, rng)[:, n:], axis=0)
    values = rng.permutation(values)[:_PARAMETER_VALUES]
    arrivals, until = [], time.monotonic() + seconds
    for first in range(0, len(starts), size := _BATCH // len(values)):
        batch = starts[first : first + size, :n]
        points = np.hstack([batch.repeat(len(values), 0), np.tile(values, (len(batch), 1))])
        arrives = simulation.fates(points, prover.goal, prover.patience).arrives
        arrivals += arrives.reshape(len(batch), -1).all(1).tolist()
        if time.monotonic() > until:
            break
    return proved + undecided * float(np.mean(arrivals) if arrivals else 0.5)


def slice_paths(prover: Prover, problem: Problem) -> Float64:
    """[pair of states, trajectory, time, the two states]. After its end a trajectory is NaN."""
    (low, high), goal = problem.region, prover.goal
    centre = np.array(problem.subject.target) if goal is None else goal.mean(0)
    pairs = np.array(list(itertools.combinations(range(len(low)), 2)), np.intp).reshape(-1, 2)
    point = np.append(centre.clip(low, high), problem.loop.uncertain.mean(0))
    starts = np.tile(point, (len(pairs), len(_PLACES), 1))
    for start, pair in zip(starts, pairs, strict=True):
        start[:, pair] = low[pair] + _PLACES * (high - low)[pair]
    # The first steps are the longest, so all of them are kept.
    steps = max(_POINTS, min(prover.survey.steps, _LONGEST_PATH))
    moments = np.arange(_POINTS) + (steps - _POINTS) * np.linspace(0, 1, _POINTS) ** 3
    places = {step: place for place, step in enumerate(moments.astype(int).tolist())}
    paths = np.full((len(pairs) * len(_PLACES), _POINTS, 2), np.nan)
    shown = pairs.repeat(len(_PLACES), 0)
    following = prover.simulation.follow(starts.reshape(-1, len(point)), None, steps)
    for step, (rows, points) in enumerate(following):
        if step in places:
            paths[rows, places[step]] = np.take_along_axis(points, shown[rows], 1)
    return paths.reshape(len(pairs), len(_PLACES), _POINTS, 2).clip(-1e30, 1e30)
