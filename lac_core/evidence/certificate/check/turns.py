"""Proves from its structure that the loop repeats every 2π in a state."""

import math
from fractions import Fraction
from typing import Any

from lac_core.evidence.certificate.check.step import Tape

_STILL = Fraction(0)


def repeats(tape: Tape, state: int) -> bool:
    """Whether a turn more in this state is a turn more in its next value, and nothing else."""
    # By how many turns each line then moves, or None if that is not known.
    turns: list[Fraction | None] = []
    for operation, *arguments in tape.lines:
        if operation == "input":
            turns.append(Fraction(arguments[0] == state))
        elif operation in ("constant", "action"):
            # The action stays as long as the observation does, which is checked below.
            turns.append(_STILL)
        else:
            constants = [_constant(tape.lines[line]) for line in arguments]
            turns.append(_turns(operation, [turns[line] for line in arguments], constants))
    return all(turns[line] == 0 for line in (*tape.observation, tape.failed)) and all(
        turns[line] == int(index == state) for index, line in enumerate(tape.next_state)
    )


def _constant(line: tuple[Any, ...]) -> Fraction | None:
    return Fraction(line[1]) if line[0] == "constant" and math.isfinite(line[1]) else None


def _turns(operation: str, turns: list[Any], constants: list[Fraction | None]) -> Any:
    if None in turns:
        return None
    if not any(turns):
        return _STILL
    match operation, turns, constants:
        case "add", [a, b], _:
            return a + b
        case "subtract", [a, b], _:
            return a - b
        case "negative", [a], _:
            return -a
        case ("multiply", [a, _], [_, Fraction() as k]) | (
            "multiply",
            [_, a],
            [Fraction() as k, _],
        ):
            return a * k
        case "divide", [a, _], [_, Fraction() as k] if k:
            return a / k
        case "sin" | "cos", [a], _ if a.is_integer():
            return _STILL
        case "tan", [a], _ if (2 * a).is_integer():
            return _STILL
        case ("minimum" | "maximum", [a, b], _) | ("where", [0, a, b], _) if a == b:
            return a
        case "less" | "less_equal" | "equal", [a, b], _ if a == b:
            return _STILL
    return None
