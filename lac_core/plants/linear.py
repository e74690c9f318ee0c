"""A plant's linear model, and its cost's quadratic one, at its cheapest equilibrium."""

import contextlib
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, minimize

from lac_core.plants.batch import Floats
from lac_core.plants.dynamics import STEP, Dynamics, NotLinearisableError, jacobian
from lac_core.plants.episodes import Feedback
from lac_core.plants.equilibrium import TOLERANCE, guesses
from lac_core.plants.setup import PlantSetup
from lac_envs import Model, ModelError
from lac_envs.modelling.trim import usual_sizes

_CURVATURE_STEP, _GUESSES, _SEARCH_STEPS = 1e-2, 4, 60


class Linear(NamedTuple):
    """Deviations of states and actions are in their usual sizes, so that no unit matters."""

    #: At the equilibrium, in the plant's units.
    obs: Floats
    action: Floats
    #: The usual size of each action.
    action_scale: Floats
    #: x⁺ = A x + B u, and the observation's deviation is C x.
    A: Floats
    B: Floats
    C: Floats
    #: A step costs zᵀ `weights` z more than at rest, where z joins x and u.
    weights: Floats


@np.errstate(all="ignore")
def linearise(setup: PlantSetup) -> Linear:
    """Exactly for a Model, and else by finite differences. Raises `NotLinearisableError`."""
    with contextlib.suppress(ModelError), setup.model() as model:
        if exact := _at_trim(model):
            return exact
    low, high = setup.profile.actions.limits()
    resting = Feedback(lambda obs: np.tile((low + high) / 2, (len(obs), 1)))
    with setup.single() as envs:
        plant = Dynamics(envs, setup, resting)
        return _by_differences(plant, _cheapest_equilibrium(plant, low, high))


def _at_trim(model: Model) -> Linear | None:
    """None if the model's own `cost` is least somewhere else."""
    if model.tracks:
        raise NotLinearisableError("it follows a moving reference, and so has no equilibrium")
    state, action = model.trim()
    n, exact = len(state), model.linearise(state, action)
    size = usual_sizes(model.states, model.inputs)
    weights = _convex(exact.hessian / 2 * np.outer(size, size))
    if not np.abs(exact.gradient * size).max() < 1e-6 * np.trace(weights):
        return None
    a, b = np.hsplit(np.hstack([exact.A, exact.B]) * size / size[:n, None], [n])
    return Linear(exact.observation, action, size[n:], a, b, exact.C * size[:n], weights)


def _by_differences(plant: Dynamics, point: Floats) -> Linear:
    size, scale = plant.size, plant.scale

    def response(at: Floats) -> Floats:
        outcome = plant(at)
        return np.concatenate([outcome.state / scale[:size], outcome.obs])

    def cost_slope(at: Floats) -> Floats:
        return _cost_slope(plant, at, _CURVATURE_STEP)

    step, seen = np.vsplit(jacobian(response, point, STEP * scale) * scale, [size])
    hessian = jacobian(cost_slope, point, _CURVATURE_STEP * scale) * scale
    if not (np.isfinite(step).all() and np.isfinite(seen).all() and np.isfinite(hessian).all()):
        raise NotLinearisableError("its values near the equilibrium are not finite")
    a, b = np.hsplit(step, [size])
    # Only the next state's observation can be read, and the step tells which state that is.
    sensor = seen @ np.linalg.pinv(step)
    return Linear(plant(point).obs, point[size:], scale[size:], a, b, sensor, _convex(hessian / 2))


def _convex(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    convex: Floats = vectors * values.clip(0) @ vectors.T
    return convex


def _cost_slope(plant: Dynamics, point: Floats, share: float) -> Floats:
    """By each entry's usual size."""
    return jacobian(lambda at: np.array(plant(at).cost), point, share * plant.scale) * plant.scale


def _cheapest_equilibrium(plant: Dynamics, low: Floats, high: Floats) -> Floats:
    found = []
    starts = guesses(plant)
    cheapest = sorted(starts, key=lambda point: plant(point).cost)
    for guess in (*cheapest[: _GUESSES - 1], *starts[:1]):
        with contextlib.suppress(NotLinearisableError, ValueError):
            found.append(_descend(plant, guess, low, high))
    if not found:
        raise NotLinearisableError("no equilibrium was found")
    return min(found, key=lambda point: plant(point).cost)


def _descend(plant: Dynamics, guess: Floats, low: Floats, high: Floats) -> Floats:
    """Minimise the cost subject to s′ = s, from `guess`. The unknowns are in their usual sizes."""
    size, scale, steps = plant.size, plant.scale, np.full(len(guess), STEP)

    def drift(at: Floats) -> Floats:
        return plant(at * scale).state / scale[:size] - at[:size]

    start = guess / scale
    # A state that drifts slowly, or a short time step, must not pass for rest.
    pace = np.linalg.norm(jacobian(drift, start, steps), axis=1)
    moves = pace > TOLERANCE * pace.max()
    nudged = [plant(guess + nudge).cost for nudge in np.diag(scale)]
    usual_cost = float(np.ptp([plant(guess).cost, *nudged])) or 1.0

    def unrest(at: Floats) -> Floats:
        return np.asarray(drift(at)[moves] / pace[moves])

    def unrest_slope(at: Floats) -> Floats:
        return jacobian(unrest, at, steps)

    limits = zip(low / scale[size:], high / scale[size:], strict=True)
    cheapest = minimize(
        lambda at: plant(at * scale).cost / usual_cost,
        start,
        jac=lambda at: _cost_slope(plant, at * scale, STEP) / usual_cost,
        method="SLSQP",
        bounds=[*[(None, None)] * size, *limits],
        constraints={"type": "eq", "fun": unrest, "jac": unrest_slope},
        options={"ftol": 1e-14, "maxiter": _SEARCH_STEPS},
    ).x
    # Rounding in the plant, or a quantity that it conserves, can stop that short of rest.
    if np.abs(unrest(cheapest)).max() > TOLERANCE:
        cheapest = least_squares(unrest, cheapest, unrest_slope).x
    point: Floats = cheapest * scale
    is_at_rest = np.abs(drift(cheapest)).max() < TOLERANCE
    if not is_at_rest or plant(point).terminated:
        raise NotLinearisableError("no equilibrium was found")
    return point
