"""PandaReach and PandaTrack: goals, cost, termination, disturbances and drawing."""

import dataclasses

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401
from lac_envs.mujoco.panda.settings import PandaReach, PandaTrack

REACH, TRACK = "lac/PandaReach-v0", "lac/PandaTrack-v0"
STILL = np.zeros(4)
FIELDS = [
    pytest.param(env_id, field, id=f"{env_id}-{field.name}")
    for env_id, plant in ((REACH, PandaReach), (TRACK, PandaTrack))
    for field in dataclasses.fields(plant)
    if field.name != "engine"
]


def started(env_id=REACH, seed=0, **keywords):
    env = gymnasium.make(env_id, **keywords).unwrapped
    env.reset(seed=seed)
    return env


def until_the_end(env, action):
    steps = [env.step(action)]
    while not any(steps[-1][2:4]) and len(steps) < 1000:
        steps.append(env.step(action))
    return steps


def goals(steps, **keywords):
    env = started(TRACK, **keywords)
    still = np.zeros(env.action_space.shape)
    return np.array([env.step(still)[4]["reference"] for _ in range(steps)])


@pytest.mark.parametrize("planar", [True, False])
def test_goals_are_spread_wide_and_none_starts_as_a_failure(planar):
    env, track = started(planar=planar), started(TRACK, planar=planar)
    infos = [env.reset(seed=seed)[1] for seed in range(300)]
    assert (np.ptp([info["reference"] for info in infos], axis=0) > 0.3).all()
    assert max(info["distance"] for info in infos) < 0.5
    assert max(track.reset(seed=seed)[1]["distance"] for seed in range(300)) < 0.1


@pytest.mark.parametrize("planar", [True, False])
def test_the_corners_of_the_goal_box_can_be_reached_at_no_cost(planar):
    env = started(planar=planar)
    arm, joints, size = env.arm, env.joints, len(env.centre)
    margin = 0.15 * (joints.highest - joints.lowest)
    for corner in np.ndindex(*[2] * size):
        goal = env.centre + 0.17 * (2 * np.array(corner) - 1)
        arm.place(joints.home)
        for _ in range(100):
            step = 0.5 * np.linalg.pinv(arm.jacobian[env.axes]) @ (goal - arm.tip[env.axes])
            arm.place((arm.position + step).clip(joints.lowest + margin, joints.highest - margin))
        assert arm.tip[env.axes] == pytest.approx(goal, abs=1e-4)


def test_the_planar_arm_stays_in_its_plane():
    env = started()
    for _ in range(50):
        env.step(env.action_space.sample())
        assert abs(env.arm.tip[1]) < 1e-12


def test_the_observation_holds_the_state_and_the_goal():
    env = started(TRACK, dt=0.002)
    results = [env.step([1, -1, 0.2, 0.1]) for _ in range(200)]
    (before, *_), (now, *_, info), arm = results[-2], results[-1], env.arm
    state = [*arm.position, *arm.velocity, 1, -1, 0.2, 0.1, *info["reference_error"]]
    assert now[:14] == pytest.approx(state, abs=1e-6)
    assert now[16:18] == pytest.approx(info["reference"])
    # The error's rate, the goal's velocity and its acceleration are true derivatives.
    rates = (now - before) / 0.002
    assert now[14:16] == pytest.approx(rates[12:14], abs=2e-3)
    assert now[18:22] == pytest.approx(rates[16:20], abs=2e-3)


def test_the_cost_is_the_distance_plus_what_nearing_a_limit_adds():
    env = started()
    _, reward, *_, info = env.step(STILL)
    assert -reward == info["distance"] == pytest.approx(np.linalg.norm(info["reference_error"]))
    env.arm.position[3], env.arm.velocity[[0, 3]] = -0.65 * 2.8973, (0.8 * 2.175, -1)
    _, reward, *_, info = env.step(STILL)
    speed = env.arm.velocity[0] / 2.175
    travel = -(env.arm.position[3] + 0.5 * env.arm.velocity[3]) / 2.8973
    assert -env.arm.position[3] / 2.8973 < 0.7 < travel
    assert -reward - info["distance"] == pytest.approx(0.3 * (speed - 0.5) + 0.3 * (travel - 0.7))


def test_effort_costs_the_squared_shares_of_the_torque_bounds():
    _, reward, *_, info = started().step([8.7, -4.35, 0, 0.12])
    assert -reward - info["distance"] == pytest.approx(0.0025 * (1 + 0.5**2 + 0.1**2))


def test_the_paths():
    angle = 2 * np.pi * 0.02 * np.arange(1, 251) / 5
    eight = np.stack([0.15 * np.sin(angle), 0.075 * np.sin(2 * angle)], axis=1)
    centre = np.array([0.47, 0.52])
    np.testing.assert_allclose(goals(250) - centre, eight, atol=1e-12)
    np.testing.assert_allclose(goals(250, path="flipped") - centre, eight * (1, -1), atol=1e-12)
    np.testing.assert_allclose(np.hypot(*(goals(250, path="circle") - centre).T), 0.075)
    spatial = goals(250, planar=False) - (0.47, 0, 0.52)
    np.testing.assert_allclose(spatial, np.insert(eight, 0, 0, axis=1), atol=1e-12)


@pytest.mark.parametrize("env_id", [REACH, TRACK])
def test_by_default_nothing_ends_an_episode(env_id):
    assert len(until_the_end(started(env_id), [-8.7, 8.7, 0, 0])) == 1000


@pytest.mark.parametrize(("env_id", "limit"), [(REACH, 0.5), (TRACK, 0.1)])
def test_failing_early_never_pays(env_id, limit):
    early, late = (
        until_the_end(started(env_id, terminate=True), [-torque, torque, 0, 0])
        for torque in (8.7, 0.3)
    )
    assert len(early) < len(late) < 500
    for *survived, last in (early, late):
        assert last[2] and max(step[4]["distance"] for step in survived) <= limit
        assert last[4]["distance"] > limit
        steps_left = gymnasium.spec(env_id).max_episode_steps - len(survived)
        assert -last[1] == pytest.approx(steps_left * (limit + 0.6 + 4 * 0.0025))
    assert sum(step[1] for step in early) < sum(step[1] for step in late)


def test_reaching_the_goal_ends_an_episode_without_failure():
    near = {"terminate": True, "goal_range": 0.05, "start_spread": 0}
    assert started(**near).step(STILL)[2:4] == (False, True)


@pytest.mark.parametrize("delay", [0.006, 0.02, 0.05])
def test_a_delay_shifts_the_motion_in_time(delay):
    late, prompt = started(action_delay=delay), started(dt=0.002)
    commands = np.random.default_rng(0).uniform(-1, 1, (10, 4))
    for command in commands:
        late.step(command)
    for command in commands.repeat(10, axis=0)[: 100 - round(delay / 0.002)]:
        prompt.step(command)
    assert late.arm.velocity == pytest.approx(prompt.arm.velocity, abs=1e-9)


def test_pushes_and_noise_have_their_sizes_and_repeat_with_the_seed():
    env = started(push_force=7, push_period=0.4, torque_noise=0.1)
    forces, noises = [], []
    for _ in range(400):
        last = env.step(STILL)[0]
        forces.append(env.arm.tip_force.copy())
        noises.append(env.arm.joint_disturbance.copy())
    pushing = [step >= 20 and step % 20 < 5 for step in range(400)]
    assert np.linalg.norm(forces, axis=1) == pytest.approx(7 * np.array(pushing))
    assert np.std(noises, axis=0) == pytest.approx(0.1 * env.action_space.high, rel=0.15)
    observation, _ = env.reset(seed=0)
    np.testing.assert_array_equal(observation, started().reset(seed=0)[0])
    np.testing.assert_array_equal([env.step(STILL)[0] for _ in range(400)][-1], last)


def outcomes(env_id, keywords):
    env = started(env_id, **keywords)
    action = env.action_space.high * (-1) ** np.arange(1, env.action_space.high.size + 1)
    return [env.step(action)[1:4] for _ in range(40)]


@pytest.mark.parametrize(("env_id", "field"), FIELDS)
def test_each_parameter_changes_the_episode(env_id, field):
    base = {"push_force": 5, "push_period": 0.3, "terminate": "distance" in field.name}
    base["terminate"] |= field.name == "charged_steps"
    special = {"path": "circle", "dt": 0.01, "physics_dt": 0.001, "failure_distance": 0.05}
    if isinstance(field.default, bool):
        changed = not field.default
    else:
        changed = special.get(field.name) or 2 * field.default + 0.2
    assert outcomes(env_id, base | {field.name: changed}) != outcomes(env_id, base)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"engine": "gazebo"}, "engine must be 'mujoco' or 'pybullet', not 'gazebo'"),
        ({"path": 8}, "path must be 'figure8', 'flipped' or 'circle'"),
        ({"payload": -1}, "payload must be zero or positive"),
        ({"torque_share": 1.5}, "torque_share must be at most 1"),
        ({"dt": 0.005}, "whole multiple of physics_dt"),
        ({"dt": 0.0001}, "whole multiple of physics_dt"),
    ],
)
def test_impossible_settings_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make(TRACK, **keywords)


@pytest.mark.parametrize("planar", [True, False])
def test_a_kick_moves_the_tip_along_x_within_the_speed_limits(planar):
    env = started(planar=planar)
    env.kick(-1)
    velocity = env.arm.jacobian @ env.arm.velocity
    assert velocity[0] < -0.3 and velocity[1:] == pytest.approx(0, abs=1e-9)
    assert not env.step(np.zeros(env.action_space.shape))[4]["limit_violation"]


def test_the_scene_shows_arm_goal_path_and_trail():
    env = started(TRACK)
    assert "trail" not in [line.name for line in env.scene().lines]
    infos = [env.step([0.2, 0, 0, 0])[4] for _ in range(150)]
    scene = env.scene()
    lines = {line.name: np.array(line.points) for line in scene.lines}
    np.testing.assert_allclose(lines["trail"], [info["state_of_interest"] for info in infos[-100:]])
    np.testing.assert_allclose(lines["arm"][-1], infos[-1]["state_of_interest"])
    np.testing.assert_allclose(lines["goal"][:4].mean(0), infos[-1]["reference"])
    assert np.ptp(lines["path"], axis=0) == pytest.approx([0.3, 0.15])
    low, high = np.transpose([scene.x_limits, scene.y_limits])
    assert all(((low <= points) & (points <= high)).all() for points in lines.values())
