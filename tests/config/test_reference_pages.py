"""Two pages derive from the code. Run this file with Python to write them again."""

import json
from pathlib import Path

import pytest
import typer

from lac_core.cli.app import app
from lac_core.config.schema import Settings, allowed
from lac_core.reports.tables.formats import Format, render

DOCS = Path(__file__).parents[2] / "docs"
SHARED = {"form", "partition", "time", "cpus", "gpus", "memory", "sbatch"}
COMMANDS_HEAD = """# Commands

This is `lac COMMAND --help`, less `--format text|csv|md|latex|json`, which every command that
prints rows takes, and [the options that go with `--slurm`](clusters.md). `--set` and `--sweep`
take [settings](settings.md).
"""
HEAD = """# Settings

Give these in a preset, or with `--set` and `--sweep`. The defaults are the thesis's for LAC on the
GRN; presets change them, and `lac presets NAME` prints the result.

"""


def settings_page():
    rows = [
        {"Setting": name, "Default": json.dumps(field.default)}
        | {"Meaning": field.description, "Values": allowed(name)}
        for name, field in Settings.model_fields.items()
    ]
    return HEAD + render(rows, Format.MD)


def commands_page():
    sections = [COMMANDS_HEAD]
    for name, command in typer.main.get_command(app).commands.items():
        usage = [each.metavar or "[NAME]" for each in command.params if each.opts[0][0] != "-"]
        rows = [
            f"| `{spelling(each)}` | {each.help} |\n"
            for each in command.params
            if each.opts[0][0] == "-" and each.name not in SHARED
        ]
        table = f"\n| Option | Meaning |\n|---|---|\n{''.join(rows)}" * bool(rows)
        sections.append(f"## {' '.join(['lac', name, *usage])}\n\n{command.help}\n{table}")
    return "\n".join(sections)


def spelling(option):
    names = ", ".join([*option.opts, *option.secondary_opts])
    return f"{names} {option.metavar or ''}".strip().replace("|", "\\|")


PAGES = {"settings.md": settings_page, "commands.md": commands_page}


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_up_to_date(name):
    assert (DOCS / name).read_text() == PAGES[name]()


if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page())
