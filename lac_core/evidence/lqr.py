"""The classical baseline: LQR on the linearised plant, with weights from the plant's own cost."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_discrete_are

from lac_core.config.values import MAX_SEED
from lac_core.controllers.policy import Floats
from lac_core.evidence.options import EpisodeOptions
from lac_core.evidence.rollout import rollout
from lac_core.evidence.scores import Scores
from lac_core.plants.dynamics import STEP, Dynamics, NotLinearisableError, jacobian
from lac_core.plants.episodes import Controller, Feedback, Function, episode_seeds
from lac_core.plants.equilibrium import TOLERANCE, find_equilibrium, guesses
from lac_core.plants.setup import PlantSetup

#: Extra weights on the action, relative to the cost's curvature. Many costs have none.
EFFORTS = 10.0 ** np.arange(-7, 1.5, 0.5)
_TUNING_EPISODES, _CURVATURE_STEP, _SEARCH_STEPS = 40, 1e-2, 8


@dataclass(frozen=True)
class Lqr:
    """a = a* − K (o − o*), held within the same limits as the policy."""

    gain: Floats
    obs: Floats
    action: Floats
    low: Floats
    high: Floats

    def __call__(self, obs: Floats) -> Floats:
        action = self.action - (obs - self.obs) @ self.gain.T
        return np.minimum(np.maximum(action, self.low), self.high)


def design_lqr(setup: PlantSetup, explorer: Controller) -> Lqr:
    """Raises `NotLinearisableError`. `explorer` only shows where to look for an equilibrium."""
    with setup.single() as envs, np.errstate(all="ignore"):
        plant = Dynamics(envs, setup, explorer)
        designs = _designs(plant, _operating_point(plant, explorer.act), setup)
    if not designs:
        raise NotLinearisableError("no linear feedback stabilises its linearisation")
    return min(designs, key=lambda design: _score(setup, Feedback(design)))


def _score(setup: PlantSetup, controller: Controller) -> tuple[float, float]:
    scores = Scores(setup, EpisodeOptions())
    # No user can ask for this seed, so the design never sees the episodes that judge it.
    for trace in rollout(setup, controller, episode_seeds(MAX_SEED + 1, _TUNING_EPISODES)):
        scores.add(trace)
    return scores["failed"].sum(), scores["cost"][scores["failed"] == 0].sum()


def _operating_point(plant: Dynamics, explorer: Function) -> Floats:
    """The cheapest equilibrium nearby; failing that, the explorer's own."""
    own = find_equilibrium(plant, explorer)
    for guess in [own.point] if own else guesses(plant):
        with contextlib.suppress(NotLinearisableError, np.linalg.LinAlgError):
            point = _cheapest_equilibrium(plant, guess)
            outcome, size = plant(point), plant.size
            drift = np.abs(outcome.state - point[:size]) / plant.scale[:size]
            is_cheaper = outcome.cost <= (own.cost if own else math.inf)
            if drift.max() < TOLERANCE and is_cheaper and not outcome.terminated:
                return point
    if own is None:
        raise NotLinearisableError("no equilibrium was found")
    return own.point


def _cheapest_equilibrium(plant: Dynamics, point: Floats) -> Floats:
    """Sequential quadratic programming: minimise the cost subject to s′ = s."""
    size, scale = plant.size, plant.scale
    for _ in range(_SEARCH_STEPS):
        slope, curvature = _cost_model(plant, point)
        constraint = _step_model(plant, point)[:size] - np.eye(size, len(point))
        system = np.block([[curvature, constraint.T], [constraint, np.zeros((size, size))]])
        drift = (plant(point).state - point[:size]) / scale[:size]
        move = np.linalg.lstsq(system, -np.concatenate([slope, drift]), rcond=1e-9)[0]
        point = point + move[: len(point)].clip(-1, 1) * scale
    return point


def _step_model(plant: Dynamics, point: Floats) -> Floats:
    """[A B] above the next observation's Jacobian. States and actions are in their usual sizes."""

    def response(at: Floats) -> Floats:
        outcome = plant(at)
        return np.concatenate([outcome.state / plant.scale[: plant.size], outcome.obs])

    return jacobian(response, point, STEP * plant.scale) * plant.scale


def _cost_model(plant: Dynamics, point: Floats) -> tuple[Floats, Floats]:
    """The cost's gradient and its Hessian made convex, over the Hessian's largest eigenvalue."""
    steps = _CURVATURE_STEP * plant.scale

    def gradient(at: Floats) -> Floats:
        return jacobian(lambda near: np.array(plant(near).cost), at, steps) * plant.scale

    hessian = jacobian(gradient, point, steps) * plant.scale
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
    largest = values.max() if values.max() > 0 else 1.0
    return gradient(point) / largest, vectors * values.clip(0) @ vectors.T / largest


def _designs(plant: Dynamics, point: Floats, setup: PlantSetup) -> list[Lqr]:
    size, scale, model = plant.size, plant.scale, _step_model(plant, point)
    a, b = np.hsplit(model[:size], [size])
    sensor = model[size:] @ np.linalg.pinv(model[:size])
    if np.linalg.matrix_rank(sensor, rtol=1e-7) < np.linalg.matrix_rank(model[:size], rtol=1e-7):
        raise NotLinearisableError("its observations do not show the whole state")
    weights = _cost_model(plant, point)[1] + 1e-9 * np.eye(len(point))
    weights = (weights + weights.T) / 2
    q, cross, own_effort = weights[:size, :size], weights[:size, size:], weights[size:, size:]
    limits = np.array(setup.profile.action_low), np.array(setup.profile.action_high)
    designs = []
    for effort in (0, *EFFORTS):
        r = own_effort + effort * np.eye(len(own_effort))
        with contextlib.suppress(np.linalg.LinAlgError, ValueError):
            value = solve_discrete_are(a, b, q, r, s=cross)
            gain = np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a + cross.T)
            gain = scale[size:, None] * gain @ np.linalg.pinv(sensor)
            designs.append(Lqr(gain, plant(point).obs, point[size:], *limits))
    return designs
