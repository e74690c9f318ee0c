"""The manual's commands, Python and files work as printed, at a reduced size.

Blocks marked `console` need a cluster, a GPU or an installation, and are left out.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from lac_core.config.plan import make_plan
from lac_core.evidence.protocols import load_protocol
from lac_core.tuning.space import load_space

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
REDUCED = [sys.executable, str(ROOT / "tests/support/reduced.py")]


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[name].read_text(), re.DOTALL)


def succeeds(*command):
    quiet = os.environ | {"WANDB_MODE": "offline", "HOME": str(Path.cwd())}
    done = subprocess.run(command, capture_output=True, text=True, env=quiet, timeout=300)
    assert done.returncode == 0 and "Traceback" not in done.stderr, (command[-1], done.stderr)


def commands_of(name):
    return re.findall("^lac .*", "".join(blocks(name, "sh")), re.MULTILINE)


# test_own_plant.py follows that guide, and checks that its controller works.
@pytest.mark.parametrize(
    "name", [n for n in PAGES if n != "own-plant.md" and (commands_of(n) or blocks(n, "python"))]
)
def test_a_pages_commands_and_python_run(name):
    commands = commands_of(name)
    if commands and not any(re.match("lac (run|tune)", line) for line in commands):
        commands.insert(0, "lac run --preset grn-fast")
    for line in commands:
        if "pybullet" in line:
            pytest.importorskip("pybullet")
        succeeds("bash", "-c", shlex.join(REDUCED) + line.removeprefix("lac"))
    if code := "\n".join(blocks(name, "python")):
        succeeds(*REDUCED, "-c", code)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("runs.md", lambda path: len(make_plan(path).conditions)),
        ("evidence.md", lambda path: len(load_protocol(path).cells)),
        ("tuning.md", lambda path: len(load_space(path, lambda changes: None).distributions)),
    ],
)
def test_a_pages_files_load(name, count):
    assert blocks(name, "toml")
    for text in blocks(name, "toml"):
        Path("example.toml").write_text(text)
        assert count(Path("example.toml")) > 2


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text()):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
