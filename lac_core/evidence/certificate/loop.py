"""The closed loop that a theorem is about."""

from dataclasses import dataclass

from lac_core.networks.layers import Network
from lac_envs.conventions import Float64
from lac_envs.modelling.autonomous import AutonomousGraph


@dataclass(frozen=True, eq=False)
class Loop:
    """x⁺ = `graph.next_state`, under the action that `network` gives for `graph.observation`.

    Every stored number stands for itself exactly, and every operation is exact. A step fails if x⁺
    is outside the `limits`, or `graph.failed` is not 0.
    """

    graph: AutonomousGraph
    network: Network
    #: [low and high, state]. They may be infinite.
    limits: Float64
    #: [low and high, parameter]: the interval of each of `graph.parameters`.
    uncertain: Float64
    #: Which states are declared as angles.
    angles: tuple[bool, ...]

    @property
    def states(self) -> int:
        return len(self.graph.state)
