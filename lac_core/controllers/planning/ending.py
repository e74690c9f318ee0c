"""What a plan is charged for where it ends, and how far ahead it looks."""

import math
from typing import NamedTuple

import numpy as np

from lac_core.controllers.riccati import riccati
from lac_envs import Model, ModelError
from lac_envs.conventions import Float64
from lac_envs.modelling.trim import usual_sizes

SHORTEST_HORIZON, LONGEST_HORIZON = 20, 50


class CostToGo(NamedTuple):
    """LQR's, about the trim: e = x − state costs eᵀ P e from there on, under u = action − K e."""

    state: Float64
    action: Float64
    P: Float64
    K: Float64
    #: A − B K.
    loop: Float64


def middle_state(model: Model) -> Float64:
    return np.array([np.mean(state.start or state.target or 0.0) for state in model.states])


def middle_action(model: Model) -> Float64:
    return np.array([np.mean(entry.limits) for entry in model.inputs])


def cost_to_go(model: Model) -> CostToGo | None:
    """None unless the model has a trim at which the cost is least, and that LQR can hold."""
    try:
        state, action = model.trim()
    except ModelError:
        return None
    n, linear = len(state), model.linearise(state, action)
    size = usual_sizes(model.states, model.inputs)
    # In units of each signal's usual size, where one tolerance suits them all.
    weights = linear.hessian / 2 * np.outer(size, size)
    a, b = np.hsplit(np.hstack([linear.A, linear.B]) * size / size[:n, None], [n])
    usual_cost = np.trace(weights)
    if not usual_cost > 0 or not np.abs(linear.gradient * size).max() < 1e-2 * usual_cost:
        return None
    weights += 1e-10 * usual_cost * np.eye(len(size))

    # A free input makes LQR promise more than the limits allow, so it gets a price that keeps
    # the usual errors from saturating it.
    is_free = np.array([not entry.weight for entry in model.inputs])
    prices = [0.0, *usual_cost * np.logspace(-8, 0, 17)] if is_free.any() else [0.0]
    designs = [riccati(a, b, weights, price * is_free) for price in prices]
    solved = [design for design in designs if design is not None]
    if not solved:
        return None
    efforts = [np.linalg.norm(k, axis=1).max() for _, k in solved]
    bearable = max(1.0, 1.5 * min(efforts))
    p, k = next(pair for pair, effort in zip(solved, efforts, strict=True) if effort <= bearable)
    p, k = p / np.outer(size[:n], size[:n]), k * size[n:, None] / size[:n]
    return CostToGo(state, action, p, k, linear.A - linear.B @ k)


def default_horizon(model: Model, ending: CostToGo | None) -> int:
    """Long enough for LQR to shed 95 % of its cost, or else for the plant's slowest mode to."""
    size = usual_sizes(model.states)
    is_angle = np.array([state.angle for state in model.states])
    if ending is None:
        slopes = model.linearise(middle_state(model), middle_action(model)).A
        radius = np.abs(np.linalg.eigvals(np.nan_to_num(slopes))).max()
        steps = math.ceil(-3 / math.log(radius)) if 0 < radius < 1 else LONGEST_HORIZON
    elif np.any(is_angle & (np.abs(middle_state(model) - ending.state) + size > math.pi / 2)):
        # LQR knows nothing of a swing-up, so the plan must hold all of it.
        steps = LONGEST_HORIZON
    else:
        errors = np.diag(size)
        first, steps = np.trace(errors.T @ ending.P @ errors), 0
        while steps < LONGEST_HORIZON and np.trace(errors.T @ ending.P @ errors) > 0.05 * first:
            errors, steps = ending.loop @ errors, steps + 1
    return min(max(steps, SHORTEST_HORIZON), LONGEST_HORIZON)
