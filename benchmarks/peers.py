"""SAC in Stable-Baselines3 or SBX, with the settings of grn-sac.

Prints the seconds per update of its fastest epoch, stepping and testing included.
"""

import sys
import time
from importlib import import_module

import gymnasium
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from lac_core.config.plan import make_plan
from lac_core.config.workload import update_ratio

EPOCHS = 3


def seconds_per_update(library: str) -> float:
    settings = make_plan("grn-sac").conditions[0].settings

    def make() -> gymnasium.Env[object, object]:
        return gymnasium.make(f"lac_envs:{settings.env}", disable_env_checker=True)

    model = import_module(library).SAC(
        "MlpPolicy",
        make(),
        learning_rate=settings.lr_critic,
        buffer_size=settings.buffer_size,
        learning_starts=settings.update_after,
        batch_size=settings.batch_size,
        tau=settings.tau,
        gamma=settings.gamma,
        train_freq=settings.update_every,
        gradient_steps=round(settings.update_every * update_ratio(settings)),
        policy_kwargs={"net_arch": list(settings.actor)},
        seed=1,
        device="cpu",
    )
    tests = VecMonitor(DummyVecEnv([make] * settings.test_episodes))

    def epoch() -> float:
        start, before = time.perf_counter(), model._n_updates
        model.learn(settings.steps_per_epoch, reset_num_timesteps=False)
        evaluate_policy(model, tests, settings.test_episodes)
        return float((time.perf_counter() - start) / (model._n_updates - before))

    # The first epoch compiles.
    epoch()
    return min(epoch() for _ in range(EPOCHS))


if __name__ == "__main__":
    print(seconds_per_update(sys.argv[1]))
