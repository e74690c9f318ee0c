"""Stand-ins for numbers and arrays, which write down what NumPy code does to them."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from lac_envs.modelling.graph import NUMPY, Node, Term, apply


class NeedsValueError(TypeError):
    """The code asks for something that only an actual number has."""


class NeedsTruthError(NeedsValueError):
    """The code branches on a value."""


class NoRuleError(TypeError):
    """The argument is the name of a NumPy function that a graph cannot express."""


def term_of(value: Any) -> Term:
    return value.node if isinstance(value, Scalar) else float(value)


def traced(term: Term) -> Any:
    return Scalar(term) if isinstance(term, Node) else term


def operate(operation: str, *values: Any) -> Any:
    """One of the graph's operations, on numbers and `Scalar`s."""
    return traced(apply(operation, *map(term_of, values)))


def to_float32(value: Any) -> Any:
    """Round one number to float32's precision. Derivatives ignore it."""
    return operate("float32", value)


def vector(values: Iterable[Any]) -> Any:
    """A new flat array: of floats, unless an entry is traced."""
    entries = list(values)
    if any(isinstance(entry, Scalar) for entry in entries):
        return np.array(entries, dtype=object).view(Array)
    return np.array(entries, dtype=np.float64)


def _plain(value: Any) -> Any:
    """The same entries, in containers on which NumPy does not call us back."""
    if isinstance(value, Scalar | Array):
        return np.asarray(value, dtype=object)
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    return value


def wrapped(result: Any) -> Any:
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(Array) if result.ndim else result.item()
    if isinstance(result, list | tuple):
        return type(result)(map(wrapped, result))
    return result


def _floor_divide(a: Any, b: Any) -> Any:
    return np.floor(a / b)


#: NumPy's elementwise functions: the graph's own operations, and those that they spell.
_ELEMENTWISE: dict[str, Callable[..., Any]] = {name: partial(operate, name) for name in NUMPY}
_ELEMENTWISE |= {
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "greater": lambda a, b: operate("less", b, a),
    "greater_equal": lambda a, b: operate("less_equal", b, a),
    "not_equal": lambda a, b: operate("logical_not", operate("equal", a, b)),
    "bitwise_and": _ELEMENTWISE["logical_and"],
    "bitwise_or": _ELEMENTWISE["logical_or"],
    "invert": _ELEMENTWISE["logical_not"],
    "float_power": _ELEMENTWISE["power"],
    "fabs": _ELEMENTWISE["absolute"],
    "fmin": _ELEMENTWISE["minimum"],
    "fmax": _ELEMENTWISE["maximum"],
    "reciprocal": lambda a: operate("divide", 1.0, a),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "cbrt": lambda a: np.sign(a) * abs(a) ** (1 / 3),
    "exp2": lambda a: np.exp(a * math.log(2)),
    "expm1": lambda a: np.exp(a) - 1,
    "log2": lambda a: np.log(a) / math.log(2),
    "log10": lambda a: np.log(a) / math.log(10),
    "log1p": lambda a: np.log(1 + a),
    "arctanh": lambda a: np.log((1 + a) / (1 - a)) / 2,
    "ceil": lambda a: -np.floor(-a),
    "floor_divide": _floor_divide,
    "remainder": lambda a, b: a - b * _floor_divide(a, b),
    "copysign": lambda a, b: operate("where", b < 0, -abs(a), abs(a)),
    "heaviside": lambda a, at_zero: operate("where", a == 0, at_zero, a > 0),
    "radians": lambda a: a * (math.pi / 180),
    "deg2rad": lambda a: a * (math.pi / 180),
    "degrees": lambda a: a * (180 / math.pi),
    "rad2deg": lambda a: a * (180 / math.pi),
}


def _elementwise(name: str, count: int) -> Any:
    if name not in _ELEMENTWISE:
        raise NoRuleError(name)
    return np.frompyfunc(_ELEMENTWISE[name], count, 1, identity=None)


def _reduction(name: str) -> Callable[..., Any]:
    return lambda values, axis=None: _elementwise(name, 2).reduce(_plain(values), axis=axis)


def _clip(values: Any, a_min: Any = None, a_max: Any = None, **named: Any) -> Any:
    low, high = named.get("min", a_min), named.get("max", a_max)
    raised = values if low is None else np.maximum(values, low)
    return raised if high is None else np.minimum(raised, high)


def _interp(x: Any, xp: Any, fp: Any) -> Any:
    slopes = np.diff(fp) / np.diff(xp)
    ramps = zip(slopes, xp[:-1], xp[1:], strict=True)
    return fp[0] + sum(slope * (_clip(x, left, right) - left) for slope, left, right in ramps)


def _norm(values: Any, ord: Any = None, axis: int | None = None) -> Any:
    if ord is not None:
        raise NoRuleError("np.linalg.norm with ord")
    return np.sqrt(np.sum(np.square(values), axis=axis))


def _solve(matrix: Any, right: Any) -> Any:
    """Gauss and Jordan's elimination. It steps round constant zeros alone, as suits inertias."""
    size = len(matrix)
    rows = list(np.column_stack([np.asarray(part, dtype=object) for part in (matrix, right)]))
    for column in range(size):
        rows[column:] = sorted(rows[column:], key=lambda row: term_of(row[column]) == 0)
        pivot = rows[column] / _plain(rows[column][column])
        rows = [row - pivot * _plain(row[column]) for row in rows]
        rows[column] = pivot
    return np.array(rows)[:, size:].reshape(np.shape(right))


#: Other functions run as they are, on arrays of objects.
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: lambda *choice: _elementwise("where", 3)(*_plain(choice)),
    np.clip: _clip,
    np.interp: _interp,
    np.any: _reduction("logical_or"),
    np.all: _reduction("logical_and"),
    np.max: _reduction("maximum"),
    np.amax: _reduction("maximum"),
    np.min: _reduction("minimum"),
    np.amin: _reduction("minimum"),
    np.linalg.norm: _norm,
    np.linalg.solve: _solve,
    np.linalg.inv: lambda matrix: _solve(matrix, np.eye(len(matrix))),
}


class _TakesNumpy:
    __slots__ = ()

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        out = options.pop("out", None)
        options.pop("dtype", None)
        if ufunc.__name__ == "clip":
            result = _clip(*inputs)
        else:
            function = ufunc if ufunc is np.matmul else _elementwise(ufunc.__name__, ufunc.nin)
            result = getattr(function, method)(*_plain(inputs), **options)
        if out is None:
            return wrapped(result)
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in _FUNCTIONS:
            return wrapped(_FUNCTIONS[function](*arguments, **options))
        options = {name: _plain(value) for name, value in options.items()}
        return wrapped(function(*_plain(arguments), **options))


class Array(_TakesNumpy, np.ndarray[Any, Any]):
    """An array of `Scalar`s and floats."""

    def astype(self, dtype: Any, *arguments: Any, **options: Any) -> Any:
        return self.copy() if np.dtype(dtype) == np.float64 else np.asarray(self).astype(dtype)


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        ordered = operands[::-1] if reflected else operands
        if all(isinstance(operand, Scalar | float | int) for operand in operands):
            return _ELEMENTWISE[name](*ordered)
        return getattr(np, name)(*ordered)

    return method


def _operators(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(name), _operator(name, reflected=True)


class Scalar(_TakesNumpy):
    """One number whose value is not known."""

    __slots__ = ("node",)

    def __init__(self, node: Node) -> None:
        self.node = node

    def __bool__(self) -> bool:
        raise NeedsTruthError

    def __float__(self) -> float:
        raise NeedsValueError

    def __int__(self) -> int:
        raise NeedsValueError

    def astype(self, dtype: Any) -> Any:
        return self if np.dtype(dtype) == np.float64 else float(self)

    def item(self) -> Scalar:
        return self

    clip = _clip
    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("power")
    __and__, __rand__ = _operators("logical_and")
    __or__, __ror__ = _operators("logical_or")
    __lt__, __gt__ = _operators("less")
    __le__, __ge__ = _operators("less_equal")
    __eq__ = _operator("equal")
    __ne__ = _operator("not_equal")
    __neg__ = _operator("negative")
    __pos__ = _operator("positive")
    __abs__ = _operator("absolute")
    __invert__ = _operator("logical_not")
