"""Gymnasium environments whose reward is minus a cost. Importing the package registers them."""

from gymnasium.envs.registration import register

# String entry points keep simulators unloaded until an environment is made.
register("lac/CartPole-v0", "lac_envs.cartpole:CartPoleEnv", max_episode_steps=250)
register("lac/GRN-v0", "lac_envs.grn:GRNEnv", max_episode_steps=400)
register("lac/CompGRN-v0", "lac_envs.grn:CompGRNEnv", max_episode_steps=400)
register("lac/FetchReach-v0", "lac_envs.fetch:FetchReachEnv", max_episode_steps=200)
register("lac/PandaReach-v0", "lac_envs.panda.tasks:PandaReachEnv", max_episode_steps=500)
register("lac/PandaTrack-v0", "lac_envs.panda.tasks:PandaTrackEnv", max_episode_steps=1000)
