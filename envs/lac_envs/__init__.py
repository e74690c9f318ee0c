"""Gymnasium environments whose reward is minus a cost. Importing the package registers them."""

from gymnasium.envs.registration import register

from lac_envs.revisions import REVISIONS

__all__ = ["REVISIONS"]

# String entry points keep simulators unloaded until an environment is made.
register("lac/CartPole-v0", "lac_envs.cartpole:CartPoleEnv", max_episode_steps=250)
register("lac/GRN-v0", "lac_envs.grn:GRNEnv", max_episode_steps=400)
register("lac/CompGRN-v0", "lac_envs.grn:CompGRNEnv", max_episode_steps=400)
register("lac/FetchReach-v0", "lac_envs.fetch:FetchReachEnv", max_episode_steps=200)
register("lac/PandaReach-v0", "lac_envs.panda.tasks:PandaReachEnv", max_episode_steps=500)
register("lac/PandaTrack-v0", "lac_envs.panda.tasks:PandaTrackEnv", max_episode_steps=1000)
register(
    "lac/CartPoleTracking-v0",
    "lac_envs.cartpole_tracking:CartPoleTrackingEnv",
    max_episode_steps=250,
)
register("lac/Ex3EKF-v0", "lac_envs.ekf:Ex3EKFEnv", max_episode_steps=400)
for _body in ("Ant", "HalfCheetah", "Hopper", "Humanoid", "Swimmer", "Walker2d"):
    register(
        f"lac/{_body}-v0",
        "lac_envs.locomotion:LocomotionEnv",
        max_episode_steps=200 if _body == "HalfCheetah" else 250,
        kwargs={"body": _body},
    )
register("lac/Minitaur-v0", "lac_envs.minitaur.env:MinitaurEnv", max_episode_steps=500)
for _task in ("Hover", "Tracking", "Waypoints"):
    register(f"lac/Quad{_task}-v0", f"lac_envs.quadrotor.tasks:{_task}Env", max_episode_steps=400)
for _task in ("Push", "Slide", "PickAndPlace"):
    register(f"lac/Panda{_task}-v0", f"lac_envs.panda.objects:{_task}Env", max_episode_steps=1000)
