"""Gymnasium environments whose reward is minus a cost. Importing the package registers them."""

import importlib
from typing import TYPE_CHECKING, Any

from gymnasium.envs.registration import register

from lac_envs.revisions import REVISIONS

if TYPE_CHECKING:
    from lac_envs.model import Model
    from lac_envs.modelling.errors import ModelError, TraceError
    from lac_envs.modelling.signals import Input, Observation, State

__all__ = ["REVISIONS", "Input", "Model", "ModelError", "Observation", "State", "TraceError"]

_HOMES = {
    "Model": "model",
    **dict.fromkeys(("ModelError", "TraceError"), "modelling.errors"),
    **dict.fromkeys(("Input", "Observation", "State"), "modelling.signals"),
}


def __getattr__(name: str) -> Any:
    # Whoever wants the ids alone does not wait for pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module 'lac_envs' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lac_envs.{_HOMES[name]}"), name)


def _register(name: str, entry_point: str, steps: int, **keywords: str) -> None:
    # String entry points keep simulators unloaded until an environment is made.
    register(f"lac/{name}-v0", f"lac_envs.{entry_point}", max_episode_steps=steps, kwargs=keywords)


_register("CartPole", "analytic.cartpole:CartPole", 250)
_register("GRN", "analytic.grn:GRN", 400)
_register("CompGRN", "analytic.grn:CompGRN", 400)
_register("FetchReach", "mujoco.fetch:FetchReachEnv", 200)
_register("PandaReach", "mujoco.panda.tasks:PandaReachEnv", 500)
_register("PandaTrack", "mujoco.panda.tasks:PandaTrackEnv", 1000)
_register("CartPoleTracking", "analytic.cartpole_tracking:CartPoleTracking", 250)
_register("Ex3EKF", "analytic.ekf:Ex3EKF", 400)
_register("RoaPendulum", "analytic.benchmarks:Pendulum", 80)
_register("RoaPathTracking", "analytic.benchmarks:PathTracking", 100)
_register("RoaCartPole", "analytic.benchmarks:CartPole", 60)
_register("RoaPvtol", "analytic.benchmarks:Pvtol", 50)
_register("RoaQuadrotor", "analytic.benchmarks:Quadrotor", 150)
for _body in ("Ant", "HalfCheetah", "Hopper", "Humanoid", "Swimmer", "Walker2d"):
    _steps = 200 if _body == "HalfCheetah" else 250
    _register(_body, "mujoco.locomotion:LocomotionEnv", _steps, body=_body)
_register("Minitaur", "bullet.minitaur.env:MinitaurEnv", 500)
for _task in ("Hover", "Tracking", "Waypoints"):
    _register(f"Quad{_task}", f"bullet.quadrotor.tasks:{_task}Env", 400)
for _task in ("Push", "Slide", "PickAndPlace"):
    _register(f"Panda{_task}", f"mujoco.panda.objects:{_task}Env", 1000)
