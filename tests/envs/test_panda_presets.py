"""The Panda's presets and protocols describe the experiment that they claim to."""

import gymnasium
import pytest

import lac_envs  # noqa: F401
from lac_core.config.plan import make_plan
from lac_core.evidence.protocols import catalogue, load_protocol


def settings_of(preset):
    (condition,) = make_plan(preset).conditions
    return condition.settings


@pytest.mark.parametrize("algo", ["lac", "sac"])
@pytest.mark.parametrize(("task", "episodes"), [("reach", 500), ("track", 1000)])
def test_the_appendix_presets_are_fetch_with_the_changes_of_b1_and_b3(task, episodes, algo):
    settings, fetch = settings_of(f"panda-{task}-{algo}"), settings_of("fetch-alpha1.0")
    steps = gymnasium.spec(settings.env).max_episode_steps
    changes = {
        "algo": algo,
        "env": f"lac/Panda{task.title()}-v0",
        "env_kwargs": {"gravity_compensation": True},
        "critic": (256, 256, 16),
        "beta0": 1,
        "update_every": 1,
        "update_ratio": 1,
        "lr_decay": "epoch",
        "horizon": "inf",
        "epochs": episodes // 10,
        "steps_per_epoch": 10 * steps,
    }
    assert settings == fetch.model_copy(update=changes)


@pytest.mark.parametrize(("robot", "planar"), [("panda", True), ("panda7", False)])
@pytest.mark.parametrize("task", ["reach", "track"])
def test_the_fast_presets_train_on_the_default_tasks(robot, planar, task):
    settings = settings_of(f"{robot}-{task}-fast")
    env = gymnasium.make(settings.env, **settings.env_kwargs)
    default = gymnasium.make(f"lac/Panda{task.title()}-v0", planar=planar)
    assert env.unwrapped.plant == default.unwrapped.plant
    assert settings.max_episode_steps == "auto"
    assert len(settings.obs_offset) == len(settings.obs_scale) == env.observation_space.shape[0]


@pytest.mark.parametrize("name", [row["name"] for row in catalogue() if "Panda" in row["for"]])
def test_each_protocol_starts_as_trained_and_then_changes_the_plant(name):
    protocol = load_protocol(name)
    for env_id in protocol.envs:
        plant = gymnasium.make(env_id).unwrapped.plant
        plants = [plant.from_keywords(cell.scenario.env_kwargs) for cell in protocol.cells]
        assert plants[0] == plant
        assert len(set(plants)) == len(plants) > 1
