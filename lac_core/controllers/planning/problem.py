"""The optimisation that MPC solves at each step: multiple shooting, by IPOPT."""

import math
from typing import Any, NamedTuple

import casadi
import numpy as np

from lac_core.controllers.planning.ending import CostToGo, middle_action, middle_state
from lac_core.controllers.planning.symbolic import symbol
from lac_envs import Model
from lac_envs.conventions import Float64
from lac_envs.modelling.trim import usual_sizes

#: For each step that passes a limit by the state's usual size, in usual costs of a step.
VIOLATION_PRICE = 1e4
#: A plan keeps this share of a state's usual size from its limits, against rounding.
MARGIN = 1e-4

_QUIET: dict[str, Any] = {"print_time": False, "show_eval_warnings": False, "calc_lam_p": False}
_COLD: dict[str, Any] = {
    "print_level": 0,
    "sb": "yes",
    "tol": 1e-6,
    "max_iter": 300,
    "honor_original_bounds": "yes",
}
_WARM: dict[str, Any] = _COLD | {
    "max_iter": 60,
    "mu_init": 1e-6,
    "warm_start_init_point": "yes",
    "warm_start_bound_push": 1e-6,
    "warm_start_slack_bound_push": 1e-6,
    "warm_start_mult_bound_push": 1e-6,
}


class Plan(NamedTuple):
    """One row a step."""

    #: The action, the state that it reaches, and how far that passes a limit; all in usual sizes.
    unknowns: Float64
    #: Of the unknowns' bounds, and of the constraints.
    bound_multipliers: Float64
    multipliers: Float64

    def shifted(self) -> Plan:
        return Plan(*(np.vstack([part[1:], part[-1:]]) for part in self))


class Problem:
    """Input limits are hard. State limits are dear to pass, so that there is always a plan."""

    def __init__(self, model: Model, step: Any, horizon: int, ending: CostToGo | None) -> None:
        self._horizon, self._inputs = horizon, len(model.inputs)
        self._size = usual_sizes(model.inputs, model.states)
        self.resting_action = middle_action(model) if ending is None else ending.action
        low, high = _state_limits(model)
        self._bounded = np.flatnonzero(np.isfinite(low)), np.flatnonzero(np.isfinite(high))
        self._slacks = 1 if any(map(len, self._bounded)) else 0

        problem = self._formulate(model, step, ending)
        self._cold = casadi.nlpsol("cold", "ipopt", problem, _QUIET | {"ipopt": _COLD})
        self._warm = casadi.nlpsol("warm", "ipopt", problem, _QUIET | {"ipopt": _WARM})

        actions = np.array([entry.limits for entry in model.inputs]).T / self._size[: self._inputs]
        n, walls = len(model.states), sum(map(len, self._bounded))
        bounds: dict[str, Any] = {
            "lbx": [*actions[0], *np.full(n, -np.inf), *np.zeros(self._slacks)],
            "ubx": [*actions[1], *np.full(n + self._slacks, np.inf)],
            "lbg": np.zeros(n + walls),
            "ubg": [*np.zeros(n), *np.full(walls, np.inf)],
        }
        self._bounds = {name: casadi.DM(np.tile(row, horizon)) for name, row in bounds.items()}

    def _formulate(self, model: Model, step: Any, ending: CostToGo | None) -> dict[str, Any]:
        m, n, size = self._inputs, len(model.states), self._size
        unknowns = symbol("plan", m + n + self._slacks, self._horizon)
        start, time = symbol("start", n), symbol("time")
        low, high = _state_limits(model)
        state, cost, constraints = start, casadi.SX(0), []
        for index, column in enumerate(casadi.horzsplit(unknowns)):
            reached, step_cost = step(state, column[:m] * size[:m], time + index * model.dt)
            state = column[m : m + n] * size[m:]
            cost += step_cost
            constraints.append((state - reached) / size[m:])
            constraints += [
                (state[i] - low[i]) / size[m + i] + column[-1] for i in self._bounded[0]
            ]
            constraints += [
                (high[i] - state[i]) / size[m + i] + column[-1] for i in self._bounded[1]
            ]
        if ending is not None:
            errors = casadi.vertsplit(state - ending.state)
            for index, declared in enumerate(model.states):
                if declared.angle:
                    errors[index] -= math.tau * casadi.floor(errors[index] / math.tau + 0.5)
            error = casadi.vertcat(*errors)
            cost += error.T @ ending.P @ error
        violation = casadi.sum2(unknowns[-1, :]) if self._slacks else 0.0
        return {
            "x": casadi.vec(unknowns),
            "p": casadi.vertcat(start, time),
            "f": cost / _usual_cost(model, step) + VIOLATION_PRICE * violation,
            "g": casadi.vertcat(*constraints),
        }

    def solve(self, state: Float64, time: float, earlier: Plan | None) -> Plan | None:
        """`earlier` is the last step's plan, shifted. None if the solver finds nothing finite."""
        if not np.isfinite(state).all():
            return None
        given = self._bounds | {"p": np.append(state, time)}
        attempts = []
        if earlier is not None:
            x, bound_multipliers, multipliers = (part.ravel() for part in earlier)
            attempts.append(self._warm(x0=x, lam_x0=bound_multipliers, lam_g0=multipliers, **given))
        if earlier is None or not self._warm.stats()["success"]:
            row = [*np.append(self.resting_action, state) / self._size, *np.zeros(self._slacks)]
            found = self._cold(x0=np.tile(row, self._horizon), **given)
            # Where neither converges, as at a kink, the warm start is the nearer to an answer.
            attempts.insert(0 if self._cold.stats()["success"] else len(attempts), found)
        for found in attempts:
            parts = [
                found[name].full().reshape(self._horizon, -1) for name in ("x", "lam_x", "lam_g")
            ]
            if all(np.isfinite(part).all() for part in parts):
                return Plan(*parts)
        return None

    def first_step(self, plan: Plan) -> tuple[Float64, Float64]:
        """Its action, and the state that it expects."""
        row = plan.unknowns[0, : len(self._size)] * self._size
        return row[: self._inputs], row[self._inputs :]


def _state_limits(model: Model) -> tuple[Float64, Float64]:
    """Drawn in by what one step's noise can add, but by no more than a quarter of the range."""
    low, high = np.array([state.limits for state in model.states]).T
    noise = np.multiply(model.noise, 3.0 if model.noise_distribution == "normal" else 1.0)
    margin = MARGIN * usual_sizes(model.states) + noise
    margin = np.minimum(margin, (high - low) / 4)
    return low + margin, high - margin


def _usual_cost(model: Model, step: Any) -> float:
    """How much a step's cost varies over the starts, which makes IPOPT's tolerance relative."""
    size = usual_sizes(model.states)
    states = middle_state(model) + np.random.default_rng(0).uniform(-1, 1, (32, len(size))) * size
    costs = step(states.T, middle_action(model), 0.0)[1].full()
    finite = costs[np.isfinite(costs)]
    return float(finite.std() or 1.0) if finite.size else 1.0
