"""Share a machine's cores between the launches into one folder, first come first served.

There is no daemon. A core is a lock file, and a launch that waits holds a ticket, which is another.
"""

import os
import time
from pathlib import Path

from lac_core.store.files import Lock, is_held, writing
from lac_core.store.remote_hosts import HOST

QUEUE = ".lac"


def allowed_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def queue_folder(out: Path) -> Path:
    folder = out / QUEUE / HOST
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def unique_name(prefix: str) -> str:
    """Names that sort by age."""
    return f"{prefix}-{time.time_ns():020d}-{os.getpid()}"


class Cores:
    def __init__(self, folder: Path) -> None:
        self._folder, self._allowed = folder, allowed_cores()
        self._ticket = folder / unique_name("ticket")
        self._ticket_lock: Lock | None = None

    def take(self) -> Lock | None:
        """A free core that no earlier launch is waiting for."""
        spoken_for = self._wanted_by_earlier_launches()
        locks = (
            Lock.acquire(self._folder / f"core-{core}")
            for core in self._allowed
            if str(core) not in spoken_for
        )
        return next(filter(None, locks), None)

    def wait_in_line(self, waiting: bool) -> None:
        if waiting and not self._ticket_lock:
            self._ticket_lock = Lock.acquire(self._ticket, patience=1)
            with writing(self._ticket):
                self._ticket.write_text(" ".join(map(str, self._allowed)))
        elif self._ticket_lock and not waiting:
            self._ticket.unlink(missing_ok=True)
            self._ticket_lock.release()
            self._ticket_lock = None

    def _wanted_by_earlier_launches(self) -> set[str]:
        wanted: set[str] = set()
        for ticket in self._folder.glob("ticket-*"):
            if ticket.name < self._ticket.name and is_held(ticket):
                try:
                    wanted.update(ticket.read_text().split())
                except FileNotFoundError:
                    continue
        return wanted
