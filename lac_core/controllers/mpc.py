"""Nonlinear model predictive control, from a Model's own equations, cost and limits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lac_core.errors import UsageError, require_extra
from lac_envs import Model, ModelError


class Mpc:
    """Plans `horizon` steps ahead for each episode, and plans again at every step.

    Raises `UsageError` for a black box, and for a model whose observation hides part of its state.
    """

    def __init__(self, model: Model, horizon: int | None = None) -> None:
        require_extra("mpc", "casadi")
        from lac_core.controllers.planning.ending import cost_to_go, default_horizon, middle_state
        from lac_core.controllers.planning.problem import Plan, Problem
        from lac_core.controllers.planning.recovery import StateRecovery
        from lac_core.controllers.planning.symbolic import functions_of

        if horizon is not None and horizon < 1:
            raise UsageError(f"MPC needs a horizon of at least 1 step, not {horizon}.")
        try:
            functions = functions_of(model.graph())
        except ModelError as error:
            raise UsageError(f"MPC needs the model's equations. {error}") from None
        self._recover = StateRecovery(model, functions.observe)
        ending = cost_to_go(model)
        self.horizon = int(horizon or default_horizon(model, ending))
        self._problem = Problem(model, functions.step, self.horizon, ending)
        self._dt, self._usual_start = model.dt, middle_state(model)
        self._low, self._high = model.action_space.low, model.action_space.high
        self._observations = len(model.observations)
        self._plans: list[Plan | None] = []
        self.reset(1)

    def reset(self, episodes: int) -> None:
        """Begin that many episodes, at time zero."""
        self._steps = 0
        self._plans = [None] * episodes
        self._expected = np.tile(self._usual_start, (episodes, 1))

    @np.errstate(all="ignore")
    def act(self, obs: ArrayLike, running: ArrayLike | None = None) -> NDArray[np.floating[Any]]:
        """[episode, entry] to [episode, entry]. A row that is not running or not finite rests."""
        rows = np.asarray(obs, dtype=np.float64)
        if rows.shape != (len(self._plans), self._observations):
            raise ValueError(
                f"the observations must have shape {(len(self._plans), self._observations)}, not "
                f"{rows.shape}; call reset with the number of episodes first"
            )
        wanted = np.asarray(np.isfinite(rows).all(axis=1))
        if running is not None:
            wanted &= np.asarray(running, dtype=np.bool_)
        actions = np.tile(self._problem.resting_action, (len(rows), 1))
        time = self._steps * self._dt
        for episode in range(len(rows)):
            earlier, plan = self._plans[episode], None
            if wanted[episode]:
                state = self._recover(rows[episode], time, self._expected[episode])
                plan = self._problem.solve(state, time, earlier)
            if plan is not None:
                actions[episode], self._expected[episode] = self._problem.first_step(plan)
            self._plans[episode] = None if plan is None else plan.shifted()
        self._steps += 1
        return actions.astype(np.float32).clip(self._low, self._high)
