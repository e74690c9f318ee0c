"""MuJoCo and PyBullet move the arm alike."""

import gymnasium
import numpy as np
import pytest

import lac_envs  # noqa: F401

pytest.importorskip("lac_envs.mujoco.panda.bullet", exc_type=ImportError)


def motion(engine, **keywords):
    """Joint angles over a second of random torques, and the arm at its end."""
    env = gymnasium.make("lac/PandaReach-v0", engine=engine, **keywords).unwrapped
    env.reset(seed=1)
    env.action_space.seed(1)
    angles = []
    for _ in range(50):
        env.step(env.action_space.sample())
        angles.append(env.arm.position.copy())
    return np.array(angles), env.arm


@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"hand": True},
        {"payload": 0.1},
        {"link_mass_scale": 1.02},
        {"damping": 2.0},
        {"push_force": 5.0, "push_period": 0.3},
        {"torque_noise": 0.3, "action_delay": 0.03},
    ],
    ids=str,
)
def test_the_same_torques_give_the_same_motion(planar, change):
    (expected, _), (angles, arm) = (
        motion(engine, planar=planar, **change) for engine in ("mujoco", "pybullet")
    )
    gap = np.abs(angles - expected).max()
    assert 1e-6 < gap < 3e-3
    assert np.ptp(expected, axis=0).max() > 0.2
    assert arm.world.tip_position() == pytest.approx(arm.tip, abs=1e-6)
    if change:
        assert np.abs(motion("pybullet", planar=planar)[0] - expected).max() > 5 * gap


def test_dry_friction_acts_alike():
    """MuJoCo's is a soft constraint and PyBullet's a hard one, so they agree less closely."""
    angles, expected = (motion(engine, friction=0.3)[0] for engine in ("pybullet", "mujoco"))
    assert np.abs(angles - expected).max() < 0.01
    assert np.abs(motion("pybullet")[0] - expected).max() > 0.05


def test_without_compensation_the_arm_falls_alike_and_meets_its_stops():
    (angles, arm), (expected, _) = (
        motion(engine, gravity_compensation=False) for engine in ("pybullet", "mujoco")
    )
    assert np.abs(angles - expected)[:10].max() < 3e-3
    assert angles[:, 0].max() == pytest.approx(arm.model.jnt_range[0, 1], abs=0.05)


def test_arms_that_share_a_client_do_not_disturb_each_other():
    alone, arm = motion("pybullet", friction=0.1)
    first, second = (
        gymnasium.make("lac/PandaReach-v0", engine="pybullet", friction=0.1).unwrapped for _ in "12"
    )
    assert first.arm.world is second.arm.world is arm.world
    first.reset(seed=1)
    first.action_space.seed(1)
    second.reset(seed=2)
    for expected in alone:
        second.step(second.action_space.high)
        first.step(first.action_space.sample())
        np.testing.assert_array_equal(first.arm.position, expected)
