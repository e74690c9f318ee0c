"""Time every command, Python function and TUI action: python -m benchmarks [NAME]...

A NAME is a row's first cell, or `tui`. All of it takes about eight minutes on an idle machine.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import interfaces, tui
from lac_core.reports.tables.formats import Format, render

names = sys.argv[1:]
# Not in the temporary folder, which may be in memory.
with tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as scratch:
    print(render(list(interfaces.rows(Path(scratch).resolve(), names)), Format.MD))
if not names or "tui" in names:
    print(render(tui.rows(), Format.MD))
