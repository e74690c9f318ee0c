"""Watch a trained policy act, and kick the plant."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical

from lac_core.config.request import users_code
from lac_core.errors import RunError
from lac_core.evidence.playback import Answer, Frame, Playback
from lac_core.reports.groups import Group
from lac_core.store.run import POLICY, Run
from lac_tui import episode
from lac_tui.background import in_thread
from lac_tui.screens.page import Page, key
from lac_tui.widgets.chart import Chart
from lac_tui.widgets.scene import SceneView
from lac_tui.widgets.words import Words, plain

_FRAME_SECONDS, _PLOT_SECONDS, _INTERVAL_SECONDS = 1 / 15, 0.25, 1.5
#: For plants whose time step is not a fraction of a second, such as the gene networks.
_STEPS_PER_SECOND = 30
_SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


class ReplayPage(Page):
    ABOUT = (
        "Plays the deterministic policy of the run selected on the Runs page, as of its last "
        "checkpoint. After a kick, L(s) should jump and then fall as the plant recovers. A plant "
        "without kick() gets its largest action for three steps instead."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "start", "Run the plant's code and play", "run it"),
        key("space", "pause", "Pause or play", "pause"),
        key("left,h", "kick(-1)", "Kick the plant to the left, or down", "kick", "←→"),
        key("right,l,k", "kick(1)", "Kick the plant to the right, or up"),
        key("full_stop", "step", "Pause, and take one step", "step"),
        key("r", "episode(0)", "Restart this episode", "restart"),
        key("n", "episode(1)", "Start the next episode", "next"),
        key("plus,equals_sign", "speed(1)", "Play faster", "speed", "+-"),
        key("minus", "speed(-1)", "Play slower"),
        key("s", "next_seed", "Play the next seed's policy", "seed"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None
        self.frames: list[Frame] = []
        self.paused = False
        self._playback: Playback | None = None
        self._turn = asyncio.Lock()
        self._notice = Text()
        self._episode, self._speed, self._pace = 1, _SPEEDS.index(1.0), float(_STEPS_PER_SECOND)
        self._plotted_at = 0.0

    def body(self) -> ComposeResult:
        yield Words("status")
        with Container(id="stage"):
            yield SceneView(id="scene")
            with Vertical(id="charts"):
                yield Chart("signal")
                with Container(id="plots"):
                    yield Chart("action")
                    yield Chart("lyapunov")

    def _take_selection(self) -> None:
        node = self.lac.selection
        if runs := _with_policy(node.group if node else None):
            self._load(runs[0])
        elif node:
            self._notice = plain(f"{node.title} has no policy yet. It plays after a checkpoint.")
        else:
            self._notice = plain("There is no run to play. Train one first: 2 opens the presets.")

    def on_screen_suspend(self) -> None:
        if self.app.current_mode != "replay":
            self._close()
            self.run, self.frames = None, []

    def on_unmount(self) -> None:
        self._close()

    def _close(self) -> None:
        self.workers.cancel_node(self)
        if self._playback:
            self._playback.close()
        self._playback = None

    def _load(self, run: Run) -> None:
        self._close()
        self.run, self.frames, self._episode, self.paused = run, [], 1, False
        if code := " and ".join(users_code(run.settings)):
            self._notice = plain(f"Playing runs the code of {code}. Enter goes ahead.")
        else:
            self.action_start()
        self.catch_up()

    def update(self) -> None:
        if self.run is None and self.is_current:
            self._take_selection()
        self._show_status()
        self.query_one("#stage").display = bool(self.frames)
        view = self.query_one(SceneView)
        self.set_class(view.scene is not None, "-scene")
        self.set_class(view.is_long, "-above")
        self.set_class(view.scene is not None and not view.is_long, "-beside")
        if self.run and self.frames:
            self._plotted_at = time.monotonic()
            for name, plot in episode.plots(self.run, self.frames).items():
                self.query_one(f"#{name}", Chart).show(plot)

    def _show_status(self) -> None:
        lines = [plain(self.run.name, "bold")] if self.run else []
        if self.run and self.frames:
            ending = self.frames[-1].ending
            state = ending or ("paused" if self.paused else f"playing ×{_SPEEDS[self._speed]:g}")
            style = "bold red" if ending == "failed" else "yellow" if self.paused else "green"
            head = Text.assemble((state, style), f" · episode {self._episode} · ")
            lines.append(head + episode.status(self.run, self.frames))
        self.query_one(Words).say(Text("\n").join(filter(None, [*lines, self._notice])))

    async def _advance(self, ask: Callable[[Playback], Answer], restart: bool = False) -> None:
        async with self._turn:
            if not (playback := self._playback):
                return
            try:
                answer = await in_thread(partial(ask, playback))
            except RunError as error:
                self._notice, self._playback = plain(f"{error}\nEnter tries again.", "red"), None
                playback.close()
                self.catch_up()
                return
        self.frames = answer.frames if restart else self.frames + answer.frames
        self._notice = Text()
        self._pace = 1 / answer.dt if answer.dt and 1e-4 < answer.dt < 0.2 else _STEPS_PER_SECOND
        self.query_one(SceneView).show(answer.scene)
        is_due = time.monotonic() > self._plotted_at + _PLOT_SECONDS
        if is_due or restart or self.paused or self.frames[-1].ending:
            self.catch_up()

    @work(group="play")
    async def _play(self) -> None:
        await self._reset(0)
        owed, last = 0.0, time.monotonic()
        while self._playback:
            await asyncio.sleep(max(0.01, last + _FRAME_SECONDS - time.monotonic()))
            elapsed, last = time.monotonic() - last, time.monotonic()
            if self.paused or not self.is_current or self.frames[-1].ending == "failed":
                continue
            if self.frames[-1].ending:
                await asyncio.sleep(_INTERVAL_SECONDS)
                if self.frames[-1].ending and not self.paused:
                    await self._reset(1)
                continue
            # A slow plant or terminal plays slowly, and does not jump to catch up.
            owed += min(elapsed, 3 * _FRAME_SECONDS) * self._pace * _SPEEDS[self._speed]
            steps, owed = divmod(owed, 1)
            if steps:
                await self._advance(partial(Playback.step, count=int(steps)))

    async def _reset(self, skip: int) -> None:
        self._episode += skip
        await self._advance(partial(Playback.reset, seed=self._episode), restart=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "start":
            return self.run is not None and self._playback is None
        if action in ("pause", "kick", "step", "episode", "speed"):
            return self._playback is not None
        return action != "next_seed" or self.run is not None

    def action_start(self) -> None:
        assert self.run
        self._close()
        self._playback, self._notice = Playback(self.run), plain("Loading the plant…", "dim")
        self._play()
        self.catch_up()

    def action_pause(self) -> None:
        self.paused = not self.paused
        self.update()

    @work
    async def action_kick(self, direction: int) -> None:
        await self._advance(partial(Playback.kick, direction=direction))

    @work
    async def action_step(self) -> None:
        self.paused = True
        await self._advance(partial(Playback.step, count=1))

    @work
    async def action_episode(self, skip: int) -> None:
        await self._reset(skip)

    def action_speed(self, by: int) -> None:
        self._speed = max(0, min(self._speed + by, len(_SPEEDS) - 1))
        self.update()

    def action_next_seed(self) -> None:
        assert self.run
        path, seed = self.run.path, self.run.seed
        groups = self.lac.overview.conditions.values()
        group = next((each for each in groups if any(run.path == path for run in each.runs)), None)
        if runs := _with_policy(group):
            self._load(min(runs, key=lambda run: (run.seed <= seed, run.seed)))


def _with_policy(group: Group | None) -> list[Run]:
    return [run for run in group.runs if (run.path / POLICY).exists()] if group else []
