"""A graph as straight-line Python: on floats for a few slots, on arrays for many.

Both do the same operations in the same order, so a slot's results do not depend on the batch.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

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


def _on_floats(function: Callable[..., Any]) -> Callable[..., float]:
    return lambda *arguments: float(function(*arguments))


# Only what is exact may bypass NumPy: `math` can round a sine differently.
_FLOATS: dict[str, Any] = {name: _on_floats(rule) for name, rule in NUMPY.items()}
_FLOATS |= {
    "sqrt": math.sqrt,
    "absolute": abs,
    "minimum": lambda a, b: a if a < b or a != a else b,
    "maximum": lambda a, b: a if a > b or a != a else b,
    "where": lambda condition, a, b: a if condition else b,
    "logical_not": lambda condition: not condition,
}


class Program:
    """A `SlotFunction`. Programs of the same `source` differ in their `constants` alone."""

    def __init__(self, source: str, constants: Sequence[float]) -> None:
        self.source, self.constants = source, tuple(constants)
        self._run = _compiled(source, on_arrays=False)(*constants)

    @classmethod
    def of(cls, inputs: Sequence[Node], outputs: Sequence[Term]) -> "Program":
        constants: dict[str, str] = {}
        # Equal operations on equal arguments share one result.
        results: dict[tuple[str, ...], str] = {}

        def constant(value: float) -> str:
            return constants.setdefault(value.hex(), f"c{len(constants)}")

        def result(*instruction: str) -> str:
            return results.setdefault(instruction, f"r{len(results)}")

        names = {symbol: f"x{index}" for index, symbol in enumerate(inputs)}
        returned = walk(outputs, names, {name: partial(result, name) for name in NUMPY}, constant)
        lines = [
            f"def bind({', '.join(constants.values())}):",
            " def run(inputs):",
            f"  {', '.join(names.values())}, = inputs",
            *(f"  {line}" for line in _statements(results, returned)),
            " return run",
        ]
        return cls("\n".join(lines), [float.fromhex(value) for value in constants])

    def __call__(self, inputs: list[float]) -> Sequence[Any]:
        try:
            outputs: Sequence[Any] = self._run(inputs)
        except (ZeroDivisionError, ValueError):
            # Python raises where NumPy gives infinity or NaN.
            run = _compiled(self.source, on_arrays=True)(*self.constants)
            outputs = [np.ravel(output)[0] for output in run(np.array(inputs)[:, None])]
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.source, self.constants)


def _statements(results: dict[tuple[str, ...], str], returned: list[str]) -> list[str]:
    """A variable is reused once its value is dead, which keeps a batch within the CPU's cache."""
    last_use = {name: result for (_, *names), result in results.items() for name in names}
    variables: dict[str, str] = {}
    free: list[str] = []
    statements = []
    for (operation, *names), result in results.items():
        arguments = [variables.get(name, name) for name in names]
        for name in dict.fromkeys(names):
            if name in variables and last_use[name] == result and name not in returned:
                free.append(variables[name])
        variables[result] = free.pop() if free else result
        template = _OPERATORS.get(operation, f"{operation}({', '.join(arguments)})")
        statements.append(f"{variables[result]} = {template.format(*arguments)}")
    return [*statements, f"return {', '.join(variables.get(name, name) for name in returned)},"]


@lru_cache(maxsize=256)
def _compiled(source: str, on_arrays: bool) -> Any:
    # The source holds only names from the tables above: nothing that a user wrote.
    scope = dict(NUMPY if on_arrays else _FLOATS)
    exec(compile(source, "<model>", "exec"), scope)
    return scope["bind"]


class SlotFunctions:
    """One function a slot, applied to all slots at once where they are programs."""

    def __init__(self, functions: Sequence[SlotFunction], width: int) -> None:
        self.functions, self._width = functions, width
        self._groups: list[tuple[Any, Callable[[Float64], Sequence[Any]]]] = []
        programs = [function for function in functions if isinstance(function, Program)]
        if len(programs) == len(functions) > FEW_SLOTS:
            slots_by_source: dict[str, list[int]] = {}
            for slot, program in enumerate(programs):
                slots_by_source.setdefault(program.source, []).append(slot)
            for source, slots in slots_by_source.items():
                table = np.array([programs[slot].constants for slot in slots]).T.copy()
                constants = [np.array(row[0]) if (row == row[0]).all() else row for row in table]
                index = slice(None) if len(slots) == len(programs) else np.array(slots)
                self._groups.append((index, _compiled(source, on_arrays=True)(*constants)))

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
        rows = []
        for slot, column in enumerate(inputs.T.tolist()):
            try:
                rows.append(self.functions[slot](column))
            except Exception as error:
                if errors is not None:
                    errors.setdefault(slot, error)
                rows.append([math.nan] * self._width)
        return np.array(rows, dtype=np.float64).T

    def __reduce__(self) -> tuple[Any, ...]:
        return SlotFunctions, (self.functions, self._width)
