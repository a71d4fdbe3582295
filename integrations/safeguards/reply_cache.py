"""Lets different questions use one reply, while it is on its way and for a little after."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import nullcontext
from functools import partial
from typing import Any, Generic, TypeVar

from integrations import urgency
from integrations.urgency import SharedRead

T = TypeVar("T")
_MOST_AGES = 6  # a value that has failed to refresh for so long is no longer served


class Recent:
    """A fetch outlives a caller that stops waiting, so that the next caller gains by it.
    A failure is not kept."""

    def __init__(self) -> None:
        self._fetches: dict[Hashable, SharedRead[Any]] = {}

    async def get(self, key: Hashable, seconds: float, fetch: Callable[[], Awaitable[T]]) -> T:
        if key not in self._fetches:
            self._fetches[key] = SharedRead(fetch)
            self._fetches[key].task.add_done_callback(partial(self._expire, key, seconds))
        result: T = await self._fetches[key].result(or_abandon=False)
        return result

    def _expire(self, key: Hashable, seconds: float, fetch: asyncio.Future[Any]) -> None:
        if fetch.cancelled() or fetch.exception():
            del self._fetches[key]
        elif seconds < math.inf:
            fetch.get_loop().call_later(seconds, self._fetches.pop, key)

    async def close(self) -> None:
        running = [fetch.task for fetch in self._fetches.values() if fetch.task.cancel()]
        await asyncio.gather(*running, return_exceptions=True)


class Kept(Generic[T]):
    """The same, for one value."""

    def __init__(self, fetch: Callable[[], Awaitable[T]], seconds: float) -> None:
        self._fetch, self._seconds, self._recent = fetch, seconds, Recent()

    async def get(self) -> T:
        return await self._recent.get(None, self._seconds, self._fetch)

    async def close(self) -> None:
        await self._recent.close()


class Refreshed(Generic[T]):
    """One value that is slow to fetch. Past its age it is still served, while the next comes."""

    def __init__(self, fetch: Callable[[], Awaitable[T]], seconds: float) -> None:
        self._fetch, self._seconds = fetch, seconds
        self._latest: tuple[float, T] | None = None
        self._fetching: SharedRead[T] | None = None

    async def get(self) -> T:
        age = time.monotonic() - self._latest[0] if self._latest else math.inf
        if age > self._seconds and (self._fetching is None or self._fetching.task.done()):
            is_awaited = age >= _MOST_AGES * self._seconds
            with nullcontext() if is_awaited else urgency.of(urgency.Urgency.BACKGROUND):
                self._fetching = SharedRead(self._refresh)
        if self._latest and age < _MOST_AGES * self._seconds:
            return self._latest[1]
        assert self._fetching
        return await self._fetching.result(or_abandon=False)

    async def _refresh(self) -> T:
        value = await self._fetch()
        self._latest = (time.monotonic(), value)
        return value

    async def close(self) -> None:
        if self._fetching and self._fetching.task.cancel():
            await asyncio.gather(self._fetching.task, return_exceptions=True)
