"""Rows as text, CSV, Markdown, LaTeX or JSON. Users' text stays text in each."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Any, SupportsFloat

import orjson
from rich.cells import cell_len

Row = dict[str, Any]


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"
    MD = "md"
    LATEX = "latex"
    JSON = "json"


_NARROWEST_BLOCK = 40
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa mu nu xi pi rho sigma tau phi psi omega"
)
#: Beyond ASCII, what pdfLaTeX sets with no package or font encoding.
_PDFLATEX_LETTERS = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿČčŁłŒœŠšŽž–—"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After \\ or a rule, these would be read as the command's options.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {unicodedata.lookup(f"GREEK SMALL LETTER {name}"): f"$\\{name}$" for name in _GREEK.split()}
    | {digit: f"$_{value}$" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {"λ": r"$\lambda$", "Δ": r"$\Delta$", "√": r"$\surd$", "∞": r"$\infty$"}
    | {"−": "$-$", "±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$"}
)


def render(
    rows: Sequence[Mapping[str, Any]],
    form: Format,
    keys: int = 0,
    width: int = 100,
    heading: bool = True,
) -> str:
    """CSV and JSON keep every digit. CSV that goes on from earlier rows has no `heading`.

    Text leaves out empty columns. If `keys` leading columns name a row, it is folded into
    blocks that fit `width` and repeat them.
    """
    if form is Format.JSON:
        return _json(rows)
    if not rows:
        return ""
    names = list(rows[0])
    if form is Format.CSV:
        return _csv(names, rows, heading)
    columns = [_Column(name, [row[name] for row in rows], i < keys) for i, name in enumerate(names)]
    if form is Format.TEXT:
        return _text([column for column in columns if not column.is_empty], width)
    return _markdown(columns) if form is Format.MD else _latex(columns)


def number(
    value: SupportsFloat | None, digits: int = 4, *, compact: bool = False, aligned: bool = False
) -> str:
    """Rounded to significant `digits`, with an exponent only far from 1. No value is "-".

    `compact` suits an axis: 50k, 5e-4. `aligned` suits a narrow column, in which it keeps the
    width steady: 12.50, 0.990, 0.0012.
    """
    exact = math.nan if value is None else float(value)
    if not math.isfinite(exact):
        return "-" if math.isnan(exact) else str(exact)
    if exact == 0:
        return "0"
    if aligned and abs(exact) < 1:
        # Leading zeros take the room of digits.
        digits = min(digits, 3 if abs(exact) >= 0.01 else 2)
    rounded = Decimal(f"{exact:.{digits - 1}e}")
    power = rounded.adjusted()
    if compact and 4 <= power < 9:
        shift, suffix = (3, "k") if power < 6 else (6, "M")
        return f"{rounded.scaleb(-shift).normalize():f}{suffix}"
    least_power = -3 if compact or aligned else -4
    if least_power <= power < 7:
        return f"{rounded if aligned else rounded.normalize():f}"
    return f"{rounded.normalize():e}".replace("+", "")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}" if amount == 1 else f"{amount:,} {noun}s"


def duration(seconds: float | None) -> str:
    if seconds is None or not math.isfinite(seconds):
        return ""
    minutes = round(seconds / 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if seconds >= 100 else f"{seconds:.0f} s"


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


class _Column:
    def __init__(self, name: str, values: Sequence[Any], is_key: bool) -> None:
        self.is_key = is_key
        self.is_empty = all(value in (None, "") for value in values)
        self.is_numeric = not any(isinstance(value, str | bool) for value in values)
        self.cells = [printable(name), *(self._cell(value) for value in values)]
        self.width = max(map(cell_len, self.cells))

    def _cell(self, value: Any) -> str:
        if value is None:
            return "-"
        if isinstance(value, bool):
            return str(value).lower()
        # A setting is shown exactly: two conditions must not look alike.
        return (
            number(value) if isinstance(value, float) and not self.is_key else printable(str(value))
        )

    def padded(self) -> list[str]:
        gaps = (" " * (self.width - cell_len(cell)) for cell in self.cells)
        pairs = zip(gaps, self.cells, strict=True)
        return [gap + cell if self.is_numeric else cell + gap for gap, cell in pairs]


def _json(rows: Sequence[Mapping[str, Any]]) -> str:
    text = orjson.dumps(rows, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
    if text.isascii():
        return text
    # JSON allows these control characters as they are, and a terminal would obey them.
    return re.sub(r"[\x80-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _csv(names: Sequence[str], rows: Sequence[Mapping[str, Any]], heading: bool) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if heading:
        writer.writerow(map(_csv_text, names))
    writer.writerows(
        zip(*(_csv_column([row[name] for row in rows]) for name in names), strict=True)
    )
    return text.getvalue()


def _csv_column(values: list[Any]) -> list[Any]:
    kinds = set(map(type, values))
    if kinds == {float} and math.isfinite(sum(values)):
        # The same digits as `repr`, and sooner.
        return orjson.dumps(values).decode()[1:-1].split(",")
    if not any(issubclass(kind, str) for kind in kinds):
        return values
    # A column of names repeats a few of them many times.
    cells = {text: _csv_text(text) for text in {v for v in values if isinstance(v, str)}}
    return [cells[value] if isinstance(value, str) else value for value in values]


def _csv_text(value: str) -> str:
    text = "\n".join(map(printable, value.split("\n")))
    # A spreadsheet would run such text as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _text(columns: Sequence[_Column], width: int) -> str:
    keys = [column for column in columns if column.is_key]
    if not keys:
        return _text_block(columns)
    room = width - sum(column.width + 2 for column in keys)
    blocks: list[list[_Column]] = [[]]
    if room < _NARROWEST_BLOCK:
        # Too many settings to repeat: list them once, and refer to the rows by number.
        numbers = _Column("#", range(1, len(keys[0].cells)), is_key=True)
        columns, keys, room = [numbers, *columns], [numbers], width - numbers.width - 2
    for column in columns[len(keys) :]:
        if blocks[-1] and sum(other.width + 2 for other in blocks[-1]) + column.width > room:
            blocks.append([])
        blocks[-1].append(column)
    return "\n".join(_text_block([*keys, *block]) for block in blocks)


def _text_block(columns: Sequence[_Column]) -> str:
    head, *body = zip(*(column.padded() for column in columns), strict=True)
    rule = ["─" * column.width for column in columns]
    return "".join("  ".join(line).rstrip() + "\n" for line in (head, rule, *body))


def _markdown(columns: Sequence[_Column]) -> str:
    def escape(cell: str) -> str:
        # An underscore inside a word is plain text already.
        return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", cell)

    head, *body = zip(*(map(escape, column.cells) for column in columns), strict=True)
    rule = ["--:" if column.is_numeric else "---" for column in columns]
    return "".join(f"| {' | '.join(line)} |\n" for line in (head, rule, *body))


def latex_text(text: str) -> str:
    """A character that would stop pdfLaTeX is shown by its code point."""
    escaped = unicodedata.normalize("NFC", text).translate(_LATEX)
    return re.sub(f"[^ -~{_PDFLATEX_LETTERS}]", lambda match: f"(U+{ord(match[0]):04X})", escaped)


def _latex(columns: Sequence[_Column]) -> str:
    head, *body = (
        " & ".join(latex_text(cell) for cell in line) + r" \\"
        for line in zip(*(column.cells for column in columns), strict=True)
    )
    alignment = "".join("r" if column.is_numeric else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
