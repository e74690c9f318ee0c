"""Someone at the keyboard of a headless `lac-tui`, who sees only what is on the screen."""

import asyncio
import re
import time
from contextlib import asynccontextmanager

from lac_tui.app import LacApp

SMALL, LARGE = (80, 24), (200, 50)
PATIENCE_SECONDS = 120
CURVE = re.compile("[\u2801-\u28ff]")


@asynccontextmanager
async def opened(root, size=SMALL):
    app = LacApp(root, "dark")
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.until(lambda: app.overview.complete)
        yield user


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        strips = self.app.screen._compositor.render_strips()
        return "".join(f"{strip.text.rstrip()}\n" for strip in strips)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def click(self, text):
        await self.sees(text)
        y, line = next(row for row in enumerate(self.text.splitlines()) if text in row[1])
        await self.pilot.click(offset=(line.index(text), y))

    async def until(self, condition, seconds=PATIENCE_SECONDS):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.app.is_running and time.monotonic() < deadline, self.text
            await asyncio.sleep(0.05)

    async def sees(self, *wanted):
        """Wait for texts or patterns, all at once. Any run of spaces counts as one."""
        await self.until(lambda: self.shows(*wanted))

    async def loses(self, unwanted):
        await self.until(lambda: not self.shows(unwanted))

    def shows(self, *wanted):
        text = re.sub(" +", " ", self.text)
        return all(w in text if isinstance(w, str) else w.search(text) for w in wanted)
