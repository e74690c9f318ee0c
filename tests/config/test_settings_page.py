"""docs/settings.md derives from the schema. Run this file with Python to write it again."""

import json
from pathlib import Path

from lac_core.config.schema import Settings, allowed
from lac_core.reports.formats import Format, render

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
HEAD = """# Settings

Give these in a preset, or with `--set` and `--sweep`. The defaults are the thesis's for LAC on the
GRN; presets change them, and `lac presets NAME` prints the result.

"""


def page():
    rows = [
        {"Setting": name, "Default": json.dumps(field.default)}
        | {"Meaning": field.description, "Values": allowed(name)}
        for name, field in Settings.model_fields.items()
    ]
    return HEAD + render(rows, Format.MD)


def test_the_page_is_up_to_date():
    assert PAGE.read_text() == page()


if __name__ == "__main__":
    PAGE.write_text(page())
