"""MuJoCo without its surprises: no need for OpenGL, no log file, no silent reset."""

import importlib
import logging
import os
from bisect import bisect_right
from types import ModuleType
from typing import Any

from lac_envs.conventions import UnstableSimulationError


def _import_mujoco() -> ModuleType:
    try:
        return importlib.import_module("mujoco")
    except RuntimeError, AttributeError, OSError:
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
            joint = _joint_at(model, quantity, int(data.warning.lastinfo[warning]))
            raise UnstableSimulationError(
                f"the simulation blew up: the {quantity} of joint {joint} is NaN, infinite or "
                "huge; reset the environment, and check the actions and parameters"
            )


def _joint_at(model: Any, quantity: str, index: int) -> str:
    """The joint's name, or its number. Free and ball joints have more positions than speeds."""
    first_entries = model.jnt_qposadr if quantity == "position" else model.jnt_dofadr
    number = bisect_right(first_entries.tolist(), index) - 1
    name = model.joint(number).name
    return repr(name) if name else str(number)
