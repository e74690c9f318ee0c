"""The Panda's model and torque interface."""

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401
from lac_envs.mujoco.panda.arm import Arm
from lac_envs.mujoco.panda.model import Joints, compiled
from lac_envs.mujoco.panda.settings import Robot
from lac_envs.simulator import UnstableSimulationError, mujoco

# The check values were computed from MuJoCo Menagerie's Panda (Apache-2.0), with g = 9.81.
POSES = {
    "ready": np.pi / 4 * np.array([0, -1, 0, -3, 0, 2, 1]),
    "rest": np.pi / 4 * np.array([0, 0, 0, -2, 0, 2, 1]),
    "A": np.array([0.5, 0.3, -0.4, -1.8, 0.6, 2.0, -0.7]),
    "B": np.array([-1.2, 1.0, 0.8, -0.9, -1.5, 1.1, 2.0]),
}
TIPS = {
    ("ready", False): (0.306891, 0, 0.590282),
    ("ready", True): (0.306891, 0, 0.486882),
    ("rest", False): (0.5545, 0, 0.6245),
    ("A", False): (0.617299, 0.113551, 0.391464),
    ("A", True): (0.612331, 0.155784, 0.297213),
    ("B", False): (0.414461, -0.610083, 0.380298),
}
GRAVITY = {
    ("ready", False): (0, -1.771376, -0.644, 18.573590, 0.633846, 1.693685, 0),
    ("ready", True): (0, -3.987816, -0.644, 22.021021, 0.633846, 2.278165, 0),
    ("rest", False): (0, -25.265246, 0, 18.573590, 0.633846, 1.693685, 0),
    ("rest", True): (0, -29.327763, 0, 22.021021, 0.633846, 2.278165, 0),
    ("A", False): (0, -32.548983, -2.798253, 18.818763, 0.490437, 1.433684, -0.023315),
    ("A", True): (0, -36.983007, -3.218505, 22.202927, 0.697956, 1.909731, -0.012833),
    ("B", False): (0, -44.972070, 10.505116, 14.698644, -0.500268, 0.580528, 0.030655),
    ("B", True): (0, -50.266283, 11.400188, 17.085895, -1.350682, 0.494712, -0.015307),
}
INERTIA = {
    "ready": (0.461178, 1.444959, 0.878925, 0.788736, 0.027855, 0.032557, 0.004910),
    "A": (1.693991, 2.085857, 1.207346, 0.813386, 0.022814, 0.032470, 0.004910),
}


def placed(pose, **robot):
    arm = Arm(compiled(Robot(planar=False, **robot)))
    arm.place(POSES[pose])
    mujoco.mj_forward(arm.model, arm.data)
    return arm


def started(**keywords):
    env = gymnasium.make("lac/PandaReach-v0", **keywords).unwrapped
    env.reset(seed=0)
    return env


def tip_travel(steps=25, **keywords):
    """How far the tip moves under zero action."""
    env = started(**keywords)
    start = env.arm.tip.copy()
    for _ in range(steps):
        env.step(np.zeros(env.action_space.shape))
    return env.arm.tip - start


@pytest.mark.parametrize(("pose", "hand"), TIPS)
def test_kinematics(pose, hand):
    assert placed(pose, hand=hand).tip == pytest.approx(TIPS[pose, hand], abs=1e-6)


@pytest.mark.parametrize(("pose", "hand"), GRAVITY)
def test_gravity_torques(pose, hand):
    assert placed(pose, hand=hand).data.qfrc_bias == pytest.approx(GRAVITY[pose, hand], abs=1e-6)


@pytest.mark.parametrize("scale", [1.0, 1.5])
@pytest.mark.parametrize("pose", INERTIA)
def test_inertias(pose, scale):
    arm = placed(pose, link_mass_scale=scale)
    mass = np.zeros((7, 7))
    for unit, row in zip(np.eye(7), mass, strict=True):
        mujoco.mj_mulM(arm.model, arm.data, row, unit)
    assert (np.diag(mass) - 0.1) / scale == pytest.approx(INERTIA[pose], abs=1e-6)


def test_limits():
    joints = Joints.of(placed("ready").model)
    assert joints.lowest.tolist() == [-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973]
    assert joints.highest.tolist() == [2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]
    assert joints.max_speed.tolist() == [2.175] * 4 + [2.61] * 3
    assert joints.max_torque.tolist() == [87] * 4 + [12] * 3
    assert started().action_space.high == pytest.approx([8.7, 8.7, 1.2, 1.2])


def test_a_joint_receives_the_command_whatever_its_state():
    env = started(planar=False, gravity_compensation=False)
    command = env.action_space.high * np.linspace(-1, 1, 7, dtype=np.float32)
    for _ in range(5):
        env.step(command)
        assert env.arm.data.qfrc_actuator == pytest.approx(command, abs=1e-12)
    assert np.abs(env.arm.velocity).max() > 1


def test_torque_ramps_at_the_rate_limit_and_stops_at_the_command():
    arm = placed("ready", gravity_compensation=False)
    command, applied = np.array([87.0, -87, 5, 0.3, 12, -12, 0]), []
    for _ in range(50):
        arm.advance(command, 1)
        applied.append(arm.data.qfrc_actuator.copy())
    ramp = 1000 * 0.002 * np.arange(1, 51)[:, None]
    np.testing.assert_allclose(applied, command.clip(-ramp, ramp), atol=1e-9)

    at_once = placed("ready", gravity_compensation=False)
    at_once.advance(command, 50)
    np.testing.assert_allclose(at_once.velocity, arm.velocity, atol=1e-9)


def test_command_and_compensation_together_respect_the_torque_limit():
    arm = placed("rest")
    arm.torque[:] = command = np.array([0.0, -87, 0, 87, 0, 12, 0])
    arm.advance(command, 1)
    assert arm.data.qfrc_actuator[[1, 3, 5]].tolist() == [-87, 87, 12]


@pytest.mark.parametrize("keywords", [{}, {"planar": False}, {"planar": False, "hand": True}])
def test_zero_action_holds_the_pose_only_with_gravity_compensation(keywords):
    assert np.abs(tip_travel(500, **keywords)).max() < 1e-9
    assert tip_travel(gravity_compensation=False, **keywords)[2] < -0.2


@pytest.mark.parametrize("keywords", [{"payload": 0.5}, {"link_mass_scale": 1.1, "hand": True}])
def test_the_compensation_does_not_know_of_added_mass(keywords):
    arm = placed("A", **keywords)
    assert arm.data.qfrc_gravcomp == pytest.approx(GRAVITY["A", "hand" in keywords], abs=1e-6)
    assert tip_travel(**keywords)[2] < -0.02


def test_a_payload_weighs_on_the_tip():
    arm = placed("A", payload=2.0)
    extra = arm.data.qfrc_bias - GRAVITY["A", False]
    assert extra == pytest.approx(2 * 9.81 * arm.jacobian[2], abs=1e-6)


def test_a_finer_physics_step_changes_little():
    travel = tip_travel(payload=0.5)
    assert 0 < np.abs(tip_travel(payload=0.5, physics_dt=0.0005) - travel).max() < 1e-3


def test_both_kinds_of_limit_violation_are_flagged_and_counted():
    env = started()
    infos = [env.step([0, 8.7, 0, 0])[4] for _ in range(15)]
    flags = [info["limit_violation"] for info in infos]
    assert not flags[0] and flags[-1] and env.arm.velocity[1] > 2.175
    assert infos[-1]["limit_violations"] == sum(flags)

    assert env.reset(seed=0)[1]["limit_violations"] == 0
    while not env.step([0, 0, 0, 1.0])[4]["limit_violation"]:
        assert env.arm.position[3] <= 2.8973
    assert env.arm.position[3] > 2.8973
    assert (np.abs(env.arm.velocity) < 2).all()


def test_a_nan_action_is_refused():
    with pytest.raises(UnstableSimulationError, match="NaN"):
        started().step([0, np.nan, 0, 0])
