"""Models as a user writes them."""

import math

import numpy as np

from lac_envs import Input, Model, State


class Levitator(Model):
    """Hold a steel ball 3 cm below a magnet."""

    dt = 0.005
    max_episode_steps = 100
    states = (
        State("drop", unit="m", start=(-0.008, 0.008), limits=(-0.02, 0.02), weight=1e4),
        State("speed", unit="m/s", start=(-0.05, 0.05)),
    )
    inputs = (Input("current", unit="A", limits=(0, 2.5), weight=0.1),)
    mass: float = 0.05

    def derivative(self, x, u):
        drop, speed = x
        return speed, 9.81 - 4.4e-4 * u[0] ** 2 / (0.03 + drop) ** 2 / self.mass


def holding_current(mass):
    return math.sqrt(9.81 * mass * 0.03**2 / 4.4e-4)


class Pendulum(Model):
    dt = 0.05
    states = (
        State("tilt", "rad", start=(-0.5, 0.5), weight=2, angle=True),
        State("spin", "rad/s", start=(-1, 1), limits=(-30, 30), weight=0.1),
    )
    inputs = (Input("torque", "N m", limits=(-8, 8), weight=0.01),)
    damping: float = 0.1

    def derivative(self, x, u):
        return x[1], 10 * np.sin(x[0]) - self.damping * x[1] + u[0]


class BlackBoxPendulum(Pendulum):
    def derivative(self, x, u):
        return x[1], 10 * math.sin(x[0]) - self.damping * x[1] + u[0]


class Linear(Model):
    """x⁺ = A x + B u, of whatever size A is."""

    dt = 0.1
    inputs = (Input("push", limits=(-50, 50), weight=0.5),)
    A: np.ndarray = np.array([[1.1, 0.2], [0.0, 0.9]])
    B: np.ndarray = np.array([[0.0], [0.5]])

    @property
    def states(self):
        return [State(f"x{index}", start=(-1, 1), weight=1 + index) for index in range(len(self.A))]

    def next_state(self, x, u):
        return self.A @ x + self.B @ u


class Motor(Model):
    dt = 1e-3
    inputs = (Input("voltage", "V", limits=(-24, 24), weight=0.01),)
    current_target: float | None = None

    @property
    def states(self):
        return (
            State("speed", "rad/s", start=(0, 50), weight=1, target=100),
            State("current", "A", limits=(-30, 30), target=self.current_target),
        )

    def derivative(self, x, u):
        speed, current = x
        return (0.1 * current - 0.002 * speed) / 1e-3, (u[0] - 1.5 * current - 0.1 * speed) / 5e-3


class Follower(Model):
    dt = 0.1
    states = (State("position", "m", start=(-1, 1), weight=3), State("speed", "m/s", weight=0.0))
    inputs = (Input("force", "N", limits=(-5, 5)),)

    def derivative(self, x, u):
        return x[1], u[0]

    def reference(self, t):
        return {"position": np.sin(t)}


def variation(base, **attributes):
    return type(base.__name__, (base,), attributes)
