"""Several numbers that Numba computes with as one, so that a kernel reads like scalar code.

LLVM cuts them into whatever vectors the CPU has. Arithmetic is IEEE's, but that a product and a
sum may be fused, which only rounds less.
"""

# Numba's classes and decorators have no types.
# mypy: disable-error-code="attr-defined, misc, untyped-decorator"

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


class LaneArray(types.Type):
    """A view of an array whose last axis is the lanes. It checks no index, and owns nothing."""

    def __init__(self, lanes: Lanes, ndim: int) -> None:
        self.lanes, self.ndim = lanes, ndim
        super().__init__(f"LaneArray({lanes}, {ndim})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        entry = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(entry, kind.count))


@register_model(LaneArray)
class _LaneArrayModel(models.StructModel):
    def __init__(self, manager: Any, kind: LaneArray) -> None:
        members = [("data", types.CPointer(kind.lanes.dtype)), ("columns", types.intp)]
        super().__init__(manager, kind, members)


def aligned_zeros(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """It begins on a cache line, so that no vector straddles two."""
    room = np.zeros(math.prod(shape) + 8)
    first = -room.ctypes.data % 64 // 8
    return room[first : first + math.prod(shape)].reshape(shape)


@intrinsic(prefer_literal=True)
def in_lanes(typing: Any, array: Any, count: Any) -> Any:
    """Of a C-ordered array [row, lane] or [row, column, lane], with a constant `count` of lanes."""
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    kind = LaneArray(Lanes(array.dtype, count.literal_value), array.ndim - 1)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = context.make_array(array)(context, builder, values[0])
        view = cgutils.create_struct_proxy(kind)(context, builder)
        view.data, view.columns = whole.data, builder.extract_value(whole.shape, 1)
        return view._getvalue()

    return kind(array, count), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    view = cgutils.create_struct_proxy(kind)(context, builder, values[0])
    if kind.ndim == 1:
        place = context.cast(builder, values[1], index_kind, types.intp)
    else:
        pairs = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
        row, column = (context.cast(builder, value, each, types.intp) for value, each in pairs)
        place = builder.add(builder.mul(row, view.columns), column)
    first = builder.gep(view.data, [builder.mul(place, place.type(kind.lanes.count))])
    return builder.bitcast(first, context.get_value_type(kind.lanes).as_pointer())


@type_callable(operator.getitem)
def _type_of_reading(typing: Any) -> Any:
    return lambda view, index: view.lanes if isinstance(view, LaneArray) else None


@type_callable(operator.setitem)
def _type_of_writing(typing: Any) -> Any:
    return lambda view, index, value: types.none if isinstance(view, LaneArray) else None


@lower_builtin(operator.getitem, LaneArray, types.Any)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=4)


@lower_builtin(operator.setitem, LaneArray, types.Any, types.Any)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = _spread(context, builder, values[2], signature.args[2], signature.args[0].lanes)
    builder.store(value, _address(context, builder, signature, values), align=4)
    return context.get_dummy_value()


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """A plain number stands for that number in every lane."""
    if isinstance(kind, Lanes):
        return value
    blank = context.get_value_type(lanes)(ir.Undefined)
    entry = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(blank, entry, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _define(function: Any, arity: int, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Teach Numba `function`, where at least one of its arguments is lanes."""

    def first_lanes(kinds: Any) -> Lanes | None:
        return next((kind for kind in kinds if isinstance(kind, Lanes)), None)

    def result_of(*kinds: Any) -> Lanes | None:
        lanes = first_lanes(kinds)
        return Lanes(types.boolean, lanes.count) if lanes and compares else lanes

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, pairs = first_lanes(signature.args), zip(values, signature.args, strict=True)
        assert lanes
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    typer = (lambda a: result_of(a)) if arity == 1 else (lambda a, b: result_of(a, b))
    type_callable(function)(lambda typing: typer)
    mixed = [] if arity == 1 else [(Lanes, types.Number), (types.Number, Lanes)]
    for kinds in [(Lanes,) * arity, *mixed]:
        lower_builtin(function, *kinds)(generate)


def _of_llvm(name: str) -> Callable[[Any, Any], Any]:
    def emit(builder: Any, x: Any) -> Any:
        full_name = f"llvm.{name}.v{x.type.count}{x.type.element.intrinsic_name}"
        kind = ir.FunctionType(x.type, [x.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [x])

    return emit


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _choice(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _function(name: str) -> Any:
    @intrinsic
    def function(typing: Any, x: Any) -> Any:
        return x(x), lambda context, builder, signature, values: _of_llvm(name)(builder, *values)

    return function


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), 2, _arithmetic(f"f{_name}"))
    _define(getattr(operator, f"i{_name}"), 2, _arithmetic(f"f{_name}"))
_define(operator.truediv, 2, _arithmetic("fdiv"))
_define(operator.neg, 1, lambda builder, x: builder.fneg(x))
_define(abs, 1, _of_llvm("fabs"))
# A comparison with NaN is false, and so `max` and `min` then give their second argument.
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), 2, _comparison(_sign), compares=True)
_define(max, 2, _choice(">"))
_define(min, 2, _choice("<"))
_define(operator.and_, 2, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, 2, lambda builder, a, b: builder.or_(a, b))

sqrt, floor, exp, log, sin, cos, arctan = map(
    _function, ("sqrt", "floor", "exp", "log", "sin", "cos", "atan")
)


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Between two plain numbers it gives lanes of float64."""
    given = [kind for kind in (yes, no) if isinstance(kind, Lanes)]
    lanes = given[0] if given else Lanes(types.float64, condition.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        choices = [_spread(context, builder, *pair, lanes) for pair in pairs]
        return builder.select(values[0], *choices)

    return lanes(condition, yes, no), generate


@intrinsic
def filled(typing: Any, view: Any, number: Any) -> Any:
    """`number` in each of the lanes that the view holds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[1], signature.args[1], view.lanes)

    return view.lanes(view, number), generate
