"""Each member's ring of transitions, and their finite-horizon targets."""

from typing import NamedTuple

import numpy as np

from lac_core.controllers.policy import Floats

#: In the last column of a `PricedReplay`: the transition ended its episode by a failure.
FAILED = 2


class Replay:
    """Transition t of a member is row t mod capacity. All members have added `steps` rows.

    A row is: observation, action, cost, next observation, terminated, finite target, ended.
    """

    def __init__(
        self, members: int, capacity: int, obs_size: int, action_size: int, horizon: int
    ) -> None:
        self.capacity, self.horizon, self.steps = capacity, horizon, 0
        self.widths = [obs_size, action_size, 1, obs_size, 1, 1]
        self.rows = np.zeros((members, capacity, sum(self.widths) + 1), np.float32)
        self.obs, self.action = slice(0, obs_size), slice(obs_size, obs_size + action_size)
        self.cost = self.action.stop
        self.next_obs = slice(self.cost + 1, self.cost + 1 + obs_size)
        self.terminated, self.target, self.ended = -3, -2, -1
        #: For each member, the first step whose target is not known yet.
        self._settled = [0] * members
        #: Times that targets which were settled have been changed.
        self.revisions = 0

    @property
    def oldest(self) -> int:
        return max(0, self.steps - self.capacity)

    def next_rows(self) -> Floats:
        """Count one more step, and return its rows for the caller to fill."""
        self.steps += 1
        return self.rows[:, (self.steps - 1) % self.capacity]

    def extend(self, rows: Floats) -> None:
        """Add rows [member, step, column]."""
        start, self.steps = self.steps, self.steps + rows.shape[1]
        self.rows[:, np.arange(start, self.steps) % self.capacity] = rows

    def cut_episode(self, member: int) -> None:
        """No target reaches past the latest step."""
        self.rows[member, (self.steps - 1) % self.capacity, self.ended] = 1

    def read(self, member: int, start: int) -> Floats:
        """A copy of the rows from step `start` on, oldest first."""
        rows: Floats = self.rows[member, np.arange(start, self.steps) % self.capacity]
        return rows

    def restore(self, member: int, start: int, rows: Floats) -> None:
        """Put back rows that begin at step `start`. Their targets are worked out afresh."""
        skipped = max(0, self.oldest - start)
        steps = np.arange(start + skipped, start + len(rows))
        self.rows[member, steps % self.capacity] = rows[skipped:]

    def settle(self, member: int) -> range:
        """Work out the targets that have become known. Returns the steps that have one."""
        rows, start = self.rows[member], max(self._settled[member], self.oldest)
        places = np.arange(start, self.steps) % self.capacity
        costs, goes_on = rows[places, self.cost], rows[places, self.ended] == 0
        # A target is known N − 1 steps later, or at the episode's end if that comes sooner.
        last_end = np.flatnonzero(~goes_on).max(initial=-1)
        known = max(len(places) - self.horizon + 1, int(last_end) + 1)
        term, total = np.arange(known), np.zeros(known)
        for _ in range(self.horizon):
            total += costs[term]
            # Staying at an episode's last step repeats its cost.
            term += goes_on[term]
        rows[places[:known], self.target] = total
        self._settled[member] = start + known
        return range(self.oldest, start + known)


class Prices(NamedTuple):
    """How one member's costs become its targets."""

    #: Subtracted from every cost, and then what divides it.
    floor: float
    unit: float
    #: Each transition after a failure costs `dear` over the floor. They add up to `forever` of it.
    dear: float
    forever: float


class PricedReplay(Replay):
    """A row's target is its cost above the floor, and the price of all that follows an ending."""

    def __init__(self, members: int, capacity: int, obs_size: int, action_size: int) -> None:
        super().__init__(members, capacity, obs_size, action_size, horizon=1)
        self.prices = np.zeros((members, len(Prices._fields)))

    def reprice(self, member: int, prices: Prices) -> None:
        if prices != tuple(self.prices[member]):
            self.prices[member], self._settled[member] = prices, 0
            self.revisions += 1

    def cut_episode(self, member: int) -> None:
        """Each target is of one transition alone."""

    def settle(self, member: int) -> range:
        floor, unit, dear, forever = self.prices[member]
        places = np.arange(max(self._settled[member], self.oldest), self.steps) % self.capacity
        rows = self.rows[member, places]
        # After an arrival nothing costs anything, which is −floor above the floor.
        after = np.where(rows[:, self.ended] == FAILED, dear, -floor) * (forever - 1)
        priced = rows[:, self.cost] - floor + rows[:, self.terminated] * after
        self.rows[member, places, self.target] = np.maximum(priced, 0) / unit
        self._settled[member] = self.steps
        return range(self.oldest, self.steps)
