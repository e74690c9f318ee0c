"""Notice when MuJoCo diverges. It then restarts from the model's rest pose, and raises nothing."""

import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

_ATTRIBUTES_DEEP = 4
#: MuJoCo's warnings of a blow-up, since the last look.
_warnings: list[str] = []


def arm(plant: object) -> None:
    """Call after each reset."""
    if mujoco := sys.modules.get("mujoco"):
        _listen(mujoco)
        # MuJoCo gives a warning only while its count is zero, which a reset need not restore.
        for data in _simulations(plant, mujoco.MjData, _ATTRIBUTES_DEEP):
            data.warning.number[:] = 0
    _warnings.clear()


def has_blown_up() -> bool:
    found = bool(_warnings)
    _warnings.clear()
    return found


@cache
def _listen(mujoco: Any) -> None:
    earlier = mujoco.get_mju_user_warning()

    def warned(text: str) -> None:
        if "The simulation is unstable" in text and "in CTRL" not in text:
            _warnings.append(text)
        elif earlier:
            earlier(text)
        else:
            print(f"MuJoCo: {text}", file=sys.stderr)

    mujoco.set_mju_user_warning(warned)


def _simulations(owner: object, kind: type, depth: int) -> Iterator[Any]:
    if isinstance(owner, kind):
        yield owner
    elif depth and not isinstance(owner, type(sys)):
        for value in list(getattr(owner, "__dict__", {}).values()):
            yield from _simulations(value, kind, depth - 1)
