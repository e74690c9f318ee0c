"""Reproduce the thesis, and beat it: python -m studies.thesis"""

from studies.bench import run_study

from .page import publish
from .recipes import recipes
from .references import references
from .reproduction import reproduce

if __name__ == "__main__":
    parts = {"reproduction": reproduce, "recipes": recipes, "references": references}
    run_study("thesis", parts, publish)
