"""Which members of a group are still training."""

import numpy as np

from lac_core.plants.batch import Fault


class ActiveMembers:
    """A member that leaves keeps its place in the tensors, where it cannot touch the others."""

    def __init__(self, members: int) -> None:
        self.active = np.ones(members, np.bool_)
        #: Failures that have not been reported yet.
        self.faults: dict[int, Fault] = {}

    def present(self) -> list[int]:
        members: list[int] = np.flatnonzero(self.active).tolist()
        return members

    def leave(self, member: int) -> None:
        self.active[member] = False

    def fail(self, member: int, when: str, fault: Fault) -> None:
        if self.active[member]:
            self.faults[member] = fault._replace(cause=f"{when}, {fault.cause}")
            self.leave(member)
