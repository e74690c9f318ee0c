"""The classical baseline: LQR on the linearised plant, with weights from the plant's own cost."""

from typing import NamedTuple

import numpy as np

from lac_core.config.values import MAX_SEED
from lac_core.controllers.policy import Floats, Policy, linear_policy
from lac_core.controllers.riccati import riccati
from lac_core.plants.dynamics import NotLinearisableError
from lac_core.plants.episodes import Episodes, episode_seeds
from lac_core.plants.linear import Linear, linearise
from lac_core.plants.profile import PlantProfile
from lac_core.plants.setup import PlantSetup

#: Extra weights on an input that has none, relative to the cost's curvature.
EFFORTS = (0.0, *10.0 ** np.arange(-7, 1.5, 0.5))
_TUNING_EPISODES = 40


class Lqr(NamedTuple):
    """a = `action` − `gain` (o − `obs`), which costs ‖`root` (o − `obs`)‖² from o on."""

    obs: Floats
    action: Floats
    gain: Floats
    root: Floats

    def policy(self, plant: PlantProfile) -> Policy:
        """Clipped to the action's limits. Its L is its cost-to-go."""
        spaces = plant.observations, plant.actions
        return linear_policy(self.gain, self.obs, self.action, *spaces, self.root)


def best_lqr(setup: PlantSetup) -> Lqr:
    """Raises `NotLinearisableError`."""
    designs = lqr_designs(setup)
    return designs[0] if len(designs) == 1 else min(designs, key=lambda d: _score(setup, d))


def design_lqr(setup: PlantSetup) -> Policy:
    return best_lqr(setup).policy(setup.profile)


def lqr_designs(setup: PlantSetup) -> list[Lqr]:
    """The textbook's design. If an input costs nothing, also those that give it a price."""
    linear = linearise(setup)
    to_state, size = _state_from_observation(linear), len(linear.A)
    curvature = float(np.linalg.eigvalsh(linear.weights).max()) or 1.0
    weights = linear.weights / curvature
    weights = (weights + weights.T) / 2 + 1e-9 * np.eye(len(weights))
    is_free = _is_free(weights, size)
    designs = []
    for effort in EFFORTS if is_free.any() else EFFORTS[:1]:
        if solved := riccati(linear.A, linear.B, weights, effort * is_free):
            values, vectors = np.linalg.eigh(solved[0] * curvature)
            root = (vectors * np.sqrt(values.clip(0))).T @ to_state
            gain = linear.action_scale[:, None] * solved[1] @ to_state
            designs.append(Lqr(linear.obs, linear.action, gain, root))
    if not designs:
        raise NotLinearisableError("no linear feedback stabilises its linearisation")
    return designs


def _state_from_observation(linear: Linear) -> Floats:
    reach = np.linalg.norm(linear.C, axis=1, keepdims=True)
    # An entry that is flat at the equilibrium, as a cosine is, shows only rounding.
    is_flat = reach <= 1e-4 * np.abs(linear.obs)[:, None]
    is_flat &= reach <= 1e-3 * reach.max()
    reach = np.where(is_flat, np.inf, reach)
    step = np.hstack([linear.A, linear.B])
    shown, reached = (np.linalg.matrix_rank(m, rtol=1e-7) for m in (linear.C / reach @ step, step))
    if shown < reached:
        raise NotLinearisableError("its observations do not show the whole state")
    to_state: Floats = np.linalg.pinv(linear.C / reach) / reach.T
    return to_state


def _is_free(weights: Floats, size: int) -> Floats:
    """Which inputs cost only through the state that they lead to: some state makes up for them."""
    on_state, cross, on_input = weights[:size, :size], weights[:size, size:], weights[size:, size:]
    own = on_input - cross.T @ np.linalg.solve(on_state, cross)
    return np.asarray(np.diag(own) < 1e-3 * np.diag(on_input) + 1e-8, float)


def _score(setup: PlantSetup, design: Lqr) -> tuple[int, float]:
    """Failures, and then the survivors' cost."""
    # No user can ask for this seed, so the design never sees the episodes that judge it.
    seeds = episode_seeds(MAX_SEED + 1, _TUNING_EPISODES)
    size, failures, cost = min(len(seeds), setup.slots), 0, 0.0
    with setup.batch(size) as envs:
        for first in range(0, len(seeds) - size + 1, size):
            episodes = Episodes(envs, design.policy(setup.profile), seeds[first : first + size])
            while episodes.running.any():
                episodes.step()
            failures += int(episodes.failed.sum())
            cost += float(episodes.cost[~episodes.failed].sum())
    return failures, cost
