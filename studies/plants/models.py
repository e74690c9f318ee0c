"""Eight plants of different kinds, in SI units, each with a quadratic cost.

Recipes are tuned on those of `TUNING` alone. Train on one with env=studies/plants/models.py:NAME.
"""

from typing import Any

import numpy as np

from lac_envs import Input, Model, State

GRAVITY, STEFAN_BOLTZMANN, HOUR = 9.81, 5.67e-8, 3600.0


class Levitator(Model):
    """Hold a steel ball 3 cm below a magnet. Fast and unstable, with states of a millimetre."""

    dt = 0.005
    max_episode_steps = 100
    states = (
        State("drop", "m", start=(-0.008, 0.008), limits=(-0.02, 0.02), weight=1e4),
        State("speed", "m/s", start=(-0.05, 0.05)),
    )
    inputs = (Input("current", "A", limits=(0, 2.5), weight=0.1),)
    mass: float = 0.05

    def derivative(self, x: Any, u: Any) -> Any:
        drop, speed = x
        return speed, GRAVITY - 4.4e-4 * u[0] ** 2 / (0.03 + drop) ** 2 / self.mass


class PVTOL(Model):
    """A quadrotor of a Crazyflie's size, in a vertical plane. Its weights follow Bryson's rule."""

    dt = 0.02
    max_episode_steps = 250
    states = (
        State("x", "m", start=(-0.5, 0.5), limits=(-2, 2), weight=0.5**-2),
        State("z", "m", start=(-0.5, 0.5), limits=(-2, 2), weight=0.5**-2),
        State("roll", "rad", start=(-0.2, 0.2), limits=(-1.4, 1.4), weight=0.5**-2),
        State("x speed", "m/s", start=(-0.2, 0.2), weight=2**-2),
        State("z speed", "m/s", start=(-0.2, 0.2), weight=2**-2),
        State("roll rate", "rad/s", start=(-0.5, 0.5), weight=10**-2),
    )
    inputs = (
        Input("left thrust", "N", limits=(0, 0.3), weight=0.15**-2),
        Input("right thrust", "N", limits=(0, 0.3), weight=0.15**-2),
    )
    mass: float = 0.027
    inertia: float = 5.6e-5
    arm: float = 0.028

    def derivative(self, x: Any, u: Any) -> Any:
        left, right = u
        roll, lift = x[2], (left + right) / self.mass
        turning = self.arm * (right - left) / self.inertia
        return *x[3:], -lift * np.sin(roll), lift * np.cos(roll) - GRAVITY, turning


class Furnace(Model):
    """Hold a steel billet at 900 K by radiation. Its modes last from a minute to seven hours."""

    dt = 20.0
    max_episode_steps = 400
    states = (
        State("element", "K", start=(900, 1000), limits=(300, 1300), target=None),
        State("billet", "K", start=(860, 940), limits=(300, 1100), target=900, weight=10**-2),
        State("lining", "K", start=(850, 910), target=None),
    )
    inputs = (Input("power", "W", limits=(0, 5000), weight=1000**-2),)
    #: In J/K, of the element, the billet and the lining.
    capacities: tuple[float, float, float] = (2e3, 2e4, 4e4)
    loss: float = 2.5

    def derivative(self, x: Any, u: Any) -> Any:
        element, billet, lining = STEFAN_BOLTZMANN * x**4
        # The factors are areas in m², times emissivity and view factor.
        to_billet, to_lining = 0.08 * (element - billet), 0.16 * (element - lining)
        onwards, to_room = 0.15 * (billet - lining), self.loss * (x[2] - 293)
        heat = u[0] - to_billet - to_lining, to_billet - onwards, to_lining + onwards - to_room
        return np.array(heat) / self.capacities


class Reactor(Model):
    """An exothermic stirred tank at its unstable steady state (Henson and Seborg, 1997)."""

    dt = 1.5
    max_episode_steps = 200
    states = (
        State("reactant", "mol/m³", start=(450, 550), target=None, weight=50**-2),
        State("temperature", "K", start=(345, 355), limits=(310, 385), target=350, weight=5**-2),
    )
    inputs = (Input("coolant", "K", limits=(270, 330), weight=15**-2),)
    feed: float = 1000.0
    residence: float = 60.0

    def derivative(self, x: Any, u: Any) -> Any:
        reactant, temperature = x
        reaction = 1.2e9 * np.exp(-8750 / temperature) * reactant
        # In W/m³. The mixture holds 239 kJ/(m³ K).
        heat = 5e4 * reaction + 8333 * (u[0] - temperature)
        return (
            (self.feed - reactant) / self.residence - reaction,
            (350 - temperature) / self.residence + heat / 2.39e5,
        )


class Furuta(Model):
    """Balance the pendulum of a Quanser QUBE-Servo 2 on its motor's arm."""

    dt = 0.01
    max_episode_steps = 300
    states = (
        State("arm", "rad", start=(-0.5, 0.5), limits=(-2, 2), weight=5),
        State("tilt", "rad", start=(-0.15, 0.15), limits=(-0.8, 0.8), weight=10),
        State("arm speed", "rad/s", start=(-0.5, 0.5), weight=0.05),
        State("tilt speed", "rad/s", start=(-0.5, 0.5), weight=0.05),
    )
    inputs = (Input("voltage", "V", limits=(-10, 10), weight=0.1),)
    mass: float = 0.024
    length: float = 0.129
    radius: float = 0.085

    def derivative(self, x: Any, u: Any) -> Any:
        _, tilt, arm_speed, tilt_speed = x
        sin, cos = np.sin(tilt), np.cos(tilt)
        moment, pole = self.mass * self.length / 2, self.mass * self.length**2 / 3
        arm = (0.095 / 3 + self.mass) * self.radius**2 + pole * sin**2
        coupling = -moment * self.radius * cos
        gyroscopic = pole * sin * cos * arm_speed
        motor = 0.042 * (u[0] - 0.042 * arm_speed) / 8.4
        on_arm = motor - 5e-4 * arm_speed - 2 * gyroscopic * tilt_speed
        on_arm -= moment * self.radius * sin * tilt_speed**2
        on_pole = gyroscopic * arm_speed + GRAVITY * moment * sin - 5e-5 * tilt_speed
        determinant = arm * pole - coupling**2
        return (
            arm_speed,
            tilt_speed,
            (pole * on_arm - coupling * on_pole) / determinant,
            (arm * on_pole - coupling * on_arm) / determinant,
        )


class Boost(Model):
    """A converter from 12 V to 24 V, averaged over its 50 kHz switching. Non-minimum phase."""

    dt = 2e-5
    max_episode_steps = 200
    states = (
        State("current", "A", start=(0.5, 3.5), limits=(-10, 15), target=None, weight=2**-2),
        State("voltage", "V", start=(21, 27), limits=(5, 40), target=24, weight=1),
    )
    inputs = (Input("duty", limits=(0, 0.9), weight=0.2**-2),)
    inductance: float = 1e-4
    capacitance: float = 2.2e-4
    load: float = 24.0

    def derivative(self, x: Any, u: Any) -> Any:
        (current, voltage), off = x, 1 - u[0]
        return (
            (12 - 0.05 * current - off * voltage) / self.inductance,
            (off * current - voltage / self.load) / self.capacitance,
        )


class Tanks(Model):
    """Johansson's (2000) four tanks, with the valves that make them slow and non-minimum phase."""

    dt = 3.0
    max_episode_steps = 300
    states = (
        State("lower left", "m", start=(0.10, 0.15), limits=(0, 0.2), target=0.126, weight=1e4),
        State("lower right", "m", start=(0.10, 0.16), limits=(0, 0.2), target=0.13, weight=1e4),
        State("upper left", "m", start=(0.03, 0.07), limits=(0, 0.2), target=None),
        State("upper right", "m", start=(0.03, 0.07), limits=(0, 0.2), target=None),
    )
    inputs = (
        Input("left pump", "V", limits=(0, 10), weight=1),
        Input("right pump", "V", limits=(0, 10), weight=1),
    )
    #: The share of each pump's flow that goes to the tank below it.
    valves: tuple[float, float] = (0.43, 0.34)

    def derivative(self, x: Any, u: Any) -> Any:
        holes, floors = np.array([7.1e-6, 5.7e-6] * 2), np.array([2.8e-3, 3.2e-3] * 2)
        drained = holes * np.sqrt(2 * GRAVITY * np.maximum(x, 0))
        pumped = np.array([3.14e-6, 3.29e-6]) * u
        direct = pumped * self.valves
        filled = np.concatenate([direct + drained[2:], (pumped - direct)[::-1]])
        return (filled - drained) / floors


class Fermenter(Model):
    """A chemostat where its substrate inhibits growth, so that it is unstable (Bequette, 1998).

    Its one input cannot move one of its two modes.
    """

    dt = 0.1 * HOUR
    max_episode_steps = 150
    states = (
        State("biomass", "kg/m³", start=(0.85, 1.15), limits=(0.2, 2), target=None, weight=100),
        State("substrate", "kg/m³", start=(1.1, 1.9), limits=(0, 3.5), target=1.5, weight=10),
    )
    inputs = (Input("dilution", "1/s", limits=(0, 0.6 / HOUR), weight=(0.1 / HOUR) ** -2),)
    feed: float = 4.0
    biomass_yield: float = 0.4

    def derivative(self, x: Any, u: Any) -> Any:
        biomass, substrate = x
        growth = 0.53 / HOUR * substrate / (0.12 + substrate + 0.4545 * substrate**2)
        eaten = growth * biomass / self.biomass_yield
        return (growth - u[0]) * biomass, u[0] * (self.feed - substrate) - eaten


TUNING: tuple[type[Model], ...] = (Levitator, PVTOL, Furnace, Reactor)
HELD_OUT: tuple[type[Model], ...] = (Furuta, Boost, Tanks, Fermenter)
PLANTS = TUNING + HELD_OUT
