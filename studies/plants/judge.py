"""Hold a controller against LQR, on the same fresh starts of a Model."""

from typing import NamedTuple

import numpy as np

from lac_core.controllers.planning.ending import cost_to_go
from lac_core.plants.batch import Flags, Floats
from lac_core.plants.episodes import Function, episode_seeds
from lac_core.reports.tables.formats import Row
from lac_core.training.falls import ROUNDING
from lac_envs import Model
from lac_envs.modelling.equations import wrap

EPISODES, RUN_ON = 200, 5


class Played(NamedTuple):
    """Episodes that ran on to `RUN_ON` times their length."""

    #: [episode], over the episode's own length.
    cost: Floats
    failed: Flags
    #: [episode, state]
    starts: Floats
    ends: Floats
    #: [step, episode], or empty without a Lyapunov function.
    lyapunov: Floats


def judge(
    model: Model, policy: Function, lyapunov: Function | None = None, episodes: int = EPISODES
) -> Row:
    """Both functions take observations [episode, entry].

    - `cost_ratio` is the mean cost ÷ LQR's, on the starts that neither of them loses.
    - `last_error` is the largest of any state in any surviving episode, ÷ the SD of its starts.
    - `lyapunov_falls` is the share of the surviving episodes' steps on which L falls.
    """
    ours, baseline = (
        play(model, policy, lyapunov, episodes),
        play(model, lqr(model), None, episodes),
    )
    kept, shared = ~ours.failed, ~(ours.failed | baseline.failed)
    errors = ours.ends[kept] - model.trim().state
    errors = np.where([state.angle for state in model.states], wrap(errors), errors)
    ratio = ours.cost[shared].sum() / baseline.cost[shared].sum() if shared.any() else None
    return {
        "cost": float(ours.cost[kept].mean()) if kept.any() else None,
        "cost_ratio": ratio and float(ratio),
        "episodes": episodes,
        "failures": int(ours.failed.sum()),
        "lqr_failures": int(baseline.failed.sum()),
        "last_error": float(np.abs(errors / ours.starts.std(0)).max()) if kept.any() else None,
        "lyapunov_falls": _falls(ours.lyapunov[:, kept]) if lyapunov and kept.any() else None,
    }


@np.errstate(all="ignore")
def play(
    model: Model, policy: Function, lyapunov: Function | None = None, episodes: int = EPISODES
) -> Played:
    assert model.max_episode_steps
    batch = model.batch(episodes)
    obs = np.array([batch.reset(*pair) for pair in enumerate(episode_seeds(0, episodes))])
    starts, values = batch.state.copy(), []
    cost, failed = np.zeros(episodes), np.zeros(episodes, np.bool_)
    for step in range(RUN_ON * model.max_episode_steps):
        if lyapunov:
            values.append(lyapunov(obs))
        after, rewards, terminated = batch.step(np.reshape(policy(obs), (episodes, -1)))
        failed |= terminated | ~np.isfinite(after).all(axis=1)
        # A lost episode keeps its last observation, so the policy is never shown NaN.
        obs = np.where(failed[:, None], obs, after)
        if step < model.max_episode_steps:
            cost -= rewards
    return Played(cost, failed, starts, batch.state.copy(), np.array(values))


def lqr(model: Model) -> Function:
    """The discrete LQR of the model's own cost, for a model that observes its state."""
    design = cost_to_go(model)
    assert design
    return lambda obs: design.action - (obs - design.state) @ design.K.T


def _falls(values: Floats) -> float:
    counted = values[:-1] > ROUNDING * values[0].mean()
    return float((values[1:] < values[:-1])[counted].mean())
