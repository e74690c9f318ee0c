"""A graph as straight-line Python: on floats for a few slots, on arrays for many.

Both do the same operations in the same order, so a slot's results do not depend on the batch.
"""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from lac_envs.conventions import Float64
from lac_envs.modelling.graph import NUMPY, Node, Term, walk

#: Up to here a loop over floats is faster than NumPy, whose every call costs as much as 20 sums.
FEW_SLOTS = 12
#: One slot's inputs to its outputs.
SlotFunction = Callable[[list[float]], Sequence[Any]]

_OPERATORS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "square": "{0} * {0}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "logical_and": "{} & {}",
    "logical_or": "{} | {}",
}
# Only what is exact may bypass NumPy: `math` can round a sine differently.
_ON_FLOATS = {
    "sqrt": "math.sqrt({})",
    "absolute": "abs({})",
    "minimum": "{0} if {0} < {1} or {0} != {0} else {1}",
    "maximum": "{0} if {0} > {1} or {0} != {0} else {1}",
    "where": "{1} if {0} else {2}",
    "logical_not": "not {}",
    "float32": "single.unpack(single.pack({}))[0]",
}


class Listing(NamedTuple):
    """The inputs are named x0, x1…, the constants c0…, and the instructions' results r0…"""

    inputs: int
    constants: int
    #: Each is an operation, and then the names of its arguments.
    instructions: tuple[tuple[str, ...], ...]
    outputs: tuple[str, ...]


class Program:
    """A `SlotFunction`. Programs of the same `listing` differ in their `constants` alone."""

    def __init__(self, listing: Listing, constants: Sequence[float]) -> None:
        self.listing, self.constants = listing, tuple(constants)
        self._run = _compiled(listing, on_arrays=False)(*constants)

    @classmethod
    def of(cls, inputs: Sequence[Node], outputs: Sequence[Term]) -> Program:
        constants: dict[str, str] = {}
        # Equal operations on equal arguments share one result.
        results: dict[tuple[str, ...], str] = {}

        def constant(value: float) -> str:
            return constants.setdefault(value.hex(), f"c{len(constants)}")

        def result(*instruction: str) -> str:
            return results.setdefault(instruction, f"r{len(results)}")

        names = {symbol: f"x{index}" for index, symbol in enumerate(inputs)}
        returned = walk(outputs, names, {name: partial(result, name) for name in NUMPY}, constant)
        listing = Listing(len(inputs), len(constants), tuple(results), tuple(returned))
        return cls(listing, [float.fromhex(value) for value in constants])

    def __call__(self, inputs: list[float]) -> Sequence[Any]:
        try:
            outputs: Sequence[Any] = self._run(inputs)
        except ArithmeticError, ValueError:
            # Python raises where NumPy gives infinity or NaN.
            columns = list(np.array(inputs)[:, None])
            outputs = [np.ravel(output)[0] for output in self.on_arrays()(columns)]
        return outputs

    def on_arrays(self) -> Callable[[Sequence[Any]], Sequence[Any]]:
        """The same function, of arrays that broadcast. A constant output stays one number."""
        bind = _compiled(self.listing, on_arrays=True)
        run: Callable[[Sequence[Any]], Sequence[Any]] = bind(*map(np.array, self.constants))
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.listing, self.constants)


def _expression(operation: str, arguments: list[str], on_arrays: bool) -> str:
    if operation in _OPERATORS:
        return _OPERATORS[operation].format(*arguments)
    if operation in _ON_FLOATS and not on_arrays:
        return _ON_FLOATS[operation].format(*arguments)
    call = f"{operation}({', '.join(arguments)})"
    return call if on_arrays else f"float({call})"


def _statements(listing: Listing, on_arrays: bool) -> Iterator[str]:
    """A variable is reused once its value is dead, which keeps a batch within the CPU's cache."""
    numbered = list(enumerate(listing.instructions))
    last_use = {name: index for index, (_, *names) in numbered for name in names}
    variables: dict[str, str] = {}
    free: list[str] = []
    yield f"{', '.join(f'x{index}' for index in range(listing.inputs))}, = inputs"
    for index, (operation, *names) in numbered:
        expression = _expression(operation, [variables.get(n, n) for n in names], on_arrays)
        for name in dict.fromkeys(names):
            if name in variables and last_use[name] == index and name not in listing.outputs:
                free.append(variables[name])
        variable = variables[f"r{index}"] = free.pop() if free else f"r{index}"
        yield f"{variable} = {expression}"
    yield f"return {', '.join(variables.get(name, name) for name in listing.outputs)},"


@lru_cache(maxsize=256)
def _compiled(listing: Listing, on_arrays: bool) -> Any:
    """From the constants to a function. Its source holds no word that a user wrote."""
    lines = [
        f"def bind({', '.join(f'c{index}' for index in range(listing.constants))}):",
        "    def run(inputs):",
        *(f"        {statement}" for statement in _statements(listing, on_arrays)),
        "    return run",
    ]
    scope: dict[str, Any] = {**NUMPY, "math": math, "single": struct.Struct("<f")}
    exec(compile("\n".join(lines), "<model>", "exec"), scope)
    return scope["bind"]


class SlotFunctions:
    """One function a slot, applied to all slots at once where they are programs."""

    def __init__(self, functions: Sequence[SlotFunction], width: int) -> None:
        self.functions, self._width = functions, width
        self._groups: list[tuple[Any, Callable[[Float64], Sequence[Any]]]] = []
        programs = [function for function in functions if isinstance(function, Program)]
        if len(programs) == len(functions) > FEW_SLOTS:
            slots_by_listing: dict[Listing, list[int]] = {}
            for slot, program in enumerate(programs):
                slots_by_listing.setdefault(program.listing, []).append(slot)
            for listing, slots in slots_by_listing.items():
                table = np.array([programs[slot].constants for slot in slots]).T.copy()
                constants = [np.array(row[0]) if (row == row[0]).all() else row for row in table]
                index = slice(None) if len(slots) == len(programs) else np.array(slots)
                self._groups.append((index, _compiled(listing, on_arrays=True)(*constants)))

    def __call__(self, inputs: Float64, errors: dict[int, Exception] | None = None) -> Float64:
        """Both are [entry, slot]. A slot that raises gives NaN, and is listed in `errors`."""
        if not self._groups:
            return self._one_by_one(inputs, errors)
        outputs = np.empty((self._width, inputs.shape[1]))
        for slots, run in self._groups:
            for entry, values in enumerate(run(np.ascontiguousarray(inputs[:, slots]))):
                outputs[entry, slots] = values
        return outputs

    def _one_by_one(self, inputs: Float64, errors: dict[int, Exception] | None) -> Float64:
        values: list[Any] = []
        for slot, column in enumerate(inputs.T.tolist()):
            try:
                values += self.functions[slot](column)
            except Exception as error:
                if errors is not None:
                    errors.setdefault(slot, error)
                values += [math.nan] * self._width
        return np.fromiter(values, np.float64, len(values)).reshape(-1, self._width).T

    def __reduce__(self) -> tuple[Any, ...]:
        return SlotFunctions, (self.functions, self._width)
