import numpy as np
import pytest

from envs import scripted
from envs.making import make

TASKS = {
    "Push": (scripted.push, 0.015),
    "Slide": (scripted.slide, 0.05),
    "PickAndPlace": (scripted.pick_and_place, 0.005),
}


@pytest.mark.parametrize("seed", [10, 11, 12])
@pytest.mark.parametrize("task", TASKS)
def test_a_script_solves_the_task(task, seed):
    (solve, tolerance), operator = TASKS[task], scripted.Operator(make(f"lac/Panda{task}-v0"), seed)
    solve(operator)
    first, *_, last = infos = operator.infos
    assert first["distance"] >= 0.1 and last["distance"] < tolerance
    assert len(infos) < 1000 and not any(info["collision"] for info in infos)


@pytest.mark.parametrize(
    ("mass", "force", "held"), [(0.127, 40, True), (0.127, 0.5, False), (3, 9, False)]
)
def test_only_a_firm_enough_grip_lifts_the_cube(mass, force, held, monkeypatch):
    monkeypatch.setattr(scripted, "SHUT", (0.0, force))
    env = make("lac/PandaPickAndPlace-v0", object_mass=mass, torque_share=1)
    scripted.pick_and_place(operator := scripted.Operator(env, 0))
    assert env.goal[2] > 0.6 and (operator.object[2] > 0.6) == held


@pytest.mark.parametrize("friction", [0.1, 0.2])
def test_the_puck_slides_as_far_as_coulomb_says_in_any_direction(friction):
    env = make("lac/PandaSlide-v0", object_friction=friction)
    env.reset(seed=0)
    start, env.arm.data.qvel[-6:-4] = env.object_pose[:2].copy(), (0.6, 0.3)
    for _ in range(50):
        env.step(np.zeros(7))
    expected = np.array([0.6, 0.3]) * np.hypot(0.6, 0.3) / (2 * friction * 9.81)
    np.testing.assert_allclose(env.object_pose[:2] - start, expected, rtol=0.05)


def test_the_cost_follows_the_object_and_not_the_tip():
    env = make("lac/PandaPush-v0", reach_weight=0, effort_weight=0, speed_weight=0, range_weight=0)
    distance = env.reset(seed=0)[1]["distance"]
    rewards = [env.step([3, 0, 0, 0, 0, 0, 0])[1] for _ in range(20)]
    assert rewards == pytest.approx([-distance] * 20, abs=1e-4)
    env = make("lac/PandaPush-v0")
    env.reset(seed=0)
    env.object_pose[:3] = env.goal
    assert env.step(np.zeros(7))[1] == pytest.approx(0, abs=1e-3)


def test_the_table_stops_the_arm_at_a_price():
    env = make("lac/PandaPush-v0", collision_cost=2)
    operator = scripted.Operator(env, 0)
    operator.move(np.array([0.45, 0.25, 0.39]), 2)
    assert operator.infos[-1]["collision"] and env.arm.tip[2] > 0.415
    assert 2 < -env.step(env.arm.torque.copy())[1] < 3
