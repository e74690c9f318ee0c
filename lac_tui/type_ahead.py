"""Keys that arrive together, as after a stall in the connection, act in the order typed."""

import asyncio
import contextlib
import time

from textual import events
from textual.app import App
from textual.message import Message
from textual.message_pump import MessagePump

#: A key whose effects go on for longer than this no longer holds up the next.
_PATIENCE_SECONDS, _MOST_ROUNDS = 2, 8
_ANSWER_SECONDS = 0.1


class TypeAheadApp(App[None]):
    """Textual sends a key on before the last has acted: ↓ s would stop the runs above."""

    _typed_at = 0.0

    def give_way(self) -> None:
        """For busy threads: wait while a key is answered, which they would slow several times."""
        time.sleep(max(0, self._typed_at + _ANSWER_SECONDS - time.monotonic()))

    def on_load(self) -> None:
        self._typed: asyncio.Queue[Message] = asyncio.Queue()
        self._in_hand: Message | None = None
        self.run_worker(self._hand_over_keys())

    async def on_event(self, event: events.Event) -> None:
        is_typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if is_typed and event is not self._in_hand:
            self._typed_at = time.monotonic()
            self._typed.put_nowait(event)
        # A key may still be on its way when the application closes.
        elif self.screen_stack or not is_typed:
            await super().on_event(event)

    async def _hand_over_keys(self) -> None:
        while True:
            self._in_hand = await self._typed.get()
            self.post_message(self._in_hand)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await self._settle()

    async def _settle(self) -> None:
        """Follow a key to the focus and back up, until it has no message left to cause."""
        await _reached(self)
        for _ in range(_MOST_ROUNDS):
            screen = self.screen_stack[-1:]
            for node in (screen[0].focused or screen[0]).ancestors_with_self if screen else ():
                await _reached(node)
            nodes = (self, *screen, *(node for each in screen for node in each.walk_children()))
            is_quiet = not any(node.message_queue_size for node in nodes)
            if is_quiet and screen == self.screen_stack[-1:]:
                return


async def _reached(node: MessagePump) -> None:
    """Return once the node has handled what is in its queue, or has closed."""
    reached = asyncio.Event()
    is_open = node.call_later(reached.set)
    while is_open and not reached.is_set():
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.02):
                await reached.wait()
        is_open = node.is_running
