"""Values as people type them: KEY=VALUE, lists, inclusive ranges and seeds."""

import ast
import json
import re
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

import tomli

from lac_core.config.nesting import TOO_DEEP, plain
from lac_core.errors import UsageError

MAX_RUNS = 10_000
MAX_SEED = 2**32 - 1

_NUMBERS_WITH_COMMAS = re.compile(r"[-+]?\d[\d.eE+-]*(\s*,\s*[-+]?[\d.eE+-]+)+")
# "0,2" may be 0.2, and "0,1,0,5" two such numbers. "1,10,100" can only be a list.
_DECIMAL_COMMA = re.compile(r"^[-+]?\d+,\d+([eE][-+]?\d+)?$|(?<![\d.])0,\d+(?![\d.])")


def split_pairs(pairs: Iterable[str], option: str) -> dict[str, str]:
    """Split each KEY=VALUE of a repeated option."""
    result: dict[str, str] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text):
            raise UsageError(f"{option} takes KEY=VALUE, such as alpha3=0.2, not {pair!r}.")
        name, dot, inner = key.partition(".")
        key = name.lower().replace("-", "_") + dot + inner
        if option == "--sweep" and key in result:
            raise UsageError(f"{key} is swept twice. Give all its values in one --sweep.")
        result[key] = text
    return result


def parse_value(key: str, text: str, kind: str) -> Any:
    """One value of a setting whose JSON type is `kind`."""
    text = text.strip().replace("−", "-")
    if kind == "array":
        inner = text.strip("[]() ")
        if re.fullmatch(r"[-+]?0,\d+", inner):
            raise _decimal_comma(key, text)
        return [_scalar(item) for item in split_outside_brackets(inner)]
    if _NUMBERS_WITH_COMMAS.fullmatch(text):
        raise _decimal_comma(key, text, f"For several values use --sweep '{key}=[A, B]'.")
    return _scalar(text)


def parse_values(key: str, text: str, kind: str) -> list[Any]:
    """The values of a sweep: a list, whose items may be inclusive ranges START:STOP:STEP."""
    text = text.strip().replace("−", "-")
    if kind == "array":
        items = split_outside_brackets(text[1:-1] if text.startswith("[[") else text)
        if not all(item.startswith(("[", "(")) for item in items):
            raise UsageError(f"Put each value of {key} in brackets: '{key}=[64,64],[128,128]'.")
        return [parse_value(key, item, kind) for item in items]
    if text.startswith("[") and len(split_outside_brackets(text)) == 1:
        text = text[1:].removesuffix("]")
    elif kind != "integer" and not text.startswith("{") and _DECIMAL_COMMA.search(text):
        raise _decimal_comma(key, text)
    values: list[Any] = []
    for item in split_outside_brackets(text):
        values += _inclusive_range(key, item, kind) if is_range(item) else [_scalar(item)]
        if len(values) > MAX_RUNS:
            raise _too_many(key)
    return values


def is_range(text: str) -> bool:
    return bool(re.fullmatch(r"[-+\d.eE\s]*(:[-+\d.eE\s]*)+", text))


def parse_seeds(seeds: str | int | Iterable[Any]) -> tuple[int, ...]:
    """Seeds from "1,2,3", "1:10", one number or a list."""
    seeds = plain(seeds)
    if isinstance(seeds, str):
        seeds = parse_values("seeds", re.sub(r"(?<=\d)\s+(?=\d)", ",", seeds), "integer")
    listed: list[Any] = list(seeds) if isinstance(seeds, Iterable) else [seeds]
    for seed in listed:
        if isinstance(seed, bool) or not hasattr(seed, "__index__") or not 0 <= seed <= MAX_SEED:
            raise UsageError(
                f"Seed {seed!r} is not a whole number from 0 up to {MAX_SEED}. "
                "Give seeds as 1,2,3 or 1:10."
            )
    if not listed or len(set(listed)) < len(listed):
        raise UsageError("Give at least one seed, and each only once: 1,2,3 or 1:10.")
    return tuple(map(int, listed))


def _scalar(text: str) -> Any:
    parsers: list[Callable[[str], Any]] = [int, float, _toml_value]
    if text.startswith(("{", "[")):
        parsers += [json.loads, _python_value]
    for parse in parsers:
        try:
            return plain(parse(text))
        except ValueError:
            continue
        except RecursionError:
            raise UsageError(TOO_DEEP) from None
    if text.startswith("{") and re.search("[:=]", text):
        raise UsageError(
            f"{text:.80} is not a table. Write {{motor={{gain=2}}}} or JSON, in single quotes for "
            "the shell, or set one entry, as in env_kwargs.config.motor.gain=2."
        )
    # Python's None, and not the word, which is one of cost_transform's values.
    return None if text == "None" else {"true": True, "false": False}.get(text.lower(), text)


def _toml_value(text: str) -> Any:
    return tomli.loads(f"value = {text}")["value"]


def _python_value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, MemoryError) as error:
        raise ValueError(text) from error


def split_outside_brackets(text: str, separator: str = ",") -> list[str]:
    """The parts between those matches of the pattern `separator` that no bracket encloses."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf"(?P<open>[\[({{])|(?P<close>[\])}}])|{separator}", text):
        if match["open"]:
            depth += 1
        elif match["close"]:
            depth -= 1
        elif depth == 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    parts.append(text[start:].strip())
    return [part for part in parts if part]


def _inclusive_range(key: str, text: str, kind: str) -> list[Any]:
    # Decimal arithmetic, so that 0.1:0.3:0.1 ends on 0.3 exactly.
    parts = text.split(":")
    if len(parts) == 2 and kind == "integer":
        parts.append("1")
    try:
        start, stop, step = map(Decimal, parts)
        intervals = (stop - start) / step
    except ValueError, InvalidOperation, ArithmeticError:
        intervals = Decimal(-1)
    # 0.1:0.1:1 is more likely MATLAB's order than a wish for one value.
    is_matlabs = 0 <= intervals < 1 and text.count(":") == 2 and 0 < stop <= step - start
    if intervals < 0 or is_matlabs:
        raise UsageError(
            f"{key}={text} is not a range. Write START:STOP:STEP with a step that leads from "
            "START to STOP, such as 0.1:1.5:0.1."
        )
    if intervals >= MAX_RUNS:
        raise _too_many(key)
    return [_scalar(str(start + index * step)) for index in range(int(intervals) + 1)]


def _decimal_comma(key: str, text: str, remedy: str = "Write a list as [A, B].") -> UsageError:
    return UsageError(
        f"{key}={text} looks like a number with a decimal comma. Write a decimal point and no "
        f"thousands separator, as in 0.2. {remedy}"
    )


def _too_many(key: str) -> UsageError:
    return UsageError(f"{key} has more than {MAX_RUNS:,} values, the limit. Use a larger step.")
