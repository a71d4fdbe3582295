"""Limits how many requests run at once, and how many start in any second."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar


class Throttle:
    def __init__(
        self, concurrency: int, per_second: int, workers: Callable[[], int] = lambda: 1
    ) -> None:
        """Each of so many `workers` keeps to an equal share."""
        self._concurrency, self._per_second, self._workers = concurrency, per_second, workers
        self._running = 0
        self._one_ended = asyncio.Event()
        self._queue = asyncio.Lock()
        self._starts: deque[float] = deque(maxlen=per_second)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        clock = asyncio.get_running_loop().time
        async with self._queue:
            while self._running >= self._share_of(self._concurrency):
                self._one_ended.clear()
                await self._one_ended.wait()
            if len(self._starts) >= (most := self._share_of(self._per_second)):
                await asyncio.sleep(max(0, self._starts[-most] + 1 - clock()))
            self._starts.append(clock())
            self._running += 1
        try:
            yield
        finally:
            self._running -= 1
            self._one_ended.set()

    def _share_of(self, limit: int) -> int:
        return max(limit // self._workers(), 1)


# One question may take several requests, and it is requests that a server feels.
REQUESTS: ContextVar[Throttle | None] = ContextVar("requests", default=None)


def request_turn() -> AbstractAsyncContextManager[None]:
    """A client holds this around each request, for the source whose question it is answering."""
    throttle = REQUESTS.get()
    return throttle.turn() if throttle else nullcontext()
