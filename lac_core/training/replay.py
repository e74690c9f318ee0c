"""Each member's ring of transitions, and their finite-horizon targets."""

import numpy as np

from lac_core.controllers.policy import Floats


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

    @property
    def oldest(self) -> int:
        return max(0, self.steps - self.capacity)

    def next_rows(self) -> Floats:
        """Count one more step, and return its rows for the caller to fill."""
        self.steps += 1
        return self.rows[:, (self.steps - 1) % self.capacity]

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
