"""Which behaviour each built-in id stands for.

Raise an environment's revision whenever its episodes, spaces or defaults change: runs of different
revisions are runs of different plants. tests/envs/test_revisions.py enforces this.
"""

REVISIONS: dict[str, int] = {
    "lac/CartPole-v0": 1,
    "lac/GRN-v0": 1,
    "lac/CompGRN-v0": 1,
    "lac/FetchReach-v0": 1,
    "lac/PandaReach-v0": 1,
    "lac/PandaTrack-v0": 1,
    "lac/CartPoleTracking-v0": 1,
    "lac/Ex3EKF-v0": 1,
    "lac/RoaPendulum-v0": 1,
    "lac/RoaPathTracking-v0": 1,
    "lac/RoaCartPole-v0": 1,
    "lac/RoaPvtol-v0": 1,
    "lac/RoaQuadrotor-v0": 1,
    "lac/Ant-v0": 1,
    "lac/HalfCheetah-v0": 1,
    "lac/Hopper-v0": 1,
    "lac/Humanoid-v0": 1,
    "lac/Swimmer-v0": 1,
    "lac/Walker2d-v0": 1,
    "lac/Minitaur-v0": 1,
    "lac/QuadHover-v0": 1,
    "lac/QuadTracking-v0": 1,
    "lac/QuadWaypoints-v0": 1,
    "lac/PandaPush-v0": 1,
    "lac/PandaSlide-v0": 1,
    "lac/PandaPickAndPlace-v0": 1,
}
