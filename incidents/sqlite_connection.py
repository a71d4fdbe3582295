"""A connection to SQLite that uses its thread only for what may wait.

aiosqlite crosses to a thread and back four times for each statement, which takes longer than the
statement. With a write-ahead log, only taking the write lock and committing can wait for long.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import aiosqlite

_SECONDS_AT_A_STRETCH = 0.005
_MAY_WAIT = ("BEGIN", "PRAGMA")


class SqliteConnection(aiosqlite.Connection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(partial(sqlite3.connect, *arguments, **options), iter_chunk_size=64)
        self._thread.daemon = True
        self._resumed_at = 0.0
        self._thread_is_busy = False  # after a cancellation, it may still be

    async def _execute(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        may_wait = fn.__name__ in ("commit", "close") or any(
            str(it).startswith(_MAY_WAIT) for it in args[:1]
        )
        if may_wait or self._thread_is_busy:
            self._thread_is_busy = True
            result = await super()._execute(fn, *args, **kwargs)  # type: ignore[no-untyped-call]
            self._thread_is_busy = False
            self._resumed_at = time.perf_counter()
            return result
        # Whoever holds the write lock gives way less often, since others wait for it to end.
        stretch = _SECONDS_AT_A_STRETCH * (4 if self.in_transaction else 1)
        if time.perf_counter() - self._resumed_at > stretch and fn.__name__ == "execute":
            await asyncio.sleep(0)
            self._resumed_at = time.perf_counter()
        return fn(*args, **kwargs)
