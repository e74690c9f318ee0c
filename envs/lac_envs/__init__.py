"""Gymnasium environments whose reward is minus a cost. Importing the package registers them."""

from gymnasium.envs.registration import register

from lac_envs.revisions import REVISIONS

__all__ = ["REVISIONS"]


def _register(name: str, entry_point: str, steps: int, **keywords: str) -> None:
    # String entry points keep simulators unloaded until an environment is made.
    register(f"lac/{name}-v0", f"lac_envs.{entry_point}", max_episode_steps=steps, kwargs=keywords)


_register("CartPole", "cartpole:CartPoleEnv", 250)
_register("GRN", "grn:GRNEnv", 400)
_register("CompGRN", "grn:CompGRNEnv", 400)
_register("FetchReach", "mujoco.fetch:FetchReachEnv", 200)
_register("PandaReach", "mujoco.panda.tasks:PandaReachEnv", 500)
_register("PandaTrack", "mujoco.panda.tasks:PandaTrackEnv", 1000)
_register("CartPoleTracking", "cartpole_tracking:CartPoleTrackingEnv", 250)
_register("Ex3EKF", "ekf:Ex3EKFEnv", 400)
for _body in ("Ant", "HalfCheetah", "Hopper", "Humanoid", "Swimmer", "Walker2d"):
    _steps = 200 if _body == "HalfCheetah" else 250
    _register(_body, "mujoco.locomotion:LocomotionEnv", _steps, body=_body)
_register("Minitaur", "bullet.minitaur.env:MinitaurEnv", 500)
for _task in ("Hover", "Tracking", "Waypoints"):
    _register(f"Quad{_task}", f"bullet.quadrotor.tasks:{_task}Env", 400)
for _task in ("Push", "Slide", "PickAndPlace"):
    _register(f"Panda{_task}", f"mujoco.panda.objects:{_task}Env", 1000)
