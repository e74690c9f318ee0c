"""Gymnasium's MuJoCo bodies, asked for a forward speed."""

import logging
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from lac_envs.conventions import Float64
from lac_envs.geometry import Scene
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
_RING = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 13)])

# HalfCheetah's model file uses this attribute, and no user can do anything about it.
logging.getLogger("lac_envs.simulator").addFilter(
    lambda record: "settotalmass" not in record.getMessage()
)


@dataclass(frozen=True, kw_only=True)
class Locomotion(SpeedTask):
    body: Literal["Ant", "HalfCheetah", "Hopper", "Humanoid", "Swimmer", "Walker2d"] = "Ant"


class LocomotionEnv(SpeedEnv[Locomotion]):
    """Move one of Gymnasium's MuJoCo bodies forward at a given speed."""

    plant_type = Locomotion

    def _build(self) -> Box[np.float32]:
        name, scale = self.plant.body, self.plant.mass_scale
        made: Any = gymnasium.make(f"{name}-v5", **BODIES[name].keywords)
        self.simulator = made.unwrapped
        self.model, self.data = self.simulator.model, self.simulator.data
        # Finding this view costs ten times as much as reading it.
        self._warnings = self.data.warning.number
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
        if any(self._warnings.tolist()):
            check_sound(self.model, self.data)
        self._happened(command, entries, float(info["x_velocity"]), fallen)

    def _knock(self, direction: int) -> None:
        self.data.qvel[0] += direction * KICK_SPEED
        mujoco.mj_forward(self.model, self.data)
        self._entries = self.simulator._get_obs()

    def scene(self) -> Scene:
        """The limbs' axes, and rings. The swimmer is seen from above, the rest from the side."""
        up, size, low = BODIES[self.plant.body].view
        capsules = self.model.geom_type == int(mujoco.mjtGeom.mjGEOM_CAPSULE)
        centres = self.data.geom_xpos[capsules]
        halves = self.data.geom_xmat[capsules, 2::3] * self.model.geom_size[capsules, 1:2]
        limbs = np.stack([centres - halves, centres + halves], 1)[:, :, [0, up]].tolist()
        # Spheres, and capsules that point at the viewer, would be mere dots.
        stubby = self.model.geom_type == int(mujoco.mjtGeom.mjGEOM_SPHERE)
        stubby[capsules] = np.hypot(*halves[:, [0, up]].T) < self.model.geom_size[capsules, 0] / 2
        middles = self.data.geom_xpos[stubby][:, None, [0, up]]
        limbs += (middles + self.model.geom_size[stubby, :1, None] * _RING).tolist()
        return following(float(centres[:, 0].mean()), map(tuple, limbs), size, low)
