"""Simulated tasks in which failing early never pays."""

from dataclasses import dataclass

from lac_envs.conventions import failure_price
from lac_envs.parameters import NonNegative, Parameters, Positive
from lac_envs.simulated import SimulatedEnv


@dataclass(frozen=True, kw_only=True)
class Task(Parameters):
    """No step costs more than `max_cost`, but a failure pays that up to step `charged_steps`."""

    max_cost: Positive = 10.0
    charged_steps: NonNegative = 250
    terminate: bool = True


class ChargedEnv[TaskT: Task](SimulatedEnv[TaskT]):
    def _charge(self, cost: float, failed: bool) -> tuple[float, bool]:
        plant = self.plant
        if not failed:
            return min(cost, plant.max_cost), False
        price = failure_price(plant.max_cost, plant.charged_steps * plant.terminate, self._steps)
        return float(price), plant.terminate
