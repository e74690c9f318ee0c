"""`lac-tui [DIR]`."""

import argparse
import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="lac-tui", description="Configure, launch, watch, compare and replay runs."
    )
    parser.add_argument(
        "folder", metavar="DIR", nargs="?", default="runs", help="where runs are (default: ./runs)"
    )
    parser.add_argument("--theme", choices=("dark", "light"), help="default: the last one chosen")
    parser.add_argument("--version", action="store_true", help="print the version")
    options = parser.parse_args()
    if options.version:
        from importlib.metadata import version

        print(f"lac {version('lac')}")
        return
    root = Path(os.path.abspath(os.path.expanduser(options.folder)))  # noqa: PTH100, PTH111
    if root.exists() and not root.is_dir():
        parser.error(f"{options.folder} is a file. Name a folder of runs, such as ./runs.")
    # Textual reads standard input and draws on standard error.
    if not (os.isatty(0) and os.isatty(2)) or os.environ.get("TERM") == "dumb":
        parser.error(
            "this needs a terminal. Connect with `ssh -t`, or use `lac ls` and `lac table`."
        )
    threading.Thread(target=_exit_on_hang_up, daemon=True).start()
    # Keys must not wait long behind the threads that read runs and draw plots.
    sys.setswitchinterval(0.001)

    gc.disable()
    from lac_tui.app import LacApp

    # What is loaded by now lives to the end, and need not be searched for garbage.
    gc.freeze()
    # A repaint makes thousands of short-lived objects.
    gc.set_threshold(20_000)
    gc.enable()
    app = LacApp(root, options.theme)
    app.run()
    if live := sum(member.state.live for member in app.overview.members):
        print(
            f"Training goes on ({live} queued or running). `lac-tui` shows it; `lac stop` stops it."
        )
    sys.exit(app.return_code)


def _exit_on_hang_up() -> None:
    """SIGHUP may be ignored or never sent, and Textual then spins on the dead terminal."""
    while os.isatty(0):
        time.sleep(0.5)
    os._exit(128 + signal.SIGHUP)
