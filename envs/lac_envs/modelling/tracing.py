"""Run a model's methods on stand-ins, and say which line stops that and what to write there."""

import copy
import linecache
import math
import re
import traceback
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lac_envs.modelling.errors import TraceError
from lac_envs.modelling.graph import Node, Term, as_number
from lac_envs.modelling.traced import (
    Array,
    NeedsTruthError,
    NeedsValueError,
    NoRuleError,
    term_of,
    traced,
    vector,
)

_BRANCHING = {"max": "maximum", "min": "minimum", "any": "any", "all": "all"}
_RENAMED = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
_RENAMED |= {"atanh": "arctanh", "pow": "power", "fmod": "remainder", "fsum": "sum"}


def trace(function: Callable[[Any, Any], Any], model: Any, inputs: Sequence[Node]) -> list[Term]:
    """The outputs of `function(model, inputs)`, in terms of the inputs."""

    def outputs_of(subject: Any) -> list[Term]:
        with np.errstate(all="ignore"):
            results = function(subject, vector(map(traced, inputs)))
        return [as_number(term_of(result)) for result in results]

    try:
        return outputs_of(copy.copy(model))
    except Exception:
        try:
            return outputs_of(_with_open_arrays(model))
        except Exception as error:
            raise TraceError(_explanation(type(model).__name__, error)) from None


def _explanation(name: str, error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    libraries = str(Path(np.__file__).parents[1])
    own = [frame for frame in theirs if not frame.filename.startswith(libraries)]
    frame = own[-1] if own else (theirs or frames)[0]
    line = linecache.getline(frame.filename, frame.lineno or 0)
    call = re.match(r"([\w.]+)\(", line.encode()[frame.colno :].decode(errors="ignore"))
    problem = _problem(error.__cause__ or error, call[1] if call else "", line)
    return f"{name} is a black box: {Path(frame.filename).name}, line {frame.lineno} {problem}."


def _problem(error: BaseException, called: str, line: str) -> str:
    function = called.rpartition(".")[2]
    if isinstance(error, NeedsTruthError):
        if called in _BRANCHING:
            return f"calls {called}. Use np.{_BRANCHING[called]}"
        if re.search(r"\b(if|elif|while)\b", line) or not line:
            return "branches on a value. Use np.where(condition, a, b) in place of `if`"
        return (
            "needs a condition's value. Use np.where, np.maximum or np.minimum, and write "
            "`and`, `or` and `not` as &, | and ~"
        )
    replacement = _RENAMED.get(function, function)
    if hasattr(math, function) and not called.startswith(("np.", "numpy.")):
        if hasattr(np, replacement):
            return f"calls {called}. Use np.{replacement}"
    elif called == "float":
        return "calls float. Leave that call out"
    if isinstance(error, NoRuleError):
        cause = f"calls {error}"
    elif isinstance(error, NeedsValueError):
        cause = f"calls {called}" if called else "needs a plain number"
    else:
        cause = f"works on plain numbers alone ({type(error).__name__}: {str(error)[:120]})"
    return f"{cause}. Use arithmetic and NumPy's elementwise functions, such as np.sin and np.where"


def _converter(convert: Callable[..., Any]) -> Callable[..., Any]:
    def converted(values: Any, dtype: Any = None, **options: Any) -> Any:
        array = convert(values, **options)
        return array.view(Array) if array.dtype == object else convert(values, dtype, **options)

    return converted


def _maker(make: Callable[..., Any]) -> Callable[..., Any]:
    def made(*arguments: Any, **options: Any) -> Any:
        array = make(*arguments, **options)
        return array.astype(object).view(Array) if array.dtype.kind in "fO" else array

    return made


_OPEN_ARRAYS = {name: _converter(getattr(np, name)) for name in ("array", "asarray")}
_OPEN_ARRAYS |= {name: _maker(getattr(np, name)) for name in ("zeros", "ones", "full", "eye")}
_OPEN_ARRAYS["empty"] = _OPEN_ARRAYS["zeros"]


def _with_open_arrays(model: Any) -> Any:
    """A copy of the model, in whose code np.array and np.zeros make arrays that can be traced.

    NumPy offers no hook there, and yet `dx = np.zeros(4); dx[0] = …` is how many people write.
    The user's own modules stay as they are.
    """
    numpy = types.SimpleNamespace(**vars(np) | _OPEN_ARRAYS)
    swaps = {id(getattr(np, name)): opened for name, opened in _OPEN_ARRAYS.items()}
    swaps[id(np)] = numpy  # type: ignore[assignment]
    scopes: dict[int, dict[str, Any]] = {}

    def rebuilt(function: types.FunctionType) -> types.FunctionType:
        original = function.__globals__
        if id(original) not in scopes:
            scope = scopes[id(original)] = {}
            for name, value in list(original.items()):
                is_helper = isinstance(value, types.FunctionType) and value.__globals__ is original
                scope[name] = rebuilt(value) if is_helper else swaps.get(id(value), value)
        twin = types.FunctionType(
            function.__code__,
            scopes[id(original)],
            argdefs=function.__defaults__,
            closure=function.__closure__,
        )
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin

    subject = copy.copy(model)
    for name in dir(type(model)):
        method = getattr(model, name) if _is_users_function(type(model), name) else None
        if isinstance(method, types.MethodType):
            vars(subject)[name] = types.MethodType(rebuilt(method.__func__), subject)  # type: ignore[arg-type]
        elif method is not None:
            vars(subject)[name] = rebuilt(method)
    return subject


def _is_users_function(owner: type, name: str) -> bool:
    function = getattr(owner, name, None)
    if not isinstance(function, types.FunctionType):
        return False
    return not str(function.__module__).startswith(("lac_envs.", "gymnasium."))
