"""Where the loop rests, a norm in which it contracts there, and the largest core that is proved."""

import warnings
from typing import NamedTuple

import numpy as np
import scipy.linalg

from lac_core.evidence.certificate.proof import Contraction
from lac_core.evidence.certificate.search.simulation import Simulation
from lac_core.evidence.certificate.trusted.core import contraction
from lac_core.evidence.certificate.trusted.flow import one_step
from lac_core.evidence.certificate.trusted.tape import Tape
from lac_envs.conventions import Float64

_NEWTON_STEPS, _AT_REST = 40, 1e-9
#: The core is tried at these shares of the usual sizes.
_RADII = 0.5 ** np.arange(0, 32)


class NoCoreError(Exception):
    """Its text says why nothing can be proved."""


class Rest(NamedTuple):
    #: The state, and then the parameters.
    point: Float64
    jacobian: Float64

    @property
    def spectral_radius(self) -> float:
        return float(np.abs(np.linalg.eigvals(self.jacobian)).max())

    @property
    def settling_steps(self) -> int:
        """In which the slowest mode falls by e."""
        return int(min(1 / max(1 - self.spectral_radius, 1e-9), 1e4)) + 1


def rest_near(tape: Tape, simulation: Simulation, guess: Float64, sizes: Float64) -> Rest | None:
    """By Newton's method."""
    point, n = guess.copy(), len(sizes)
    for _ in range(_NEWTON_STEPS):
        jacobian = one_step(tape, point, 0 * point)[0].effects[:n, :, 0].T
        after, fails = simulation.step(point[None])
        if fails[0] or not np.isfinite(jacobian).all():
            return None
        scaled, drift = jacobian * sizes / sizes[:, None], (after[0] - point)[:n] / sizes
        change = np.linalg.lstsq(np.eye(n) - scaled, drift)[0]
        point[:n] += sizes * change / max(1, 4 * np.abs(change).max())
        if max(np.abs(change).max(), np.abs(drift).max()) < _AT_REST:
            return Rest(point, jacobian)
    return None


def stable_rest(
    tape: Tape, simulation: Simulation, target: Float64, starts: Float64, sizes: Float64, steps: int
) -> Rest:
    """That at the target, or else the one at which most starts settle."""
    parameters = simulation.loop.uncertain.mean(0)
    at_target = rest_near(tape, simulation, np.append(target, parameters), sizes)
    if at_target and at_target.spectral_radius < 1:
        return at_target
    points = np.hstack([[target, *starts], np.tile(parameters, (len(starts) + 1, 1))])
    fates = simulation.fates(points, None, steps)
    ends = fates.ends[~fates.fails]
    ends[:, : len(target)] = target + simulation.errors(ends, target)
    rough = np.round(ends[:, : len(target)] / sizes, 1)
    _, firsts, counts = np.unique(rough, axis=0, return_index=True, return_counts=True)
    for end in ends[firsts[np.argsort(-counts)[:8]]]:
        if (rest := rest_near(tape, simulation, end, sizes)) and rest.spectral_radius < 1:
            return rest
    if at_target:
        raise NoCoreError(
            "The loop is not exponentially stable at its equilibrium, where a step multiplies "
            f"some errors by {at_target.spectral_radius:.6g}. No start settled elsewhere."
        )
    raise NoCoreError("No equilibrium was found at the target, and no start was seen to settle.")


def metric_for(rest: Rest, sizes: Float64, rate: float) -> Float64:
    """Upper triangular: the norm that sums a state's linearised future, over powers of `rate`."""
    scaled = rest.jacobian * sizes / sizes[:, None] / rate
    try:
        with warnings.catch_warnings(action="ignore"):
            weights = scipy.linalg.solve_discrete_lyapunov(scaled.T, np.eye(len(sizes)))
        root = np.linalg.cholesky((weights + weights.T) / 2).T
    except np.linalg.LinAlgError:
        root = np.eye(len(sizes))
    metric: Float64 = np.ascontiguousarray(root / np.linalg.norm(root, -2) / sizes)
    return metric


def largest_core(tape: Tape, limits: Float64, rest: Rest, sizes: Float64) -> Contraction:
    """The radius is halved once more if it can be, which buys a better rate."""
    for kept in (0.5, 0.1, 0.9):
        metric = metric_for(rest, sizes, 1 - kept * (1 - rest.spectral_radius))
        for radius in _RADII:
            if core := contraction(tape, limits, rest.point, metric, radius):
                return contraction(tape, limits, rest.point, metric, radius / 2) or core
    if (np.abs(limits - rest.point) < 1e-7 * sizes).any():
        raise NoCoreError(
            "The equilibrium lies on a state's limit, so no ball round it keeps the limits. Move "
            "the limit or the target."
        )
    raise NoCoreError(
        "The loop could not be shown to contract near its equilibrium. It may jump there "
        "(np.where, np.sign, np.floor), have an unbounded slope (np.sqrt) or a sharp kink, or "
        "settle very slowly. Write a kink with np.maximum or abs, and smooth a jump with np.tanh."
    )
