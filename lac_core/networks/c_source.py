"""A network as one C99 file, which allocates nothing and needs only <math.h>."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lac_core.errors import UsageError
from lac_core.networks import layers
from lac_core.networks.evaluate import at_target
from lac_core.networks.layers import Floats, Layer, Network, rule_for

#: A dense layer keeps up to this many sums at once, each in a variable of its own. A compiler
#: then holds them in registers, and no addition waits for the one before it.
_SUMS = 16

_FILE = """\
/* A controller exported by lac. It keeps no state, so any number of threads may call it.
 * Both arrays are in the plant's own units. Link with -lm.
 *
 * observation: float[{input_size}]
{inputs}
 *
 * action: float[{output_size}]
{outputs}
 */

#include <math.h>

void lac_policy(const float *observation, float *action);

{constants}

void lac_policy(const float *observation, float *action)
{{
{body}
}}
"""


def c_source(network: Network, inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """Defines `lac_policy`. Its opening comment says what the entries are, as listed here."""
    function = _Function()
    result = function.add_network(network, _Array("observation", len(inputs)))
    function.loop(len(outputs), f"action[i] = {result.entry};")
    return _FILE.format(
        input_size=len(inputs),
        inputs=_listing(inputs),
        output_size=len(outputs),
        outputs=_listing(outputs),
        constants="\n\n".join(function.constants),
        body=textwrap.indent("\n".join(function.lines), "    "),
    )


def _listing(entries: Sequence[str]) -> str:
    return "\n".join(f" * {index:5}  {_as_comment(text)}" for index, text in enumerate(entries))


def _as_comment(text: str) -> str:
    """One line of ASCII that can neither end a comment, open one, nor join the next line."""
    plain = text.encode("unicode_escape").decode()
    plain = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)
    return f"{plain}." if plain.rstrip().endswith("\\") else plain


class _Array(NamedTuple):
    name: str
    size: int

    @property
    def entry(self) -> str:
        """Inside a loop over i. As in NumPy, a single entry stands for all."""
        return f"{self.name}[i]" if self.size > 1 else f"{self.name}[0]"


class _Function:
    """Each layer writes an array of its own, on the stack."""

    def __init__(self) -> None:
        self.constants: list[str] = []
        self.lines: list[str] = []
        self._arrays = 0

    def add_network(self, network: Network, x: _Array) -> _Array:
        for layer in network:
            x = rule_for(layer, _RULES, "C")(self, layer, x)
        return x

    def branches(self, layer: layers.Branching, x: _Array) -> list[_Array]:
        return [self.add_network(branch, x) for branch in layer.branches]

    def constant(self, role: str, values: Floats) -> _Array:
        with np.errstate(over="ignore"):
            numbers = np.ravel(values).astype(np.float32)
        if not np.isfinite(numbers).all():
            raise UsageError(
                f"The policy's {role} are not all finite, so it cannot be written as C. "
                "It may have diverged: see `lac eval`."
            )
        array = _Array(f"{role}{len(self.constants)}", len(numbers))
        # NumPy prints the fewest digits that give the same float32 back.
        literals = [f"{number!s}f," for number in numbers]
        rows = [" ".join(literals[start : start + 6]) for start in range(0, len(literals), 6)]
        lines = "\n    ".join(rows)
        self.constants.append(
            f"static const float {array.name}[{array.size}] = {{\n    {lines}\n}};"
        )
        return array

    def declare(self, size: int, comment: str) -> _Array:
        self._arrays += 1
        array = _Array(f"x{self._arrays}", size)
        self.lines.append(f"float {array.name}[{size}]; /* {comment} */")
        return array

    def loop(self, count: int, statement: str) -> None:
        self.lines += [f"for (int i = 0; i < {count}; i++)", f"    {statement}"]

    def entrywise(self, comment: str, formula: str, *operands: _Array) -> _Array:
        """A new array, each entry of which is `formula` of the operands' entries: {0}, {1}, …"""
        y = self.declare(max(operand.size for operand in operands), comment)
        expression = formula.format(*(operand.entry for operand in operands))
        self.loop(y.size, f"{y.entry} = {expression};")
        return y


def _dense(function: _Function, layer: layers.Dense, x: _Array) -> _Array:
    y = function.declare(layer.outputs, "dense")
    biases = np.broadcast_to(layer.biases, (1, layer.outputs))[0]
    in_whole_groups = layer.outputs - layer.outputs % _SUMS
    for first, end in ((0, in_whole_groups), (in_whole_groups, layer.outputs)):
        if first < end:
            _dense_outputs(function, layer.weights[:, first:end], biases[first:end], x, y, first)
    return y


def _dense_outputs(
    function: _Function, weights: Floats, biases: Floats, x: _Array, y: _Array, first: int
) -> None:
    """Outputs from `first` on, a group at a time. Weights are stored in the order of their use."""
    width = min(_SUMS, len(biases))
    by_group = weights.reshape(x.size, -1, width).swapaxes(0, 1)
    w, b = function.constant("weights", by_group).name, function.constant("biases", biases).name
    sums = range(width)
    function.lines += [
        f"for (int j = 0; j < {len(biases)}; j += {width}) {{",
        f"    const float *w = {w} + j * {x.size};",
        *(f"    float s{k} = {b}[j + {k}];" for k in sums),
        f"    for (int i = 0; i < {x.size}; i++, w += {width}) {{",
        *(f"        s{k} += w[{k}] * {x.entry};" for k in sums),
        "    }",
        *(f"    {y.name}[j + {first + k}] = s{k};" for k in sums),
        "}",
    ]


def _normalise(function: _Function, layer: layers.Normalise, x: _Array) -> _Array:
    offset = function.constant("offsets", layer.offset)
    scale = function.constant("scales", layer.scale)
    return function.entrywise("normalise", "({0} - {1}) / {2}", x, offset, scale)


def _shift(function: _Function, layer: layers.Shift, x: _Array) -> _Array:
    return function.entrywise("shift", "{0} + {1}", x, function.constant("offsets", layer.offset))


def _stretch(function: _Function, layer: layers.Stretch, x: _Array) -> _Array:
    low = function.constant("limits", layer.low)
    half_range = function.constant("half_ranges", layer.half_range)
    return function.entrywise("stretch", "{1} + ({0} + 1.0f) * {2}", x, low, half_range)


def _clip(function: _Function, layer: layers.Clip, x: _Array) -> _Array:
    low, high = (function.constant("limits", edge) for edge in layer.float32_limits)
    return function.entrywise("clip", "{0} < {1} ? {1} : {0} > {2} ? {2} : {0}", x, low, high)


def _sum_of_squares(function: _Function, layer: layers.SumOfSquares, x: _Array) -> _Array:
    y = function.declare(1, "sum of squares")
    function.lines.append(f"{y.entry} = 0.0f;")
    function.loop(x.size, f"{y.entry} += {x.entry} * {x.entry};")
    return y


def _anchored(function: _Function, layer: layers.Anchored, x: _Array) -> _Array:
    inner = function.add_network(layer.inner, x)
    there = function.constant("values_at_target", at_target(layer, np.float64))
    return function.entrywise("zero at the target", "{0} - {1}", inner, there)


def _join(function: _Function, layer: layers.Join, x: _Array) -> _Array:
    parts = function.branches(layer, x)
    y, first = function.declare(sum(part.size for part in parts), "join"), 0
    for part in parts:
        function.loop(part.size, f"{y.name}[i + {first}] = {part.entry};")
        first += part.size
    return y


_Rule = Callable[[_Function, Any, _Array], _Array]


def _activation(name: str, formula: str) -> _Rule:
    return lambda function, layer, x: function.entrywise(name, formula, x)


def _combination(name: str, formula: str) -> _Rule:
    def rule(function: _Function, layer: layers.Branching, x: _Array) -> _Array:
        y, *others = function.branches(layer, x)
        for other in others:
            y = function.entrywise(name, formula, y, other)
        return y

    return rule


# Comparisons are written so that a NaN goes through, as it does in NumPy.
_RULES: dict[type[Layer], _Rule] = {
    layers.Dense: _dense,
    layers.Relu: _activation("ReLU", "{0} < 0.0f ? 0.0f : {0}"),
    # tanhf takes twice as long.
    layers.Tanh: _activation("tanh", "1.0f - 2.0f / (1.0f + expf(2.0f * {0}))"),
    layers.Silu: _activation("SiLU", "{0} / (1.0f + expf(-{0}))"),
    layers.Normalise: _normalise,
    layers.Shift: _shift,
    layers.Stretch: _stretch,
    layers.Clip: _clip,
    layers.SumOfSquares: _sum_of_squares,
    layers.Anchored: _anchored,
    layers.Sum: _combination("sum", "{0} + {1}"),
    layers.Largest: _combination("largest", "isnan({0}) || {0} > {1} ? {0} : {1}"),
    layers.Join: _join,
}
