import csv
import io
import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lac_core.reports.tables.formats import Format, number, render

NAMES = st.text(r"ab_*`[]()<>|&$~\#{}%^!,\"é", min_size=1, max_size=12)


@given(NAMES, st.floats(allow_nan=False, allow_infinity=False))
def test_csv_and_json_keep_text_and_every_digit(name, value):
    rows = [{"name": name, "value": value, "absent": None}]
    assert json.loads(render(rows, Format.JSON)) == rows
    (read,) = csv.DictReader(io.StringIO(render(rows, Format.CSV)))
    assert (read["name"], float(read["value"]), read["absent"]) == (name, value, "")


def test_a_spreadsheet_takes_no_name_for_a_formula():
    assert render([{"name": "=1+1", "x": -2}], Format.CSV) == "name,x\n'=1+1,-2\n"


@given(NAMES)
def test_markdown_shows_a_name_as_it_is(name):
    tokens = MarkdownIt().enable("table").parse(render([{"name": name, "x": 1}], Format.MD))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells[2:]] == [
        [("text", name)],
        [("text", "1")],
    ]


def test_latex_escapes_names():
    lines = render([{"a_b": r"[5%] & \input{x}", "λ": 0.123456}], Format.LATEX).splitlines()
    assert lines == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b & $\lambda$ \\",
        r"\midrule",
        r"{[}5\%{]} \& \textbackslash{}input\{x\} & 0.1235 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_latex_spells_out_what_pdflatex_cannot_set():
    assert r"é $\tau$$_2$ (U+4E2D)" in render([{"name": "e\u0301 τ₂ 中"}], Format.LATEX)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_latex_compiles_whatever_the_names_hold(tmp_path):
    codes = [*range(0x530), *range(0x2000, 0x2300), 0x4E2D, 0x1F600, 0xDC80]
    table = render([{"name": chr(code) * 2, "x": code} for code in codes], Format.LATEX)
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(head + table + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "t"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-500:]


def test_text_folds_to_the_width_and_passes_no_control_character():
    row = {"name": "[red]\x1b[2Jx"} | {f"column{index}": index for index in range(20)}
    text = render([row], Format.TEXT, keys=1, width=60)
    assert max(map(len, text.splitlines())) <= 60
    assert all(name in text for name in row)
    assert text.count("[red] [2Jx") == text.count("name") > 1


@pytest.mark.parametrize("form", Format)
def test_no_format_passes_terminal_escapes_on(form):
    name = "\x1b]0;title\x07\x9b2J\r=1"
    text = render([{name: name, "list": [name]}], form)
    assert text.replace("\n", "").isprintable()
    if form is Format.JSON:
        assert json.loads(text) == [{name: name, "list": [name]}]


def test_numbers_as_people_write_them():
    values = (1234.56, 100.0, 0.99, 0.012345, -0.00025, 99999.9, 3.21e-7, 2e7, -0.0, None)
    assert " ".join(map(number, values)) == "1235 100 0.99 0.01235 -0.00025 100000 3.21e-7 2e7 0 -"
    aligned = " ".join(number(value, aligned=True) for value in values)
    assert aligned == "1235 100.0 0.990 0.0123 -2.5e-4 100000 3.2e-7 2e7 0 -"


@given(st.floats(-1e300, 1e300, allow_subnormal=False), st.integers(1, 6))
def test_a_number_is_right_to_its_digits(value, digits):
    assert float(number(value, digits)) == float(f"{value:.{digits}g}")
