"""How `lac-log` sees a plant: observations of unit size, and costs that are never negative.

All of it is read from the member's own replay, so the plant's units and the sign of its reward do
not matter.
"""

from collections.abc import Sequence

import numpy as np

from lac_core.config.schema import Settings
from lac_core.networks.layers import Floats, Network, times
from lac_core.plants.batch import EnvBatch
from lac_core.plants.episodes import Function
from lac_core.plants.make import Env
from lac_core.plants.target import Target, model_target
from lac_core.training import foresight
from lac_core.training.replay import FAILED, PricedReplay, Prices
from lac_core.training.scaling import ObsScaling
from lac_envs import Model

#: Times that the view is taken afresh in the course of training.
_LOOKS = 64
#: States at which L is read to adjust γ.
_PROBES = 512
#: The share of training in which the scales may move.
_EARLY = 0.25
#: What L should come to in a usual state, which suits a network as it is initialised.
_USUAL_L = 3.0


def known_target(settings: Settings, envs: EnvBatch) -> Target | None:
    """The one that the settings give, or else a Model's own."""
    if not settings.use_target:
        return None
    if settings.target_obs:
        return Target(np.array(settings.target_obs, np.float32), np.array(settings.target_action))
    return envs.instances[0].call(_place_of_rest)


def _place_of_rest(env: Env) -> Target | None:
    """Under noise there is none: L is above 0 everywhere."""
    is_noisy = isinstance(env.unwrapped, Model) and np.any(env.unwrapped.noise)
    return None if is_noisy else model_target(env)


class View(ObsScaling):
    """`transitions` is an episode's length, and `longest` each member's γ of one transition."""

    def __init__(
        self,
        members: Sequence[Settings],
        replay: PricedReplay,
        target: Target | None,
        transitions: float,
        longest: Sequence[float],
    ) -> None:
        super().__init__(members[0], len(members), replay.obs.stop)
        self._members, self._replay, self._target = members, replay, target
        self._transitions, self._longest = transitions, longest
        self._adapts = [member.gamma == "auto" and not target for member in members]
        shortest = 1 - 1 / foresight.SHORTEST
        self.gammas = np.where(self._adapts, np.minimum(longest, shortest), longest)[:, None]
        # Until the first look every observation is scaled to nothing, so that no units matter.
        self.offset[:], self.scale[:] = target.obs if target else 0, 1e30
        #: The step of the latest look.
        self._looked = np.zeros((len(members), 1))

    def observe(self, obs: Floats, count: int) -> None:
        """The replay holds all that is needed."""

    # A member that has left may hold anything.
    @np.errstate(all="ignore")
    def look(self, count: int, lyapunov: Function) -> None:
        """`lyapunov` maps scaled observations [member, row, entry] to L."""
        total, looked = self._members[0].total_steps, self._looked.max()
        if looked and count < looked + total / _LOOKS:
            return
        self._looked[:] = count
        if any(self._adapts):
            self._adjust_gammas(count, lyapunov, is_trained=bool(looked))
        # Units that went on moving would move what the networks have learned.
        is_early = not looked or count < _EARLY * total
        for member in range(len(self._members)):
            rows = self._replay.rows[member, : count - self._replay.oldest]
            if is_early:
                self._scale_observations(member, rows)
            self._replay.reprice(member, self._prices(member, rows, is_early))

    def into_cost_units(self, member: int) -> Network:
        return (times(Prices(*self._replay.prices[member]).unit or 1.0),)

    def arrays(self) -> dict[str, Floats]:
        state = {"view.looked": self._looked, "view.prices": self._replay.prices}
        state["view.gamma"] = self.gammas
        return state | {"obs.offset": self.offset, "obs.scale": self.scale}

    def _adjust_gammas(self, count: int, lyapunov: Function, is_trained: bool) -> None:
        replay = self._replay
        steps = np.linspace(max(replay.oldest, count // 2), count - 1, _PROBES).astype(int)
        obs = replay.rows[:, steps % replay.capacity, replay.obs]
        values = lyapunov((obs - self.offset) / self.scale)
        for member in np.flatnonzero(self._adapts).tolist():
            rows, longest = replay.rows[member, : count - replay.oldest], self._longest[member]
            # A prize for arriving is worth the way only in the long view.
            if ((rows[:, replay.terminated] == 1) & (rows[:, replay.ended] != FAILED)).any():
                self.gammas[member] = longest
            elif is_trained:
                gamma = self.gammas[member].item()
                self.gammas[member] = foresight.adjusted(gamma, longest, values[member])

    def _scale_observations(self, member: int, rows: Floats) -> None:
        """Quantiles, because the first episodes of an unstable plant go far astray."""
        obs = rows[:, self._replay.obs].astype(np.float64)
        centre = self._target.obs if self._target else np.median(obs, axis=0)
        distance = np.abs(obs - centre)
        scale = np.quantile(distance, 0.75, axis=0)
        # An entry may be nearly always the same, or always.
        for fallback in (distance.max(axis=0), np.abs(centre), 1.0):
            scale = np.where(scale > 1e-6 * np.abs(centre) + 1e-30, scale, fallback)
        self.offset[member], self.scale[member] = centre, scale

    def _prices(self, member: int, rows: Floats, is_early: bool) -> Prices:
        replay, before = self._replay, Prices(*self._replay.prices[member])
        forever = min(1 / max(1 - self.gammas[member].item(), 1e-9), 2 * self._transitions)
        cost = rows[:, replay.cost].astype(np.float64)
        went_on, failed = rows[:, replay.terminated] == 0, rows[:, replay.ended] == FAILED
        arrived = ~went_on & ~failed
        # The least that a transition can cost. After an arrival nothing costs anything.
        floor = float(cost[went_on].min() if went_on.any() else cost.min())
        if arrived.any():
            floor = min(floor, 0.0, float(cost[arrived].min()) / forever)
        if before.unit:
            floor = min(floor, before.floor)
        excess = np.maximum(cost - floor, 0)
        unit, dear = before.unit, before.dear
        if is_early:
            usual = np.minimum(excess, np.quantile(excess, 0.9)).mean() or excess.mean()
            unit = (usual or abs(floor) or 1.0) * min(forever, self._transitions / 5) / _USUAL_L
            # A plant that pays for staying alive has a floor below 0, and a failure forgoes that.
            dear = max(np.quantile(excess, 0.99), -floor) or usual or abs(floor) or 1.0
        return Prices(floor, unit, dear, forever)
