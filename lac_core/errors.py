"""Errors whose message is meant for the user: a cause and a remedy, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class LacError(Exception):
    """Base of the errors that lac explains."""


class UsageError(LacError):
    """Bad usage or configuration, found before any run is created."""


class StoreError(LacError):
    """A run folder cannot be read or written."""


class RunError(LacError):
    """Training did not finish."""


class CheckError(RunError):
    """A stored proof did not pass its check."""


def require_extra(extra: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise UsageError(f"That needs the {extra} extra: pip install {' '.join(packages)}")


def suggest(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" for the nearest known word, or nothing if none is near."""
    nearest = get_close_matches(word[:100].lower(), list(known), n=1, cutoff=0.55)
    return f" Did you mean {nearest[0]}?" if nearest else ""
