"""MuJoCo without its surprises: no need for OpenGL, no log file, no silent reset."""

import importlib
import logging
import os
from types import ModuleType
from typing import Any

from lac_envs.conventions import UnstableSimulationError


def _import_mujoco() -> ModuleType:
    try:
        return importlib.import_module("mujoco")
    except (RuntimeError, AttributeError, OSError):
        # MUJOCO_GL names a backend that is unknown or not installed. Physics needs none.
        backend = os.environ.get("MUJOCO_GL")
        if backend is None:
            raise
    os.environ["MUJOCO_GL"] = "disable"
    try:
        return importlib.import_module("mujoco")
    finally:
        os.environ["MUJOCO_GL"] = backend


mujoco = _import_mujoco()

# Without a handler, MuJoCo appends its warnings to MUJOCO_LOG.TXT in the working directory.
if mujoco.get_mju_user_warning() is None:
    mujoco.set_mju_user_warning(logging.getLogger(__name__).warning)

_BLOW_UPS = {
    int(mujoco.mjtWarning.mjWARN_BADQPOS): "position",
    int(mujoco.mjtWarning.mjWARN_BADQVEL): "velocity",
    int(mujoco.mjtWarning.mjWARN_BADQACC): "acceleration",
}


def simulate(model: Any, data: Any, physics_steps: int) -> None:
    """Advance the physics, and raise where MuJoCo would restart from the model's rest pose."""
    mujoco.mj_step(model, data, nstep=physics_steps)
    check_sound(model, data)


def check_sound(model: Any, data: Any) -> None:
    counts = data.warning.number.tolist()
    for warning, quantity in _BLOW_UPS.items():
        if counts[warning]:
            joint = model.joint(int(model.dof_jntid[data.warning.lastinfo[warning]])).name
            raise UnstableSimulationError(
                f"the simulation blew up: the {quantity} of joint {joint!r} is NaN, infinite or "
                "huge; reset the environment, and check the actions and parameters"
            )
