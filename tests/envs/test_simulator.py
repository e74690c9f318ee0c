import numpy as np
import pytest

from lac_envs.simulator import UnstableSimulationError, mujoco, simulate

# The positions are 0–6, 7, 8–11 and 12, and the speeds 0–5, 6, 7–9 and 10.
CHAIN = """
<mujoco><worldbody>
  <body><freejoint name="base"/><geom size="0.1"/>
    <body pos="0 0 1"><joint name="elbow"/><geom size="0.1"/>
      <body pos="0 0 1"><joint name="wrist" type="ball"/><geom size="0.1"/>
        <body pos="0 0 1"><joint/><geom size="0.1"/></body>
      </body>
    </body>
  </body>
</worldbody></mujoco>
"""


@pytest.mark.parametrize(
    ("array", "index", "culprit"),
    [
        ("qpos", 6, "position of joint 'base'"),
        ("qpos", 7, "position of joint 'elbow'"),
        ("qpos", 11, "position of joint 'wrist'"),
        ("qpos", 12, "position of joint 3"),
        ("qvel", 6, "velocity of joint 'elbow'"),
        ("qvel", 7, "velocity of joint 'wrist'"),
    ],
)
def test_a_blow_up_names_its_joint_behind_a_free_one(array, index, culprit):
    model = mujoco.MjModel.from_xml_string(CHAIN)
    data = mujoco.MjData(model)
    getattr(data, array)[index] = np.nan
    with pytest.raises(UnstableSimulationError, match=culprit):
        simulate(model, data, 1)
