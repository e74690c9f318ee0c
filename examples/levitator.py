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
