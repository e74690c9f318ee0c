"""Models for `lac certify`. Most are small changes of one sliding mass."""

import numpy as np

from lac_envs import Input, Model, State


class Slider(Model):
    dt = 0.1
    max_episode_steps = 50
    integrator = "euler"
    states = (
        State("place", "m", start=(-1, 1), limits=(-2, 2), weight=1),
        State("speed", "m/s", start=(-0.5, 0.5), weight=0.1),
    )
    inputs = (Input("force", "N", limits=(-1, 1), weight=0.1),)
    mass: float = 1.0
    load: float = 0.0
    sides: int = 4
    noise: float = 0.0

    def derivative(self, x, u):
        return x[1], (u[0] + self.load) / self.mass


class Named(Slider):
    states = (
        State(r"[red]x_1 $\end{theorem}", "%", start=(-1, 1), limits=(-2, 2), weight=1),
        State("θ&", start=(-0.5, 0.5)),
    )


class Pendulum(Model):
    dt = 0.05
    max_episode_steps = 100
    states = (
        State("angle", "rad", start=(4.5, 8), weight=1, angle=True),
        State("spin", "rad/s", start=(-1, 1), limits=(-12, 12), weight=0.1),
    )
    inputs = (Input("torque", limits=(-20, 20), weight=0.01),)

    def derivative(self, x, u):
        return x[1], 10 * np.sin(x[0]) - 0.1 * x[1] * abs(x[1]) + u[0]


class Tank(Model):
    dt = 1.0
    max_episode_steps = 20
    states = (State("level", start=(0.5, 2), limits=(0.1, 3), weight=1, target=1),)
    inputs = (Input("flow", limits=(0, 1), weight=1),)

    def derivative(self, x, u):
        return u[0] - 0.3 * np.sqrt(x[0])


class Sticky(Slider):
    def derivative(self, x, u):
        return x[1], u[0] - 0.1 * np.sign(x[1])


class Following(Slider):
    def reference(self, t):
        return {"place": np.sin(t)}


class Ageing(Slider):
    def derivative(self, x, u, t):
        return x[1], u[0] / (1 + t)


class Branching(Slider):
    def derivative(self, x, u):
        return x[1], u[0] if x[0] > 0 else 2 * u[0]


class Scattered(Slider):
    def draw_start(self, rng):
        return rng.normal(size=2) * [0.1, 1]


class Prepared(Slider):
    def __init__(self, **parameters):
        super().__init__(**parameters)
        self.lightness = 1 / self.mass

    def derivative(self, x, u):
        return x[1], u[0] * self.lightness


class Walled(Slider):
    def failed(self, x):
        return x[1] < -0.45


class Remembering(Slider):
    def derivative(self, x, u):
        if "_lightness" not in vars(self):
            vars(self)["_lightness"] = 1 / self.mass
        return x[1], u[0] * self._lightness
