"""Scripted solutions of the Panda's tasks with objects. They act through `step` alone."""

import numpy as np

from lac_envs.mujoco.panda import table
from lac_envs.simulator import mujoco

STIFFNESS, DAMPING, GRAVITY = 400.0, 40.0, 9.81
UP = np.array([0.0, 0.0, 1.0])
#: The flange's frame when it points down and the fingers open along y.
DOWN = np.array([[1, -1, 0], [-1, -1, 0], [0, 0, -np.sqrt(2)]]) / np.sqrt(2)
#: The puck leaves this much faster than the flange meets it.
REBOUND = 1.17
OPEN, SHUT = (0.08, 40.0), (0.0, 40.0)


class Operator:
    """Moves the tip along straight lines, by inverse dynamics."""

    def __init__(self, env, seed):
        self.env, self.arm = env, env.arm
        self.infos = [env.reset(seed=seed)[1]]
        self.grip = OPEN if env.plant.hand else ()

    @property
    def object(self):
        return self.env.object_pose[:3].copy()

    def seek(self, place, velocity=0.0, acceleration=0.0):
        arm, model = self.arm, self.arm.model
        data = mujoco.MjData(model)
        data.qpos[:], data.qvel[:] = arm.data.qpos, arm.data.qvel
        mujoco.mj_forward(model, data)
        tip, (jacobian, turning) = model.body("tip").id, np.zeros((2, 6, model.nv))
        mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], tip)
        mujoco.mj_jacDot(model, data, turning[:3], turning[3:], arm.tip, tip)
        mujoco.mj_fullM(model, data, mass := np.zeros((model.nv, model.nv)))
        frame = data.body("link7").xmat.reshape(3, 3)
        error = np.concatenate([place - arm.tip, np.cross(frame.T, DOWN.T).sum(0) / 2])
        wanted = STIFFNESS * error - (DAMPING * jacobian + turning) @ data.qvel
        wanted[:3] += DAMPING * velocity + acceleration
        calm = -DAMPING * arm.velocity / 4
        joints = calm + np.linalg.pinv(jacobian[:, :7]) @ (wanted - jacobian[:, :7] @ calm)
        bias = data.qfrc_bias - data.qfrc_gravcomp - data.qfrc_damper
        torque = mass[:7, :7] @ joints + bias[:7]
        *_, failed, _, info = self.env.step([*torque, *self.grip])
        assert not failed
        self.infos.append(info)

    def move(self, end, seconds):
        start = self.arm.tip.copy()
        way, rate = end - start, np.pi / seconds
        for angle in rate * np.arange(0, seconds, self.env.dt):
            swing = np.array([1 - np.cos(angle), rate * np.sin(angle), rate**2 * np.cos(angle)]) / 2
            self.seek(start + swing[0] * way, swing[1] * way, swing[2] * way)
        self.wait(end, 0.2)

    def wait(self, place, seconds):
        for _ in range(round(seconds / self.env.dt)):
            self.seek(place)

    def come_down_on(self, place):
        self.move(self.arm.tip * (1, 1, 0) + max(self.arm.tip[2], 0.53) * UP, 0.4)
        self.move(place * (1, 1, 0) + 0.53 * UP, 1.2)
        self.move(place, 0.7)


def pick_and_place(operator):
    operator.come_down_on(place := operator.object)
    operator.grip = SHUT
    operator.wait(place, 0.5)
    operator.move(place + 0.04 * UP, 0.5)
    operator.move(operator.env.goal + 0.003 * UP, 1.5)


def push(operator):
    """Along one of the cube's own axes at a time, since a round tool would slip off a corner."""
    reach = table.CUBE_SIDE / 2 + table.FLANGE_RADIUS
    for _ in range(5):
        axes = operator.arm.data.body("object").xmat.reshape(3, 3).T[:2]
        errand = axes @ (operator.env.goal - operator.object)
        if np.abs(errand).max() < 0.01:
            return
        length = errand[axis := np.argmax(np.abs(errand))]
        along, start = np.sign(length) * axes[axis], operator.object - 0.015 * UP
        operator.come_down_on(start - (reach + 0.015) * along)
        operator.move(start + (abs(length) - reach) * along, 0.6 + 3 * abs(length))
        operator.move(operator.arm.tip - 0.015 * along, 0.2)


def slide(operator):
    """Speed up behind the puck, give it the speed that coasts to the goal, and brake."""
    env, run_up = operator.env, 0.14
    distance = np.linalg.norm(env.goal - operator.object)
    along = (env.goal - operator.object) / distance
    speed = np.sqrt(2 * env.plant.object_friction * GRAVITY * (distance - 0.02)) / REBOUND
    start = operator.object - (table.PUCK_RADIUS + table.FLANGE_RADIUS + run_up) * along
    operator.come_down_on(start := start - 0.003 * UP)
    rate = speed / run_up
    for angle in rate * np.arange(0, np.pi / rate, env.dt):
        swing = np.array([1 - np.cos(angle), rate * np.sin(angle), rate**2 * np.cos(angle)])
        travel = run_up * swing[:, None] * along
        operator.seek(start + travel[0], travel[1], travel[2])
    operator.wait(operator.arm.tip.copy(), 1.5)
