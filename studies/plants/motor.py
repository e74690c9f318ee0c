"""gym-electric-motor's current control of a synchronous motor, and a PI controller for it.

It needs `pip install gym-electric-motor`.
"""

import importlib
from typing import Any

import gymnasium
import numpy as np

from lac_core.plants.batch import Flags, Floats

STEPS = 200


def current_control() -> gymnasium.Env[Any, Any]:
    """Voltages in the rotor's frame. It shows the currents i_d and i_q, then their references."""
    gem = importlib.import_module("gym_electric_motor")
    to_rotor = gem.physical_system_wrappers.DqToAbcActionProcessor.make("PMSM")
    env = gem.make(
        "Cont-CC-PMSM-v0",
        physical_system_wrappers=(to_rotor,),
        state_filter=["i_sd", "i_sq"],
        visualization=(),
    )
    return gymnasium.wrappers.TimeLimit(env, STEPS)


class DecoupledPi:
    """One PI for each current, with the motor's cross-coupling and back EMF fed forward.

    `gain` is the share of an error that one step removes, and `reset_rate` the share of the
    proportional action that one step adds to the integral. That stands still under saturation.
    """

    def __init__(self, gain: float, reset_rate: float) -> None:
        system: Any = current_control().unwrapped.physical_system  # type: ignore[attr-defined]
        motor, limits = system.electrical_motor.motor_parameter, system.electrical_motor.limits
        self._amperes, self._volts = limits["i_sd"], system.supply.u_nominal / 2
        self._inductances, self._flux = np.array([motor["l_d"], motor["l_q"]]), motor["psi_p"]
        self._speed = motor["p"] * system.mechanical_load.omega_fixed
        self._gains, self._reset_rate = gain * self._inductances / system.tau, reset_rate

    def reset(self, episodes: int) -> None:
        self._integral = np.zeros((episodes, 2))

    def act(self, obs: Floats, running: Flags | None = None) -> Floats:
        current, wanted = np.hsplit(self._amperes * obs, 2)
        flux_d, flux_q = (self._inductances * current + [self._flux, 0]).T
        proportional = self._gains * (wanted - current)
        volts = proportional + self._integral + self._speed * np.column_stack([-flux_q, flux_d])
        self._integral += self._reset_rate * proportional * (np.abs(volts) < self._volts)
        action: Floats = (volts / self._volts).clip(-1, 1)
        return action
