"""An environment cannot change its behaviour and keep its revision.

After raising a revision, record it: python tests/envs/test_revisions.py
"""

import dataclasses
import json
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from lac_envs import REVISIONS

FOLDER = Path(__file__).with_name("fingerprints")
#: Another CPU rounds differently, and contacts amplify that, the puck's most of all.
TOLERANCE, LOOSER = 1e-5, {"lac/PandaSlide-v0": 1e-3}
RANDOM_STEPS, SATURATED_STEPS = 12, 60
NEVER_FAIL = ("FetchReach", "HalfCheetah", "Swimmer")


def path_of(env_id, folder=FOLDER):
    return folder / f"{env_id.removeprefix('lac/')}.{REVISIONS[env_id]}.json"


def digest(values):
    """The size of an array, and two positive numbers that its entries and their order decide."""
    entries = np.nan_to_num(np.ravel(values).astype(float), posinf=1e6, neginf=-1e6)
    squashed, places = np.arcsinh(entries), np.arange(entries.size)
    return [
        entries.size,
        float(np.abs(squashed) @ (2 + np.cos(places))),
        float(np.abs(squashed + 1) @ (2 + np.sin(places))),
    ]


def episode(env, seed, actions, disturb):
    observations, costs, references, ending = [env.reset(seed=seed)[0]], [], [], [False, False]
    disturb(env)
    for action in actions:
        observation, reward, *ending, info = env.step(action)
        observations.append(observation)
        costs.append(-reward)
        references.append([info["reference"], info["state_of_interest"]])
        if any(ending):
            break
    return {
        "start": digest(observations[0]),
        "observations": digest(observations),
        "references": digest(references),
        "costs": digest(costs),
        "last cost": costs[-1],
        "terminated, truncated": [int(flag) for flag in ending],
    }


def endanger(env):
    """No plain action makes these tasks fail within a short episode."""
    if hasattr(env, "object_pose"):
        env.object_pose[1] = 2.0
    if env.spec.name == "Ant":
        env.data.qvel[2] = 5.0


def behaviour(env):
    low, high = env.action_space.low, env.action_space.high
    random = np.random.default_rng(0).uniform(1.1 * low, 1.1 * high, (RANDOM_STEPS, len(low)))
    lopsided = np.where(np.arange(len(low)) < len(low) / 2, high, low)
    parts = {
        "spaces": {
            "actions": digest([low, high]),
            "observations": digest([env.observation_space.low, env.observation_space.high]),
            "dt": env.dt,
        },
        "random": episode(env, 1, random, lambda env: env.kick(1)),
        "saturated": episode(env, 2, [lopsided] * SATURATED_STEPS, endanger),
    }
    return {
        f"{part}: {name}": value for part, values in parts.items() for name, value in values.items()
    }


def nudged(parameters):
    """Every keyword off its default, so that noise, delays and the other endings are felt too."""
    return {
        name: not value if isinstance(value, bool) else 1.1 * value or 0.05
        for name, value in parameters.items()
        if not isinstance(value, str)
    }


def fingerprint(env_id, names=None):
    """`names` are the keywords to cover. A later one that changes nothing needs no revision."""
    env = gymnasium.make(env_id).unwrapped
    defaults = dataclasses.asdict(env.plant)
    defaults = {name: value for name, value in defaults.items() if names is None or name in names}
    changed = gymnasium.make(env_id, **nudged(defaults)).unwrapped
    return (
        {"time limit": gymnasium.spec(env_id).max_episode_steps}
        | {f"default {name}": value for name, value in defaults.items()}
        | behaviour(env)
        | {f"other keywords, {name}": value for name, value in behaviour(changed).items()}
    )


def differences(env_id):
    stored = json.loads(path_of(env_id).read_text())
    found = fingerprint(env_id, [key.removeprefix("default ") for key in stored])
    tolerance = LOOSER.get(env_id, TOLERANCE)
    expected = {
        key: value if isinstance(value, str) else pytest.approx(value, rel=tolerance)
        for key, value in stored.items()
    }
    return [key for key in stored if found.get(key) != expected[key]]


def record(env_id, folder=FOLDER):
    lines = [
        f"{json.dumps(key)}: {json.dumps(value)}" for key, value in fingerprint(env_id).items()
    ]
    with path_of(env_id, folder).open("x") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")


def test_every_id_has_a_revision():
    assert set(REVISIONS) == {name for name in gymnasium.registry if name.startswith("lac/")}


@pytest.mark.parametrize("env_id", REVISIONS)
def test_an_environment_behaves_as_its_revision_did(env_id):
    if ("Quad" in env_id or "Minitaur" in env_id) and not find_spec("pybullet"):
        pytest.skip("pybullet is not installed")
    assert path_of(env_id).exists(), "Record the revision: python tests/envs/test_revisions.py"
    changed = differences(env_id)
    assert not changed, (
        f"{env_id} has changed ({'; '.join(changed)}). Raise its revision in "
        "envs/lac_envs/revisions.py, then run python tests/envs/test_revisions.py"
    )


@pytest.mark.parametrize("env_id", [name for name in REVISIONS if name[4:-3] not in NEVER_FAIL])
def test_a_fingerprint_holds_a_failing_step(env_id):
    stored = json.loads(path_of(env_id).read_text())
    assert [1, 0] in [value for key, value in stored.items() if key.endswith("truncated")]


def test_a_slightly_dearer_step_is_noticed(monkeypatch):
    plant = type(gymnasium.make("lac/GRN-v0").unwrapped)
    step = plant.step

    def dearer(self, action):
        observation, reward, *rest = step(self, action)
        return observation, 1.001 * reward, *rest

    monkeypatch.setattr(plant, "step", dearer)
    assert "random: costs" in differences("lac/GRN-v0")


def test_a_recorded_revision_is_never_overwritten(tmp_path):
    record("lac/GRN-v0", tmp_path)
    with pytest.raises(FileExistsError):
        record("lac/GRN-v0", tmp_path)


if __name__ == "__main__":
    new = [env_id for env_id in REVISIONS if not path_of(env_id).exists()]
    if not new:
        raise SystemExit("Every revision is recorded, and stays as it is. Raise one first.")
    for env_id in new:
        record(env_id)
        print(f"Recorded {path_of(env_id).name}")
