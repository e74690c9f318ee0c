"""What `lac-model` works out from a Model before it trains, the same for every seed."""

import contextlib
import math

import numpy as np
from numpy.typing import NDArray

from lac_core.config.schema import Settings
from lac_core.config.workload import training_episode_steps
from lac_core.controllers.lqr import Lqr, best_lqr
from lac_core.controllers.planning.ending import middle_action, middle_state
from lac_core.learners.through_model.dynamics import COST, DANGER, Dynamics
from lac_core.plants.dynamics import NotLinearisableError
from lac_core.plants.setup import PlantSetup
from lac_core.plants.target import model_target
from lac_envs.conventions import Float64
from lac_envs.modelling.equations import wrap
from lac_envs.modelling.trim import usual_sizes

#: The error at which an episode has settled, in usual sizes.
_SETTLED = 1e-4
_LONGEST_ROLLOUT, _FROM_NOTHING = 500, 100
_TRIED_STARTS, _MANY = 100, 0.2


class Task:
    """`target` is None if the model has no place of rest, and `lqr` if that has no LQR."""

    def __init__(self, setup: PlantSetup) -> None:
        self.episode_steps = setup.horizon
        low, high = setup.profile.actions.limits()
        self.box = low.astype(np.float64), high.astype(np.float64)
        self._scope = setup.source.scope
        with setup.model() as model:
            self._model, self.target = model, model_target(model)
            if self.target:
                self._rest, action = model.trim()
            else:
                self._rest, action = middle_state(model), middle_action(model)
            self.dynamics = Dynamics(model, self._rest, action)
            at_rest = model.linearise(self._rest, action)
            self._sizes = usual_sizes(model.states)[:, None]
            self._is_angle = np.array([[state.angle] for state in model.states])
        #: What a step costs at the target.
        self.least_cost = at_rest.cost if self.target else 0.0
        self.lqr: Lqr | None = None
        if self.target:
            with contextlib.suppress(NotLinearisableError):
                self.lqr = best_lqr(setup)
        #: R, such that LQR costs ‖R · error‖² from a state on. Without LQR an ending is free.
        self.ending = self.lqr.root @ at_rest.C if self.lqr else np.zeros((1, len(self._rest)))

        #: LQR leaves many starts stuck, as it does a hanging pendulum, and so is a poor beginning.
        self.needs_a_swing = self.lqr is not None and self._stuck_share(self.lqr) > _MANY

    def rollout_steps(self, settings: Settings) -> int:
        """That are differentiated at once."""
        steps = min(training_episode_steps(settings, self.episode_steps), _LONGEST_ROLLOUT)
        if self.needs_a_swing:
            # Through a whole swing-up the gradient is chaotic.
            return math.ceil(steps / 5)
        # From nothing it takes more updates than from LQR.
        return steps if self.lqr else min(steps, max(steps // 4, _FROM_NOTHING))

    def draw_starts(self, rng: np.random.Generator, count: int) -> Float64:
        """[state, episode]"""
        with self._scope:
            return np.array([self._model.draw_start(rng) for _ in range(count)], np.float64).T

    def error(self, x: Float64) -> Float64:
        error = x - self._rest[:, None]
        return np.where(self._is_angle, wrap(error), error)

    def is_settled(self, x: Float64) -> NDArray[np.bool_]:
        can_settle = self.target is not None and self.dynamics.noise is None
        is_near: NDArray[np.bool_] = (np.abs(self.error(x)) < _SETTLED * self._sizes).all(0)
        return is_near & can_settle

    @np.errstate(all="ignore")
    def _stuck_share(self, lqr: Lqr) -> float:
        """Of episodes that keep their limits, and come no nearer in their second half."""
        dynamics, (low, high) = self.dynamics, self.box
        x = self.draw_starts(np.random.default_rng(0), _TRIED_STARTS)
        levels, is_inside = [], np.ones(_TRIED_STARTS, np.bool_)
        for step in range(self.episode_steps):
            levels.append(np.square(self.ending @ self.error(x)).sum(0))
            error = dynamics.observe(x, step * dynamics.dt).T - lqr.obs
            action = (lqr.action - error @ lqr.gain.T).clip(low, high).T
            result = dynamics.step(x, action, np.zeros_like(x), step * dynamics.dt)
            x, is_inside = result[:COST], is_inside & (result[DANGER] < 0)
        first, middle, last = levels[0], levels[len(levels) // 2], levels[-1]
        return float(np.mean(is_inside & (last > 0.9 * middle) & (last > np.median(first) / 2)))
