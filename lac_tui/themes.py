"""A dark and a light theme. Their colours are among the 256 that reach any terminal over SSH."""

import contextlib
import os
from typing import Any

from platformdirs import user_config_path
from rich.color import Color
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.theme import Theme

from lac_core.reports.plots.terminal_plot import ON_DARK, ON_LIGHT, Look
from lac_core.store.status import State

#: The most pressing first.
STATE_STYLES = {
    State.RUNNING: "blue",
    State.FAILED: "red",
    State.CRASHED: "red",
    State.QUEUED: "dim",
    State.STOPPED: "yellow",
    State.DONE: "green",
    State.PRUNED: "dim",
}


def _theme(name: str, text: str, back: str, bar: str, cursor: str, faint: str) -> Theme:
    blue, orange, green, *_, red = ON_DARK if name == "dark" else ON_LIGHT
    variables = {"text-muted": "#8a8a8a" if name == "dark" else "#6c6c6c", "border-blurred": faint}
    variables |= {"block-cursor-background": cursor, "block-cursor-blurred-background": bar}
    variables |= {"block-cursor-foreground": text, "border": blue}
    variables |= {"scrollbar": faint, "scrollbar-background": back}
    return Theme(
        name, blue, blue, orange, red, green, orange, text, back, back, bar,
        dark=name == "dark", text_alpha=1, variables=variables,
    )  # fmt: skip


DARK = _theme("dark", "#dadada", "#121212", "#262626", "#005f87", "#444444")
LIGHT = _theme("light", "#262626", "#ffffff", "#eeeeee", "#afd7ff", "#bcbcbc")
#: Textual's theme that paints nothing over the terminal's own colours.
COLOURLESS = "ansi-dark"


def named_colours(theme: Theme) -> TerminalTheme:
    """What "red", "green" and the like mean under a theme."""
    blue, orange, green, magenta, _, _, cyan, red = ON_DARK if theme.dark else ON_LIGHT
    grey = theme.variables["text-muted"]
    names = [
        theme.background,
        theme.foreground,
        grey,
        red,
        green,
        orange,
        blue,
        magenta,
        cyan,
        grey,
    ]
    back, text, *normal = (Color.parse(str(name)).get_truecolor() for name in names)
    return TerminalTheme(back, text, [*normal])


def look(app: App[Any]) -> Look:
    if app.no_color:
        return Look(monochrome=True)
    theme, depth = app.current_theme, app.console.color_system
    return Look(
        ON_DARK if theme.dark else ON_LIGHT,
        theme.background if depth in ("256", "truecolor") else None,
        true_colour=depth == "truecolor",
    )


def preferred() -> str:
    """The last theme chosen, or else the one that suits the background that COLORFGBG names."""
    with contextlib.suppress(OSError, ValueError):
        if (name := (user_config_path("lac") / "theme").read_text()) in (DARK.name, LIGHT.name):
            return name
    return (LIGHT if os.environ.get("COLORFGBG", "").endswith((";7", ";15")) else DARK).name


def remember(name: str) -> None:
    with contextlib.suppress(OSError):
        (user_config_path("lac", ensure_exists=True) / "theme").write_text(name)
