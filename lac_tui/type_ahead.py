"""Keys that arrive together, as after a stall in the connection, act in the order typed."""

import asyncio
import contextlib

from textual import events
from textual.app import App
from textual.message import Message
from textual.message_pump import MessagePump

#: A key whose effects take longer than this no longer holds up the next.
_PATIENCE_SECONDS = 2


class TypeAheadApp(App[None]):
    """Textual sends a key on before the last has acted: ↓ s would stop the runs above."""

    def on_load(self) -> None:
        self._typed: asyncio.Queue[Message] = asyncio.Queue()
        self._in_hand: Message | None = None
        self.run_worker(self._hand_over_keys())

    async def on_event(self, event: events.Event) -> None:
        is_typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if is_typed and event is not self._in_hand:
            self._typed.put_nowait(event)
        else:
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
        while self.screen_stack:
            screen = self.screen
            for node in (screen.focused or screen).ancestors_with_self:
                await _reached(node)
            nodes = (self, *self.screen.walk_children(with_self=True)) if self.screen_stack else ()
            if screen in nodes and not any(node.message_queue_size for node in nodes):
                return


async def _reached(node: MessagePump) -> None:
    """Return once the node has handled what is in its queue, or has closed."""
    reached = asyncio.Event()
    if node.call_later(reached.set):
        while node.is_running and not reached.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(reached.wait(), 0.02)
