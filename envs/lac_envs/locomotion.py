"""Gymnasium's MuJoCo bodies, asked for a forward speed."""

import logging
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from lac_envs.conventions import Float64
from lac_envs.geometry import Scene
from lac_envs.parameters import choice
from lac_envs.simulator import check_sound, mujoco
from lac_envs.speed import KICK_SPEED, SpeedEnv, SpeedTask, following


class Body(NamedTuple):
    #: For Gymnasium's environment.
    keywords: dict[str, Any]
    #: The axis that points up in a drawing, the drawing's height, and its lower edge.
    view: tuple[int, float, float]


BODIES = {
    "Ant": Body({"include_cfrc_ext_in_observation": False}, (2, 1.6, -0.2)),
    "HalfCheetah": Body({}, (2, 1.6, -0.2)),
    "Hopper": Body({}, (2, 2.0, -0.2)),
    "Humanoid": Body({}, (2, 2.0, -0.2)),
    "Swimmer": Body({}, (1, 3.6, -1.8)),
    "Walker2d": Body({}, (2, 2.0, -0.2)),
}

# HalfCheetah's model file uses this attribute, and no user can do anything about it.
logging.getLogger("lac_envs.simulator").addFilter(
    lambda record: "settotalmass" not in record.getMessage()
)


@dataclass(frozen=True, kw_only=True)
class Locomotion(SpeedTask):
    body: str = choice(*BODIES)


class LocomotionEnv(SpeedEnv[Locomotion]):
    """Move one of Gymnasium's MuJoCo bodies forward at a given speed."""

    plant_type = Locomotion

    def _build(self) -> Box[np.float32]:
        name, scale = self.plant.body, self.plant.mass_scale
        made: Any = gymnasium.make(f"{name}-v5", **BODIES[name].keywords)
        self.simulator = made.unwrapped
        self.model, self.data = self.simulator.model, self.simulator.data
        self.dt = float(self.simulator.dt)
        if scale != 1:
            self.model.body_mass *= scale
            self.model.body_inertia *= scale
            mujoco.mj_setConst(self.model, self.data)
        return Box(self.simulator.action_space.low, self.simulator.action_space.high)

    def _begin(self, rng: np.random.Generator) -> None:
        self.simulator.np_random = rng
        self._set_off(rng, self.simulator.reset()[0])

    def _advance(self, command: Float64) -> None:
        entries, _, fallen, _, info = self.simulator.step(command)
        check_sound(self.model, self.data)
        self._happened(command, entries, float(info["x_velocity"]), fallen)

    def _knock(self, direction: int) -> None:
        self.data.qvel[0] += direction * KICK_SPEED
        mujoco.mj_forward(self.model, self.data)
        self._entries = self.simulator._get_obs()

    def scene(self) -> Scene:
        """The axis of each capsule. The swimmer is seen from above, and the rest from the side."""
        up, size, low = BODIES[self.plant.body].view
        capsules = self.model.geom_type == int(mujoco.mjtGeom.mjGEOM_CAPSULE)
        centres = self.data.geom_xpos[capsules]
        halves = self.data.geom_xmat[capsules, 2::3] * self.model.geom_size[capsules, 1:2]
        ends = np.stack([centres - halves, centres + halves], 1)[:, :, [0, up]].tolist()
        return following(float(centres[:, 0].mean()), map(tuple, ends), size, low)
